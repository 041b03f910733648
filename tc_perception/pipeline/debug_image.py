"""A reading as a picture: the grid, the nearest example, the ring and the count."""

import math

import cv2
import numpy as np

from tc_perception.doors.gate import READINGS_TO_CONFIRM
from tc_perception.labels import CLOSED, NO_DOOR, UNKNOWN
from tc_perception.layout import GRID
from tc_perception.pipeline.detector import Reading
from tc_perception.pipeline.model import Model
from tc_perception.sensing.ranges import normalise_ranges

SIDE, MARGIN, TOP = 160, 10, 26
BACKGROUND, TEXT, FAINT = (28, 30, 34), (235, 235, 235), (95, 98, 105)
RED, GREEN, BLUE = (240, 90, 70), (70, 200, 110), (90, 170, 240)
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_reading(reading: Reading, model: Model, state: str) -> np.ndarray:
    """An RGB picture of the same size for every reading."""
    canvas = np.full((TOP + SIDE + 62, 3 * SIDE + 4 * MARGIN, 3), BACKGROUND, np.uint8)
    grid = reading.observation.grid.reshape(GRID, GRID, 3)
    panels = {
        "camera": _enlarged(np.rint(grid * 255).astype(np.uint8)),
        "nearest example": _enlarged(model.grids[reading.example]),
        "sonar (front is up)": _ring(reading.observation.ranges, model.layout.max_range),
    }
    for number, (title, panel) in enumerate(panels.items()):
        left = MARGIN + number * (SIDE + MARGIN)
        canvas[TOP : TOP + SIDE, left : left + SIDE] = panel
        _write(canvas, title, (left, TOP - 8), TEXT)

    line = TOP + SIDE + 24
    for number in range(READINGS_TO_CONFIRM):
        centre, counted = (MARGIN + 8 + 22 * number, line - 5), number < reading.run
        colour = _colour(reading.label) if counted else FAINT
        cv2.circle(canvas, centre, 8, colour, cv2.FILLED if counted else 1, cv2.LINE_AA)
    _write(canvas, f"{reading.door or 'state'}: {state}", (MARGIN + 74, line), _colour(state))
    guess = f"looks {reading.guess}, {reading.confidence:.0%}"
    _write(canvas, guess, (3 * MARGIN + 2 * SIDE, line), TEXT)
    if reading.reason:
        _write(canvas, f"not counted: {reading.reason}", (MARGIN, line + 26), TEXT)
    return canvas


def _colour(label: str) -> tuple[int, int, int]:
    return {CLOSED: RED, UNKNOWN: TEXT, NO_DOOR: TEXT}.get(label, GREEN)


def _enlarged(grid: np.ndarray) -> np.ndarray:
    return cv2.resize(grid, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)


def _ring(ranges: np.ndarray | None, max_range: float) -> np.ndarray:
    """A line for each beam: blue for an echo, faint for none, and red for a fault."""
    panel = np.zeros((SIDE, SIDE, 3), np.uint8)
    if ranges is None:
        _write(panel, "not used", (48, SIDE // 2), FAINT)
        return panel
    centre, radius = SIDE // 2, SIDE // 2 - 4
    for beam, share in enumerate(normalise_ranges(ranges, max_range).tolist()):
        colour = RED if math.isnan(share) else FAINT if share == 1 else BLUE
        length, angle = radius * (1 if math.isnan(share) else share), math.tau * beam / len(ranges)
        end = round(centre - length * math.sin(angle)), round(centre - length * math.cos(angle))
        cv2.line(panel, (centre, centre), end, colour, 2 if colour == BLUE else 1, cv2.LINE_AA)
    return panel


def _write(canvas: np.ndarray, text: str, at: tuple[int, int], colour: tuple[int, ...]) -> None:
    """Text that would run off the canvas is made smaller."""
    (width, _), _ = cv2.getTextSize(text, FONT, 1.0, 1)
    scale = min(0.48, (canvas.shape[1] - at[0] - MARGIN) / width)
    cv2.putText(canvas, text, at, FONT, scale, colour, 1, cv2.LINE_AA)
