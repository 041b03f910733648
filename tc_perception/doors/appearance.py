"""A doorway's appearance: whether it changed, as when a leaf moves, and whether it is plain."""

from bisect import bisect_left
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tc_perception.crop import WINDOW, Crop

COLUMNS, ROWS = 26, 10
INSIDE = slice(4, 22)  # The columns between the jambs.
MAX_SHIFT = 6  # Columns by which the pose's error may move a crop.
MIN_CELLS = 30
# All are differences of log colour. Automatic exposure and white balance explain this much.
EXPOSURE, BALANCE = 0.25, 0.04
MAX_CELL_DIFFERENCE = 0.3
# A shut leaf looks alike from everywhere. The room behind an open one shifts as the robot nears,
# so it is compared over about the time that a door takes to swing.
SHUT_DIFFERENCE, OPEN_DIFFERENCE = 0.14, 0.15
SWING_SECONDS = 2.0
REFERENCES = 3
# From the ankle to the hip, most leaves are of one colour across. Legs in a doorway are not.
LEG_ROWS, PLAIN_COLUMNS, PLAIN_SPREAD = slice(6, 9), 12, 0.1

_CELLS = np.dstack(
    np.meshgrid(
        np.linspace(WINDOW[0], WINDOW[2], 2 * COLUMNS + 1)[1::2],
        np.linspace(WINDOW[1], WINDOW[3], 2 * ROWS + 1)[1::2],
    )
)


def appearance_of(rgb: np.ndarray, crop: Crop) -> np.ndarray:
    """The doorway square-on, as ROWS x COLUMNS of log colour. NaN is outside the picture."""
    square_on = crop.rectify(rgb, (2 * COLUMNS, 4 * ROWS))
    cells = np.log(
        cv2.resize(square_on, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA) + np.float32(10)
    )
    cells[~crop.visible(_CELLS)] = np.nan
    return cells


def difference(one: np.ndarray, other: np.ndarray) -> float:
    """The mean over the cells that both show, at the best shift. Infinite if they share few."""
    padded = np.pad(other, ((0, 0), (MAX_SHIFT, MAX_SHIFT), (0, 0)), constant_values=np.nan)
    shifted = np.stack([padded[:, shift:][:, INSIDE] for shift in range(2 * MAX_SHIFT + 1)])
    changes = (shifted - one[:, INSIDE]).reshape(len(shifted), -1, 3)
    shared = np.isfinite(changes[..., 0]).sum(1)
    if shared.max() < MIN_CELLS:
        return np.inf
    changes = changes[shared >= 0.6 * shared.max()]
    means = np.nanmean(changes, 1, keepdims=True)
    exposure = means.mean(2, keepdims=True).clip(-EXPOSURE, EXPOSURE)
    changes = changes - exposure - (means - exposure).clip(-BALANCE, BALANCE)
    return float(np.nanmean(np.abs(changes).max(2).clip(0, MAX_CELL_DIFFERENCE), 1).min())


def is_plain(appearance: np.ndarray) -> bool:
    """Whether the lower part has one colour over most of the doorway's width, at some shift."""
    spreads = sliding_window_view(appearance[LEG_ROWS, 2:-2], PLAIN_COLUMNS, 1).std(-1).max(-1)
    shown = np.isfinite(spreads)
    return bool((np.nansum(spreads, 0) < PLAIN_SPREAD * shown.sum(0)).any())


def changed(
    appearances: Sequence[np.ndarray], times: Sequence[float], shut: bool, known: int
) -> np.ndarray:
    """For each moment of an approach, whether the doorway looked different afterwards.

    The door is known to have been in its last state from the moment numbered `known`.
    """
    limit, lag = (SHUT_DIFFERENCE, np.inf) if shut else (OPEN_DIFFERENCE, SWING_SECONDS)
    last = min(max(len(times) - REFERENCES, known), len(times) - 1)
    differs = []
    for one, time in zip(appearances, times, strict=True):
        first = min(bisect_left(times, time + lag), last)
        later = [each for each in appearances[first : first + REFERENCES] if each is not one]
        differs.append(bool(later) and all(difference(one, each) > limit for each in later))
    return np.array(differs)
