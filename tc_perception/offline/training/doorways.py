"""What a doorway model has beside its classifiers: a check of `closed`, and doors for the sonar."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from tc_perception.doors.echo import BEYOND
from tc_perception.labels import CLOSED, OPEN
from tc_perception.layout import BUILT_IN_WIDTHS, GRID
from tc_perception.learning.abstaining import AbstainingClassifier
from tc_perception.learning.classifier import TCClassifier
from tc_perception.offline.training.dataset import Dataset


def needs_echo(door: Dataset) -> bool:
    """Whether the camera cannot tell this door's states apart, while the sonar hears its leaf."""
    X, y, groups = door.arrays(door.task)
    if not door.layout.beams or set(y) != {OPEN, CLOSED}:
        return False
    shut = [s.doorway for s, label in zip(door.snapshots, y, strict=True) if label == CLOSED]
    if np.median([seen.excess[0] for seen in shut if seen]) > BEYOND:
        return False
    camera = TCClassifier(door.layout.encoder).fit(X[:, : door.layout.image_width], y, groups)
    return not camera.can_decide_


def fit_closed_check(
    taught: Dataset, new_classifier: Callable[[], AbstainingClassifier]
) -> AbstainingClassifier | None:
    """A classifier of all doors, to which a doorway that is only half covered is open.

    A few snapshots show few of the things that can lie behind an open door, and seldom its leaf
    from the side. So a door's own classifier takes some open views for closed.
    """
    X, y, groups = taught.arrays(taught.task)
    if set(y) != {OPEN, CLOSED}:
        return None
    if taught.layout.encoder in BUILT_IN_WIDTHS:
        opened, shut = _pairs([snapshot.door for snapshot in taught.snapshots], y).T
        column = np.arange(X.shape[1]) // (taught.layout.image_width // GRID**2) % GRID
        in_image = np.arange(X.shape[1]) < taught.layout.image_width
        halves = in_image & (column < GRID // 2), in_image & (column >= GRID // 2)
        X = np.vstack([X, *(np.where(half, X[shut], X[opened]) for half in halves)])
        y, groups = (np.concatenate([each, each[opened], each[opened]]) for each in (y, groups))
    check = new_classifier().fit(X, y, groups)
    return check if CLOSED in check.decidable_ else None


def _pairs(doors: list[str], y: np.ndarray) -> np.ndarray:
    """Rows of an open and a closed example of the same door. None is used twice."""
    rows: defaultdict[str, dict[str, list[int]]] = defaultdict(lambda: {OPEN: [], CLOSED: []})
    for row, (door, label) in enumerate(zip(doors, y, strict=True)):
        rows[door][label].append(row)
    pairs = [pair for door in rows.values() for pair in zip(*door.values(), strict=False)]
    return np.array(pairs, int).reshape(-1, 2)
