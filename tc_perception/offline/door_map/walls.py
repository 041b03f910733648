"""The map's walls, mended and without clutter."""

import cv2
import numpy as np

from tc_perception.doors.occupancy_map import OCCUPIED, OccupancyMap

FREE, UNKNOWN, WALL = 0, 1, 2
# Lengths are in metres. A finer map is pooled to about this cell, which is enough for a jamb.
CELL = 0.05
MAX_WALL_THICKNESS = 0.6
MAX_BREAK = 0.2
# An obstacle that is shorter, and stands alone, is noise, a chair or a table's leg.
MIN_WALL_LENGTH = 0.8
# One that is shorter than this, and thicker on average than that, is furniture.
FURNITURE_LENGTH, FURNITURE_THICKNESS = 2.2, 0.28


class Walls:
    """`grid` holds FREE, UNKNOWN or WALL. Its points are complex: column + 1j * row."""

    def __init__(self, site_map: OccupancyMap) -> None:
        self.map = site_map
        self._pooling = max(1, int(CELL / site_map.resolution + 0.01))
        self.resolution = site_map.resolution * self._pooling
        occupied = self._pooled(site_map.cells >= OCCUPIED)
        unknown = ~self._pooled(site_map.cells >= 0)
        # A laser sees only the faces of a thick wall.
        solid = occupied | unknown & self._closed(occupied, MAX_WALL_THICKNESS)
        solid = self._closed(self._without_clutter(solid), MAX_BREAK)
        self.grid = np.where(solid, np.uint8(WALL), unknown.view(np.uint8))

    def in_map_frame(self, point: complex) -> tuple[float, float]:
        cell = (point + 0.5 + 0.5j) * self._pooling - (0.5 + 0.5j)
        x, y = self.map.centre_of(cell.imag, cell.real)
        return round(float(x), 3), round(float(y), 3)

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The grid at points in the map frame. Off the map it is UNKNOWN."""
        rows, columns = self.map.cell_of(x, y)
        inside = self.map.contains(rows, columns)
        found = self.grid[rows * inside // self._pooling, columns * inside // self._pooling]
        return np.where(inside, found, UNKNOWN)

    def square(self, side: float) -> np.ndarray:
        """A kernel with an odd number of cells a side."""
        return np.ones((2 * round(side / 2 / self.resolution) + 1,) * 2, np.uint8)

    def _pooled(self, mask: np.ndarray) -> np.ndarray:
        step = self._pooling
        any_in_block = cv2.dilate(mask.view(np.uint8), np.ones((step, step)), anchor=(0, 0))
        return any_in_block[::step, ::step] > 0

    def _closed(self, mask: np.ndarray, gap: float) -> np.ndarray:
        return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, self.square(gap)) > 0

    def _without_clutter(self, solid: np.ndarray) -> np.ndarray:
        # Specks go first, or a few of them would join up into a wall.
        labels, stats = _regions(solid)
        solid = solid & (stats[:, cv2.CC_STAT_AREA] > 2)[labels]
        kernel = self.square(MAX_BREAK)
        labels, stats = _regions(cv2.dilate(solid.view(np.uint8), kernel))
        sides = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]] - len(kernel) + 1
        length = np.hypot(*sides.T) * self.resolution
        area = np.bincount(labels[solid], minlength=len(stats)) * self.resolution**2
        is_thin = (length >= MIN_WALL_LENGTH) & (area <= FURNITURE_THICKNESS * length)
        return solid & (is_thin | (length >= FURNITURE_LENGTH))[labels]


def _regions(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's label, and OpenCV's statistics for each label."""
    return cv2.connectedComponentsWithStats(mask.view(np.uint8))[1:3]
