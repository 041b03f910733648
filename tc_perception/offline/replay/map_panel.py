"""The site from above: its walls, the doors' states, the keepout mask and the robot."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from tc_perception.crop import OUTLINE
from tc_perception.doors.door_map import Point
from tc_perception.doors.keepout import BLOCKED
from tc_perception.doors.occupancy_map import OCCUPIED, OccupancyMap
from tc_perception.labels import UNKNOWN
from tc_perception.pipeline.debug_image import (
    BLUE,
    FAINT,
    FONT,
    MARGIN,
    RED,
    TEXT,
    TEXT_SIZE,
    colour_of,
    write,
)
from tc_perception.pipeline.detector import Detector

METRES = 14.0  # The width and the height of what is shown.
FLOOR, WALL = (48, 51, 58), (125, 129, 138)
# Thickens the mask, which is three cells deep, so that it shows at this scale.
_MASK_KERNEL = np.ones((5, 5), np.uint8)


def draw_map(
    detector: Detector, side: int, centre: Point | None = None, route: Sequence[Point] = ()
) -> np.ndarray:
    """A square picture, with y up, around `centre` or else the robot."""
    panel, locator = np.zeros((side, side, 3), np.uint8), detector.locator
    pose = detector.pose
    centre = centre or (pose and (pose.x, pose.y))
    if not (locator and centre):
        write(panel, "no pose", (side // 2 - 28, side // 2), FAINT)
        return panel
    scale, (x0, y0) = side / METRES, centre

    def pixel(x: float, y: float) -> tuple[int, int]:
        return round(side / 2 + (x - x0) * scale), round(side / 2 - (y - y0) * scale)

    mask = detector.keepout.mask() if detector.keepout.blocked else None
    if site_map := locator.map:
        corners = site_map.centre_of(np.array([0, 0, 1]), np.array([0, 1, 0]))
        places = (np.column_stack(corners) - centre) * (scale, -scale) + side / 2
        matrix = np.column_stack([places[1] - places[0], places[2] - places[0], places[0]])
        _draw_cells(panel, site_map, mask, matrix)
    for door in locator.doors:
        colour = colour_of(detector.door_states.get(door.name, UNKNOWN))
        one, other = (pixel(*jamb) for jamb in door.jambs)
        cv2.line(panel, one, other, colour, 2, cv2.LINE_AA)
        blocked = ": blocked" if door.name in detector.keepout.blocked else ""
        upright = abs(one[1] - other[1]) > abs(one[0] - other[0])
        _label(panel, door.name + blocked, pixel(*door.centre), upright, colour)
    if len(route):
        points = np.array([pixel(*point) for point in route])
        cv2.polylines(panel, [points], False, BLUE, 2, cv2.LINE_AA)
        cv2.drawMarker(panel, pixel(*route[-1]), TEXT, cv2.MARKER_TILTED_CROSS, 9, 2)
    if pose:
        outline = [
            pixel(pose.x + reach * math.cos(yaw), pose.y + reach * math.sin(yaw))
            for reach, yaw in ((0.45, pose.yaw), (0.35, pose.yaw + 2.4), (0.35, pose.yaw - 2.4))
        ]
        cv2.fillPoly(panel, [np.array(outline)], OUTLINE, cv2.LINE_AA)
    return panel


def _label(
    panel: np.ndarray, text: str, door: tuple[int, int], upright: bool, colour: tuple[int, ...]
) -> None:
    """Clear of the way through the door, on a patch of floor so that it shows over walls."""
    (width, height), below = cv2.getTextSize(text, FONT, TEXT_SIZE, 1)
    (x, y), side = door, len(panel)
    if 0 <= x < side and 0 <= y < side:
        x, y = (x - width - 12, y + height + 10) if upright else (x + 12, y - 12)
        x = max(min(x, side - width - MARGIN), 2)
        cv2.rectangle(panel, (x - 2, y - height), (x + width + 2, y + below), FLOOR, cv2.FILLED)
        write(panel, text, (x, y), colour)


def _draw_cells(
    panel: np.ndarray, site_map: OccupancyMap, mask: np.ndarray | None, matrix: np.ndarray
) -> None:
    """`matrix` takes a cell's column and row to its pixel."""

    def in_view(cells: np.ndarray) -> np.ndarray:
        """As unsigned bytes, so that an unknown cell is 255."""
        size, flags = panel.shape[:2], cv2.INTER_NEAREST
        return cv2.warpAffine(cells.view(np.uint8), matrix, size, flags=flags, borderValue=(255,))

    colours = np.zeros((256, 3), np.uint8)
    colours[:OCCUPIED], colours[OCCUPIED:128] = FLOOR, WALL
    panel[:] = colours.take(in_view(site_map.cells), axis=0)
    if mask is not None:
        blocked = (in_view(mask) == BLOCKED).astype(np.uint8)
        panel[cv2.dilate(blocked, _MASK_KERNEL) > 0] = RED
