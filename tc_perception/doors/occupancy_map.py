"""The site's occupancy grid: its geometry and its walls."""

import math
from typing import Any

import numpy as np

from tc_perception.doors.door_map import Point
from tc_perception.doors.poses import Pose
from tc_perception.doors.transforms import frame_of
from tc_perception.errors import SensorError

MAP_TYPE = "nav_msgs/msg/OccupancyGrid"
OCCUPIED = 65
RESOLUTIONS = (0.002, 1.0)
# Between two maps of one floor, this share of the cells may differ, and walls move by these metres.
MAX_CHANGED_SHARE, WALL_SHIFT = 0.1, 0.15
CELLS_COMPARED = 2000


class OccupancyMap:
    """Reads an OccupancyGrid in place, without copying its cells."""

    def __init__(self, message: Any) -> None:
        self.info = info = message.info
        self.frame_id = message.header.frame_id
        self.frame = frame_of(message)
        self.resolution = float(info.resolution)
        self.shape = int(info.height), int(info.width)
        origin = Pose.of(info.origin)
        # Map servers often leave the origin's rotation all zero, which means none.
        self.origin = origin._replace(yaw=0.0) if math.isnan(origin.yaw) else origin
        if not 0 < len(message.data) == self.shape[0] * self.shape[1]:
            raise SensorError(
                f"The map is {info.width}x{info.height} but has {len(message.data)} cells."
            )
        if not (RESOLUTIONS[0] <= self.resolution <= RESOLUTIONS[1] and self.origin.valid):
            raise SensorError(
                f"The map needs a finite origin and cells of {RESOLUTIONS[0]} to "
                f"{RESOLUTIONS[1]} m; its cells are {self.resolution:g} m."
            )
        self.cells = np.asarray(message.data, np.int8).reshape(self.shape)

    @property
    def geometry(self) -> tuple[Any, ...]:
        return self.frame_id, self.shape, self.resolution, self.origin

    def cell_of(self, x: Any, y: Any) -> tuple[Any, Any]:
        """The row and column of a point, or of arrays of them. They may lie off the map."""
        ox, oy, yaw = self.origin
        cos, sin = math.cos(yaw) / self.resolution, math.sin(yaw) / self.resolution
        rows, columns = (y - oy) * cos - (x - ox) * sin, (x - ox) * cos + (y - oy) * sin
        return np.floor(rows).astype(int), np.floor(columns).astype(int)

    def centre_of(self, rows: Any, columns: Any) -> tuple[Any, Any]:
        ox, oy, yaw = self.origin
        cos, sin = math.cos(yaw) * self.resolution, math.sin(yaw) * self.resolution
        u, v = columns + 0.5, rows + 0.5
        return ox + u * cos - v * sin, oy + u * sin + v * cos

    def contains(self, rows: Any, columns: Any) -> Any:
        return (rows >= 0) & (rows < self.shape[0]) & (columns >= 0) & (columns < self.shape[1])

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The cells at arrays of points. Off the map they are unknown."""
        return self._cells_at(*self.cell_of(x, y))

    def _cells_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        inside = self.contains(rows, columns)
        return np.where(inside, self.cells[rows * inside, columns * inside], -1)

    def continues(self, earlier: "OccupancyMap") -> bool:
        """Whether this is the earlier map, sent again or grown by SLAM, and not another floor's."""
        if self.frame != earlier.frame:
            return False
        old_walls = earlier._sample(earlier.cells >= OCCUPIED)
        changes = [self._around(*earlier._sample(earlier.cells >= 0)).max(axis=0) < 0]
        if old_walls[0].size:
            changes.append(self._around(*old_walls).max(axis=0) < OCCUPIED)
            at_new_walls = earlier._around(*self._sample(self.cells >= OCCUPIED))
            changes.append(((at_new_walls >= 0) & (at_new_walls < OCCUPIED)).all(axis=0))
        return all(changed.sum() <= MAX_CHANGED_SHARE * changed.size for changed in changes)

    def _sample(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centres of some of the chosen cells."""
        cells = np.flatnonzero(chosen)
        if cells.size > CELLS_COMPARED:
            cells = np.random.default_rng(0).choice(cells, CELLS_COMPARED)
        return self.centre_of(*np.divmod(cells, self.shape[1]))

    def _around(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The cells near each point, as a column. Off the map they are unknown."""
        reach = min(math.ceil(WALL_SHIFT / self.resolution), 8)
        steps = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1, 1)
        rows, columns = steps + np.array(self.cell_of(x, y))[:, np.newaxis]
        return self._cells_at(rows, columns)

    def cast_rays(self, origin: Point, headings: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """The distance to the first wall along each heading, or inf if it is past its limit."""
        steps = np.arange(0, limits.max(initial=0) + self.resolution, self.resolution / 2)
        x, y = (np.multiply.outer(axis(headings), steps) for axis in (np.cos, np.sin))
        rows, columns = self.cell_of(origin[0] + x, origin[1] + y)
        walls = self.contains(rows, columns) & (steps <= limits[..., None])
        walls[walls] = self.cells[rows[walls], columns[walls]] >= OCCUPIED
        return np.where(walls.any(-1), steps[walls.argmax(-1)], np.inf)

    def wall_between(self, start: Point, end: Point) -> bool:
        steps = np.linspace(0, 1, int(3 * math.dist(start, end) / self.resolution) + 2)
        rows, columns = self.cell_of(
            *(a + steps * (b - a) for a, b in zip(start, end, strict=True))
        )
        # Each step's corner cell is tried too, or the line could slip through a diagonal wall.
        rows, columns = np.append(rows, rows[1:]), np.append(columns, columns[:-1])
        inside = self.contains(rows, columns)
        return bool((self.cells[rows[inside], columns[inside]] >= OCCUPIED).any())
