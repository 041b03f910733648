"""A distance between raw RGB grids, for a fixed view in steady light."""

from __future__ import annotations

import numpy as np

from tc_perception.learning.distances import Distances

WEIGHT = 1.5
BANDWIDTH = 0.5  # As a share of the mean squared distance between the examples.
MIN_GAIN = 1.1


class AbsoluteColour:
    """The distance saturates. In light unlike the taught light it is the same to every example,
    and so leaves the answer to the light-invariant features."""

    def __init__(self, images: np.ndarray) -> None:
        self._width = images.shape[1]
        bandwidth = BANDWIDTH * 2 * images.var(0).sum() + 1e-6
        self._distances = Distances(images, np.full(self._width, 1 / bandwidth, np.float32), 0)

    def squared_distances(self, X: np.ndarray) -> np.ndarray:
        return 2 * WEIGHT * (1 - np.exp(-self._distances.squared(X[:, : self._width])))


def separates_better(images: np.ndarray, features: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the raw grids keep the classes further apart than the features do."""
    return _neighbour_ratio(images, codes) > MIN_GAIN * _neighbour_ratio(features, codes)


def _neighbour_ratio(rows: np.ndarray, codes: np.ndarray) -> float:
    """The mean of b / (a + b), for the distances a to the same class and b to another."""
    distances = np.sqrt(Distances(rows, np.ones(rows.shape[1], np.float32), 0).squared(rows)) + 1e-6
    np.fill_diagonal(distances, np.inf)
    same = codes[:, None] == codes
    a, b = (np.where(mask, distances, np.inf).min(1) for mask in (same, ~same))
    return float(np.mean(b / (a + b)))
