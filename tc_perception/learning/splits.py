"""Cross-validation folds and subsamples, for the learners, `evaluate` and `review` alike."""

from __future__ import annotations

import numpy as np

from tc_perception.learning.distances import squared_distances

# Two pictures are near-duplicates if their values differ by less (root mean square, of 1).
NEAR_DUPLICATE = 0.02
MIN_FOLDS = 5
MAX_FOLDS = 30


def in_order_of_appearance(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in the order in which they first occur, and each row's index among them."""
    distinct, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return distinct[order], np.argsort(order)[inverse]


def rms_differences(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Rows of `A` by rows of `B`, to compare with NEAR_DUPLICATE."""
    return np.sqrt(squared_distances(A, B, np.full(A.shape[1], 1 / A.shape[1], np.float32)))


def near_duplicate_folds(
    codes: np.ndarray, images: np.ndarray, groups: np.ndarray | None = None
) -> list[np.ndarray]:
    """Every row once. Near-duplicates of one class share a fold, to prevent leakage.

    A parked camera gives nothing but near-duplicates, so a class is cut into MIN_FOLDS at least.
    Rows that are alone in their group, as a starter's are, are counted apart from the others.
    """
    duplicates = (rms_differences(images, images) < NEAR_DUPLICATE) & (codes[:, None] == codes)
    kinds = 2 * codes
    if groups is not None:
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        kinds += sizes[group] == 1
    largest = np.maximum(np.bincount(kinds) // MIN_FOLDS, 1)
    leaders = np.full(len(codes), -1)
    for row, kind in enumerate(kinds):
        if leaders[row] < 0:
            leaders[np.flatnonzero(duplicates[row] & (leaders < 0))[: largest[kind]]] = row
            leaders[row] = row
    return _folds(codes * len(codes) + leaders)  # Class by class, so each fold has some of each.


def group_folds(codes: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """The groups that can be held out while every class still has examples."""
    totals = np.bincount(codes)
    return [
        rows
        for rows in _folds(groups)
        if (np.bincount(codes[rows], minlength=len(totals)) < totals).all()
    ]


def without_own_fold(pairs: np.ndarray, folds: list[np.ndarray], fill: float) -> np.ndarray:
    """The rows of each fold in turn, with `fill` in the columns of that same fold."""
    blocks = [pairs[rows] for rows in folds]
    for block, rows in zip(blocks, folds, strict=True):
        block[:, rows] = fill
    return np.vstack(blocks)


def consecutive_folds(count: int, keys: np.ndarray) -> np.ndarray:
    """Each row's fold, where the rows of each key are cut into `count` unbroken stretches."""
    fold = np.zeros(len(keys), int)
    for rows in _rows_by_key(keys):
        fold[rows] = np.arange(len(rows)) * count // len(rows)
    return fold


def even_sample(limit: int, *keys: np.ndarray) -> np.ndarray:
    """Up to `limit` rows, in order: an equal share for each value of the first key, shared in
    turn among the values of the next. What a small part cannot use goes to the larger ones."""
    count = len(keys[0])
    if count <= limit:
        return np.arange(count)
    parts, kept = sorted(_rows_by_key(keys[0]), key=len), list[int]()
    for done, rows in enumerate(parts):
        share = min(len(rows), -((len(kept) - limit) // (len(parts) - done)))
        if keys[1:]:
            kept += rows[even_sample(share, *(key[rows] for key in keys[1:]))].tolist()
        elif share:
            kept += rows[np.linspace(0, len(rows) - 1, share).astype(int)].tolist()
    return np.sort(np.array(kept, int))


def _rows_by_key(keys: np.ndarray) -> list[np.ndarray]:
    distinct, codes = in_order_of_appearance(keys)
    return [np.flatnonzero(codes == code) for code in range(len(distinct))]


def _folds(units: np.ndarray) -> list[np.ndarray]:
    """Whole units, dealt in turn into MAX_FOLDS at most."""
    folds = np.unique(units, return_inverse=True)[1] % MAX_FOLDS
    return [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
