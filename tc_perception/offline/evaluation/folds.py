"""Cross-validation folds of whole sessions or stretches of time, but never of whole doors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.labels import NO_DOOR
from tc_perception.learning.splits import NEAR_DUPLICATE, rms_differences
from tc_perception.offline.training.coverage import Coverage
from tc_perception.offline.training.dataset import Dataset
from tc_perception.storage.snapshot import Snapshot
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
    """`timed` are the rows that could not be held out by session, and `by_time` their classes.
    `duplicates_kept` says that a class had too few distinct views to leave out every near copy."""

    folds: list[Fold]
    timed: np.ndarray
    by_time: list[str]
    duplicates_kept: bool


def split(dataset: Dataset, coverage: Coverage | None = None) -> Split:
    """Every snapshot of the task is tested once, and every fold trains on every stratum."""
    rows, y = dataset.task.select(dataset.snapshots)
    _check_enough(dataset.task, y)
    all_sessions = sessions_of(dataset)
    sessions = all_sessions[rows]
    strata = strata_of([dataset.snapshots[row] for row in rows], y, coverage)
    fold_of_session = _session_folds(sessions, strata)
    fold = np.array([fold_of_session.get(session, 0) for session in sessions])
    timed = np.isin(strata, [s for s in np.unique(strata) if _leaves_too_few(fold[strata == s])])
    if timed.all():
        fold_of_session = {}
    fold[timed] = _stretches(strata[timed], y[timed])

    others = np.setdiff1d(np.arange(len(all_sessions)), rows)
    fold_of_other = np.array([fold_of_session.get(session, -1) for session in all_sessions[others]])
    folds, duplicates_kept = [], False
    for number in np.unique(fold):
        test = rows[fold == number]
        taught, kept = without_duplicates(dataset, rows[fold != number], y[fold != number], test)
        folds.append(Fold(taught, others[fold_of_other != number], test))
        duplicates_kept |= kept
    return Split(folds, rows[timed], np.unique(y[timed]).tolist(), duplicates_kept)


def strata_of(
    snapshots: Sequence[Snapshot], y: np.ndarray, coverage: Coverage | None = None
) -> np.ndarray:
    """A key for each class at each side of each door."""
    coverage = coverage or Coverage.of(snapshots)
    keys = [
        (name, "", 0) if name == NO_DOOR else (name, s.door, coverage.side_of(s.door, s.pose))
        for s, name in zip(snapshots, y.tolist(), strict=True)
    ]
    return np.array(list(map(repr, keys)), str)


def _stretches(strata: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's fold, where each stratum is cut into unbroken stretches.

    A stratum starts where the last one of its class ended, so that small ones fill every fold.
    """
    fold, used = np.zeros(len(y), int), dict.fromkeys(y, 0)
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        name, count = y[rows[0]], min(len(rows), MAX_FOLDS)
        fold[rows] = (used[name] + np.arange(len(rows)) * count // len(rows)) % MAX_FOLDS
        used[name] += count
    return fold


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


def _session_folds(sessions: np.ndarray, strata: np.ndarray) -> dict[str, int]:
    """Each session's fold. Sessions with the same strata go to different folds."""
    shared = [name for name in np.unique(strata) if len(set(sessions[strata == name])) > 1]
    useful = dict.fromkeys(sessions[np.isin(strata, shared)])
    ordered = sorted(useful, key=lambda session: sorted(set(strata[sessions == session])))
    return {session: place % MAX_FOLDS for place, session in enumerate(ordered)}


def _leaves_too_few(fold: np.ndarray) -> bool:
    """Whether holding out a stratum's largest fold leaves too few examples for a fair test."""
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
