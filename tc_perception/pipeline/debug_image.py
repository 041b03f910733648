"""A reading as a picture: the frame, the grid, the nearest example, the ring and the count."""

import math

import cv2
import numpy as np

from tc_perception.crop import OUTLINE, Crop
from tc_perception.doors.gate import READINGS_TO_CONFIRM
from tc_perception.labels import CLOSED, NO_DOOR, UNKNOWN
from tc_perception.layout import GRID
from tc_perception.pipeline.detector import Reading
from tc_perception.pipeline.model import Model
from tc_perception.sensing.encoders import get_encoder
from tc_perception.sensing.ranges import normalise_ranges

FRAME_WIDTH, SIDE, MARGIN, TOP = 214, 160, 10, 26
BACKGROUND, TEXT, FAINT = (28, 30, 34), (235, 235, 235), (95, 98, 105)
RED, GREEN, BLUE = (240, 90, 70), (70, 200, 110), (90, 170, 240)
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_reading(reading: Reading, model: Model, state: str) -> np.ndarray:
    """An RGB picture of the same size for every reading."""
    canvas = np.full(
        (TOP + SIDE + 62, FRAME_WIDTH + 3 * SIDE + 5 * MARGIN, 3), BACKGROUND, np.uint8
    )
    picture, crop = reading.observation.picture, reading.doorway and reading.doorway.crop
    crops = [each.doorway.crop for each in reading.each if each.doorway]
    if model.view.region:
        crops = [crop := Crop.of_region(model.view.region)]
    grid = get_encoder("grid").from_crop(picture, crop) if crop else reading.observation.grid
    unused = np.zeros((GRID, GRID, 3), np.uint8)
    panels = {
        "camera": _frame(picture, crops),
        "grid": _enlarged(np.rint(grid.reshape(GRID, GRID, 3) * 255).astype(np.uint8)),
        "nearest example": _enlarged(
            model.grids[reading.example] if reading.example >= 0 else unused
        ),
        "sonar (front is up)": _ring(reading.observation.ranges, model.layout.max_range),
    }
    left = MARGIN
    for title, panel in panels.items():
        canvas[TOP : TOP + SIDE, left : left + panel.shape[1]] = panel
        _write(canvas, title, (left, TOP - 8), TEXT)
        left += panel.shape[1] + MARGIN

    line = TOP + SIDE + 24
    for number in range(READINGS_TO_CONFIRM):
        centre, counted = (MARGIN + 8 + 22 * number, line - 5), number < reading.run
        colour = _colour(reading.label) if counted else FAINT
        cv2.circle(canvas, centre, 8, colour, cv2.FILLED if counted else 1, cv2.LINE_AA)
    _write(canvas, f"{reading.door or 'state'}: {state}", (MARGIN + 74, line), _colour(state))
    if reading.guess != UNKNOWN:
        guess = f"looks {reading.guess}, {reading.confidence:.0%}"
        _write(canvas, guess, (left - MARGIN - SIDE, line), TEXT)
    if reading.reason:
        _write(canvas, f"not counted: {reading.reason}", (MARGIN, line + 26), TEXT)
    return canvas


def _colour(label: str) -> tuple[int, int, int]:
    return {CLOSED: RED, UNKNOWN: TEXT, NO_DOOR: TEXT}.get(label, GREEN)


def _frame(picture: np.ndarray, crops: list[Crop]) -> np.ndarray:
    """The picture with each doorway outlined, the first in yellow."""
    height, width, _ = picture.shape
    scale = min(FRAME_WIDTH / width, SIDE / height)
    size = max(int(width * scale), 1), max(int(height * scale), 1)
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    for number, crop in enumerate(crops):
        crop.draw(small, BLUE if number else OUTLINE)
    panel = np.zeros((SIDE, FRAME_WIDTH, 3), np.uint8)
    panel[: size[1], : size[0]] = small
    return panel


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
