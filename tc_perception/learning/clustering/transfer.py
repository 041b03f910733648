"""One row of the transfer matrix (eq. 9): a task's few-shot accuracy under other tasks' metrics."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from tc_perception.learning.distances import column_means, squared_distances

SHOTS = 5
SPLITS = 100


def transfer_accuracies(features: np.ndarray, codes: np.ndarray, metrics: np.ndarray) -> np.ndarray:
    """The balanced accuracy of 1-NN under each row of weights, over the same 100 5-shot splits."""
    features = features - column_means(features)
    taught = _draw_splits(codes)
    tested = np.ones((SPLITS, len(codes)), np.float32)
    for rows in taught:
        tested[np.arange(SPLITS), rows] = 0
    is_class = codes == np.arange(len(taught))[:, None]
    counts = is_class @ tested[0]
    if not counts.any():
        return np.full(len(metrics), 1 / len(taught))
    share = tested / (np.maximum(counts, 1)[codes] * np.count_nonzero(counts) * SPLITS)

    accuracies = np.empty(len(metrics))
    for index, weights in enumerate(metrics):
        squares = squared_distances(features, features, weights)
        nearest = np.stack([squares[rows].min(0) for rows in taught])
        winners = nearest == nearest.min(0)
        right = (winners & is_class[:, None]).any(0) / winners.sum(0, dtype=np.float32)
        accuracies[index] = np.vdot(right, share)
    return accuracies


def _draw_splits(codes: np.ndarray) -> list[np.ndarray]:
    """For each class, its taught rows (shots by splits). Small classes keep one row to test."""
    taught = []
    for code in range(codes.max() + 1):
        rows = np.flatnonzero(codes == code)
        taught.append(rows[_draws(len(rows), code)])
    return taught


@lru_cache(maxsize=1024)
def _draws(count: int, seed: int) -> np.ndarray:
    shots = min(SHOTS, max(count - 1, 1))
    return np.random.default_rng(seed).random((count, SPLITS)).argsort(0)[:shots].copy()
