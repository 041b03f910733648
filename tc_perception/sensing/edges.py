"""The `edges` encoder: a histogram of gradient orientations in each cell of the grid.

Every frame is first reduced to 120 x 120 grey pixels, so that a stored snapshot and the live
frame give nearly the same vector.
"""

from __future__ import annotations

import cv2
import numpy as np

from tc_perception.layout import GRID, ORIENTATIONS

CELL = 12  # pixels a side
SIDE = GRID * CELL
DIRECTIONS = 48  # bins of gradient direction, which are then pooled into the orientations
# A cell's histogram is divided by its norm plus these two terms, so that noise stays small.
NOISE_FLOOR = 2.0 * 8 * CELL**2  # two grey levels a pixel, in the units of summed Sobel responses
MEAN_NORM_WEIGHT = 0.25

_cell_of_line = np.arange(SIDE) // CELL
_FIRST_BIN = ((_cell_of_line[:, None] * GRID + _cell_of_line) * (DIRECTIONS + 1)).astype(np.int16)


def _pooling_weights() -> np.ndarray:
    """Linear interpolation of each direction, 0 to 360 degrees, to its two nearest orientations."""
    position = np.arange(DIRECTIONS + 1)[:, None] * 2 * ORIENTATIONS / DIRECTIONS
    offset = (position - np.arange(ORIENTATIONS)) % ORIENTATIONS
    return np.maximum(1 - np.minimum(offset, ORIENTATIONS - offset), 0)


_POOLING = _pooling_weights()


def edge_features(rgb: np.ndarray) -> np.ndarray:
    """600 values in [0, 1) by row, column and orientation. Orientation 0 is a vertical edge."""
    grey = _reduced(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    magnitude, angle = cv2.cartToPolar(
        cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    )
    bins = _FIRST_BIN + cv2.convertScaleAbs(angle, alpha=DIRECTIONS / (2 * np.pi))
    histograms = np.bincount(bins.ravel(), magnitude.ravel(), GRID * GRID * (DIRECTIONS + 1))
    cells = histograms.reshape(GRID * GRID, -1) @ _POOLING
    norms = np.linalg.norm(cells, axis=1, keepdims=True)
    cells /= norms + MEAN_NORM_WEIGHT * norms.mean() + NOISE_FLOOR
    return cells.astype(np.float32).ravel()


def _reduced(grey: np.ndarray) -> np.ndarray:
    """The area mean at SIDE x SIDE. Exact halving comes first, being several times faster."""
    while min(grey.shape) >= 4 * SIDE - 2:
        height, width = (length // 2 for length in grey.shape)
        even = grey[: 2 * height, : 2 * width]
        grey = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
