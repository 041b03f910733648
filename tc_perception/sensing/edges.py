"""The `edges` encoder: a histogram of gradient orientations in each cell of the grid."""

from __future__ import annotations

import cv2
import numpy as np

from tc_perception.layout import GRID, ORIENTATIONS

CELL = 8
SIDE = GRID * CELL
_CELL_START = (np.arange(SIDE)[:, None] // CELL * GRID + np.arange(SIDE) // CELL) * ORIENTATIONS


def edge_features(rgb: np.ndarray) -> np.ndarray:
    """Orientation histograms (row, column, orientation), each cell of about unit length."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    strength, angle = cv2.cartToPolar(
        cv2.Sobel(small, cv2.CV_32F, 1, 0), cv2.Sobel(small, cv2.CV_32F, 0, 1)
    )
    bins = (angle * (ORIENTATIONS / np.pi) + 0.5).astype(int) % ORIENTATIONS
    cells = np.bincount(
        (_CELL_START + bins).ravel(), strength.ravel(), GRID * GRID * ORIENTATIONS
    ).reshape(-1, ORIENTATIONS)
    cells /= np.linalg.norm(cells, axis=1, keepdims=True) + 100
    return cells.astype(np.float32).ravel()
