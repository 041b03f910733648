"""Moves a doorway's crop onto the door frame in the picture, to make up for the pose's error."""

import cv2
import numpy as np

from tc_perception.crop import Crop

# All are in door widths. A localiser's error moves the crop by 0.15 at 3 m, and 0.3 at 6 m.
MAX_SHIFT = 0.5
STEP = 1 / 40
ROWS = 24


def snap_to_jambs(rgb: np.ndarray, crop: Crop, expected_error: float) -> Crop:
    """The shift at which there are upright edges at both jambs, with smaller shifts preferred."""
    reach, width = round(MAX_SHIFT / STEP), round(1 / STEP)
    window = (-MAX_SHIFT - STEP, 0.1, 1 + MAX_SHIFT + STEP, 0.9)
    strip = crop.rectify(rgb, (2 * reach + width + 2, ROWS), window)
    logs = np.log(strip + np.float32(10))
    steps = np.sort(logs[:, 1:] - logs[:, :-1], axis=0)
    edges = np.abs(steps[(ROWS - 1) // 2] + steps[ROWS // 2]).sum(1) / 2  # np.median is slow.
    edges = cv2.GaussianBlur(np.sqrt(edges)[None], (0, 0), 2)[0]
    shifts = np.arange(-reach, reach + 1) * STEP
    strength = edges[: len(shifts)] * edges[width:]
    best = np.argmax(np.log(strength + 1e-6) - 0.25 * (shifts / expected_error) ** 2)
    return crop.shifted(float(shifts[best]))
