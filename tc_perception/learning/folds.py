"""Which examples to hold out together, so that a held-out score is not a look in the mirror."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tc_perception.learning.examples import Examples

NEAR_COPY = 0.9
FEWEST_UNITS = 5
MAX_FOLDS = 30


def near_copy_folds(codes: np.ndarray, likeness: np.ndarray) -> list[np.ndarray]:
    """Every row once, each in a fold with its near copies of the same class.

    A parked camera gives nothing but near copies, so no more than a fifth of a class stays
    together: a longer run is cut into stretches.
    """
    units = np.full(len(codes), -1)
    largest = np.maximum(np.bincount(codes) // FEWEST_UNITS, 1)
    count = 0
    for row, code in enumerate(codes):
        if units[row] < 0:
            alike = (likeness[row] > NEAR_COPY) & (codes == code) & (units < 0)
            alike[row] = True
            units[np.flatnonzero(alike)[: largest[code]]] = count
            count += 1
    # Numbered class by class, so that each fold takes its share of every class.
    return _folds(np.unique(codes * count + units, return_inverse=True)[1])


def session_folds(examples: Examples) -> list[np.ndarray]:
    """The collection sessions that can be held out while every class still has examples."""
    totals = np.bincount(examples.codes)
    return [
        rows
        for rows in _folds(np.unique(examples.groups, return_inverse=True)[1])
        if (np.bincount(examples.codes[rows], minlength=len(totals)) < totals).all()
    ]


def without_own_fold(pairs: np.ndarray, folds: Sequence[np.ndarray], blank: float) -> np.ndarray:
    """The rows of each fold in turn, with `blank` in the columns of that same fold."""
    blocks = [pairs[rows] for rows in folds]
    for block, rows in zip(blocks, folds, strict=True):
        block[:, rows] = blank
    return np.vstack(blocks)


def _folds(units: np.ndarray) -> list[np.ndarray]:
    folds = units % MAX_FOLDS
    return [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
