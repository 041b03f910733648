"""Cross-validation folds of whole sessions or stretches of time, to prevent leakage."""

from typing import NamedTuple

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.learning.splits import NEAR_DUPLICATE, consecutive_folds, rms_differences
from tc_perception.offline.training.dataset import Dataset
from tc_perception.storage.tasks import Task

MAX_FOLDS = 5
MIN_TRAIN = 2
ENOUGH_TRAIN = 10
MIN_PER_CLASS = 4


class Fold(NamedTuple):
    """Rows of a data set: the task's training rows, the support tasks', and the test rows."""

    taught: np.ndarray
    others: np.ndarray
    test: np.ndarray


class Split(NamedTuple):
    """`by_time` names the classes that could not be held out by session. `duplicates_kept` says
    that some class had too few distinct views to leave out every near-duplicate."""

    folds: list[Fold]
    by_time: list[str]
    duplicates_kept: bool


def split(dataset: Dataset) -> Split:
    """Every snapshot of the task is tested once, and every fold trains on every class."""
    rows, y = dataset.task.select(dataset.snapshots)
    _check_enough(dataset.task, y)
    all_sessions = sessions_of(dataset)
    sessions = all_sessions[rows]
    fold_of_session = _session_folds(sessions, y)
    fold = np.array([fold_of_session.get(session, 0) for session in sessions])
    by_time = [str(name) for name in np.unique(y) if _leaves_too_few(fold[y == name])]
    timed = np.isin(y, by_time)
    if timed.all():
        fold_of_session = {}
    count = max(fold_of_session.values(), default=MAX_FOLDS - 1) + 1
    fold[timed] = consecutive_folds(count, y[timed])

    others = np.setdiff1d(np.arange(len(all_sessions)), rows)
    fold_of_other = np.array([fold_of_session.get(session, -1) for session in all_sessions[others]])
    folds, duplicates_kept = [], False
    for number in np.unique(fold):
        test = rows[fold == number]
        taught, kept = without_duplicates(dataset, rows[fold != number], y[fold != number], test)
        folds.append(Fold(taught, others[fold_of_other != number], test))
        duplicates_kept |= kept
    return Split(folds, by_time, duplicates_kept)


def without_duplicates(
    dataset: Dataset, taught: np.ndarray, y: np.ndarray, test: np.ndarray
) -> tuple[np.ndarray, bool]:
    """`taught`, whose classes are `y`, less the near-duplicates of `test`; and whether some stayed.

    A class that is nearly all duplicates keeps the quarter of them that is least alike.
    """
    sessions, change = sessions_of(dataset), np.full(len(taught), np.inf)
    for session in np.intersect1d(sessions[taught], sessions[test]):
        here = sessions[taught] == session
        one = dataset.grids[taught[here]] / np.float32(255)
        other = dataset.grids[test[sessions[test] == session]] / np.float32(255)
        change[here] = rms_differences(one, other).min(1)
    keep = change >= NEAR_DUPLICATE
    for members in (np.flatnonzero(y == name) for name in np.unique(y)):
        if keep[members].sum() < MIN_TRAIN:
            keep[members[np.argsort(-change[members])[: max(MIN_TRAIN, len(members) // 4)]]] = True
    return taught[keep], bool((change[keep] < NEAR_DUPLICATE).any())


def sessions_of(dataset: Dataset) -> np.ndarray:
    return np.array([snapshot.session.key for snapshot in dataset.snapshots], str)


def _session_folds(sessions: np.ndarray, y: np.ndarray) -> dict[str, int]:
    """Each session's fold. Sessions with the same classes go to different folds."""
    shared = [name for name in np.unique(y) if len(set(sessions[y == name])) > 1]
    useful = dict.fromkeys(sessions[np.isin(y, shared)])
    ordered = sorted(useful, key=lambda session: sorted(set(y[sessions == session])))
    return {session: place % MAX_FOLDS for place, session in enumerate(ordered)}


def _leaves_too_few(fold: np.ndarray) -> bool:
    """Whether holding out a class's largest fold leaves too few examples for a fair test."""
    left = len(fold) - np.bincount(fold).max()
    return bool(left < np.clip(len(fold) / 4, MIN_TRAIN, ENOUGH_TRAIN))


def _check_enough(task: Task, y: np.ndarray) -> None:
    counts = dict(zip(*np.unique(y, return_counts=True), strict=True))
    if len(counts) < 2 or min(counts.values()) < MIN_PER_CLASS:
        has = ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"
        raise LearningError(
            f"Too few snapshots to evaluate the task {task.name}: it has {has}. It needs two "
            f"labels or more, with at least {MIN_PER_CLASS} snapshots of each. Collect more, or "
            "choose another --task."
        )
