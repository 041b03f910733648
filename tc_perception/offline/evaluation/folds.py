"""Splits that keep neighbouring frames on one side: whole sessions, or stretches of time."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.offline.training.dataset import Dataset
from tc_perception.storage.tasks import Task

MAX_FOLDS = 5
MIN_TAUGHT = 2
AMPLE = 10
MIN_PER_CLASS = 4
# Grids of one session that differ by less than this (root mean square, of 1) are one view.
NEAR_COPY = 0.02


class Fold(NamedTuple):
    """Rows of a data set. `taught` are the task's, and `others` serve only as support."""

    taught: np.ndarray
    others: np.ndarray
    test: np.ndarray


class Split(NamedTuple):
    """`by_time` names the classes that could not be held out by session. `copies_kept` says that
    some class had too few distinct views to leave out every near copy."""

    folds: list[Fold]
    by_time: list[str]
    copies_kept: bool


def split(dataset: Dataset, task: Task) -> Split:
    """Every snapshot of the task is tested once, and every fold is taught every class."""
    rows, y = task.select(dataset.snapshots)
    _check_enough(task, y)
    everyone = sessions_of(dataset)
    sessions = everyone[rows]
    fold_of_session = _deal_sessions(sessions, y)
    fold = np.array([fold_of_session.get(session, 0) for session in sessions])
    by_time = [str(name) for name in np.unique(y) if _lopsided(fold[y == name])]
    timed = np.isin(y, by_time)
    if timed.all():
        fold_of_session = {}
    count = max(fold_of_session.values(), default=MAX_FOLDS - 1) + 1
    fold[timed] = stretches(y[timed], count)

    others = np.setdiff1d(np.arange(len(everyone)), rows)
    fold_of_other = np.array([fold_of_session.get(session, -1) for session in everyone[others]])
    folds, copies_kept = [], False
    for number in np.unique(fold):
        test = rows[fold == number]
        taught, kept = without_copies(dataset, rows[fold != number], y[fold != number], test)
        folds.append(Fold(taught, others[fold_of_other != number], test))
        copies_kept |= kept
    return Split(folds, by_time, copies_kept)


def stretches(keys: Iterable[Hashable], count: int) -> np.ndarray:
    """For each row, which of `count` consecutive parts of its key's rows it is in."""
    groups = _grouped(keys)
    part = np.zeros(sum(map(len, groups)), int)
    for members in groups:
        part[members] = np.arange(len(members)) * count // len(members)
    return part


def thinned(keys: Iterable[Hashable], limit: int) -> np.ndarray:
    """At most `limit` rows, evenly spaced within each key. The most numerous keys give way."""
    groups = sorted(_grouped(keys), key=len)
    kept: list[int] = []
    for done, members in enumerate(groups):
        share = min(len(members), max((limit - len(kept)) // (len(groups) - done), 1))
        kept += [members[step * len(members) // share] for step in range(share)]
    return np.sort(np.array(kept, int))


def without_copies(
    dataset: Dataset, taught: np.ndarray, y: np.ndarray, test: np.ndarray
) -> tuple[np.ndarray, bool]:
    """`taught`, whose classes are `y`, less the near copies of `test`; and whether some stayed.

    A class that is nearly all copies keeps the quarter of them that is least alike.
    """
    sessions, change = sessions_of(dataset), np.full(len(taught), np.inf)
    for session in np.intersect1d(sessions[taught], sessions[test]):
        here = sessions[taught] == session
        one = dataset.grids[taught[here]] / np.float32(255)
        other = dataset.grids[test[sessions[test] == session]] / np.float32(255)
        squares = (one**2).sum(1) + ((other**2).sum(1) - 2 * one @ other.T).min(1)
        change[here] = np.sqrt(np.maximum(squares, 0) / one.shape[1])
    keep = change >= NEAR_COPY
    for members in map(np.array, _grouped(y)):
        if keep[members].sum() < MIN_TAUGHT:
            keep[members[np.argsort(-change[members])[: max(MIN_TAUGHT, len(members) // 4)]]] = True
    return taught[keep], bool((change[keep] < NEAR_COPY).any())


def sessions_of(dataset: Dataset) -> np.ndarray:
    return np.array([snapshot.session.key for snapshot in dataset.snapshots], str)


def _deal_sessions(sessions: np.ndarray, y: np.ndarray) -> dict[str, int]:
    """Sessions go round the folds, those with the same classes in turn, so each class spreads."""
    shared = [name for name in np.unique(y) if len(set(sessions[y == name])) > 1]
    useful = dict.fromkeys(sessions[np.isin(y, shared)])
    ordered = sorted(useful, key=lambda session: sorted(set(y[sessions == session])))
    return {session: place % MAX_FOLDS for place, session in enumerate(ordered)}


def _lopsided(fold: np.ndarray) -> bool:
    """Whether a class's largest fold leaves too few to stand for the model that gets them all."""
    left = len(fold) - np.bincount(fold).max()
    return bool(left < np.clip(len(fold) / 4, MIN_TAUGHT, AMPLE))


def _grouped(keys: Iterable[Hashable]) -> list[list[int]]:
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for row, key in enumerate(keys):
        groups[key].append(row)
    return list(groups.values())


def _check_enough(task: Task, y: np.ndarray) -> None:
    counts = dict(zip(*np.unique(y, return_counts=True), strict=True))
    if len(counts) < 2 or min(counts.values()) < MIN_PER_CLASS:
        has = ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"
        raise LearningError(
            f"Too few snapshots to evaluate the task {task.name}: it has {has}. It needs two "
            f"labels or more, with at least {MIN_PER_CLASS} snapshots of each. Collect more, or "
            "choose another --task."
        )
