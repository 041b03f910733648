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
FONT, TEXT_SIZE = cv2.FONT_HERSHEY_SIMPLEX, 0.48


def draw_reading(reading: Reading, model: Model, state: str) -> np.ndarray:
    """An RGB picture of the same size for every reading."""
    canvas = np.full(
        (TOP + SIDE + 62, FRAME_WIDTH + 3 * SIDE + 5 * MARGIN, 3), BACKGROUND, np.uint8
    )
    camera = camera_panel(reading, model, (FRAME_WIDTH, SIDE))
    left = MARGIN
    for title, panel in {"camera": camera, **small_panels(reading, model, SIDE)}.items():
        canvas[TOP : TOP + SIDE, left : left + panel.shape[1]] = panel
        write(canvas, title, (left, TOP - 8), TEXT)
        left += panel.shape[1] + MARGIN
    draw_status(canvas, reading, state, TOP + SIDE + 24)
    return canvas


def camera_panel(reading: Reading, model: Model, size: tuple[int, int]) -> np.ndarray:
    """The picture within a width and a height, with each doorway outlined, the first in yellow."""
    picture = reading.observation.picture
    height, width, _ = picture.shape
    scale = min(size[0] / width, size[1] / height)
    width, height = max(int(width * scale), 1), max(int(height * scale), 1)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    fitted = cv2.resize(picture, (width, height), interpolation=interpolation)
    for number, crop in enumerate(_crops(reading, model)):
        crop.draw(fitted, BLUE if number else OUTLINE)
    panel = np.zeros((size[1], size[0], 3), np.uint8)
    top, left = (size[1] - height) // 2, (size[0] - width) // 2
    panel[top : top + height, left : left + width] = fitted
    return panel


def small_panels(reading: Reading, model: Model, side: int) -> dict[str, np.ndarray]:
    """The grid, the nearest example and the ring, by their titles."""
    observation, crops = reading.observation, _crops(reading, model)
    grid = observation.grid
    if crops:
        grid = get_encoder("grid").from_crop(observation.picture, crops[0])
    unused = np.zeros((GRID, GRID, 3), np.uint8)
    nearest = model.grids[reading.example] if reading.example >= 0 else unused
    return {
        "grid": _enlarged(np.rint(grid.reshape(GRID, GRID, 3) * 255).astype(np.uint8), side),
        "nearest example": _enlarged(nearest, side),
        "sonar (front is up)": _ring(observation.ranges, model.layout.max_range, side),
    }


def draw_status(canvas: np.ndarray, reading: Reading, state: str, line: int) -> None:
    """The count, the state and the guess on the pixel row `line`, and any doubt below it."""
    for number in range(READINGS_TO_CONFIRM):
        centre, counted = (MARGIN + 8 + 22 * number, line - 5), number < reading.run
        colour = colour_of(reading.label) if counted else FAINT
        cv2.circle(canvas, centre, 8, colour, cv2.FILLED if counted else 1, cv2.LINE_AA)
    write(canvas, f"{reading.door or 'state'}: {state}", (MARGIN + 74, line), colour_of(state))
    if reading.guess != UNKNOWN:
        guess = f"looks {reading.guess}, {reading.confidence:.0%}"
        write(canvas, guess, (canvas.shape[1] - MARGIN - SIDE, line), TEXT)
    if reading.reason:
        write(canvas, f"not counted: {reading.reason}", (MARGIN, line + 26), TEXT)


def colour_of(label: str) -> tuple[int, int, int]:
    return {CLOSED: RED, UNKNOWN: TEXT, NO_DOOR: TEXT}.get(label, GREEN)


def _crops(reading: Reading, model: Model) -> list[Crop]:
    crops = [each.doorway.crop for each in reading.each if each.doorway]
    return [Crop.of_region(model.view.region)] if model.view.region and not crops else crops


def _enlarged(grid: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(grid, (side, side), interpolation=cv2.INTER_NEAREST)


def _ring(ranges: np.ndarray | None, max_range: float, side: int) -> np.ndarray:
    """A line for each beam: blue for an echo, faint for none, and red for a fault."""
    panel = np.zeros((side, side, 3), np.uint8)
    if ranges is None:
        write(panel, "not used", (side // 2 - 32, side // 2), FAINT)
        return panel
    centre, radius = side // 2, side // 2 - 4
    for beam, share in enumerate(normalise_ranges(ranges, max_range).tolist()):
        colour = RED if math.isnan(share) else FAINT if share == 1 else BLUE
        length, angle = radius * (1 if math.isnan(share) else share), math.tau * beam / len(ranges)
        end = round(centre - length * math.sin(angle)), round(centre - length * math.cos(angle))
        cv2.line(panel, (centre, centre), end, colour, 2 if colour == BLUE else 1, cv2.LINE_AA)
    return panel


def write(
    canvas: np.ndarray,
    text: str,
    at: tuple[int, int],
    colour: tuple[int, ...],
    size: float = TEXT_SIZE,
) -> None:
    """Text that would run off the canvas is made smaller."""
    (width, _), _ = cv2.getTextSize(text, FONT, 1.0, 1)
    scale = min(size, (canvas.shape[1] - at[0] - MARGIN) / width)
    cv2.putText(canvas, text, at, FONT, scale, colour, 1, cv2.LINE_AA)
