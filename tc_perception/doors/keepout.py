"""Blocked doorways, and the mask that tells Nav2's KeepoutFilter about them."""

import math

import numpy as np

from tc_perception.doors.door_map import Door
from tc_perception.doors.occupancy_map import OccupancyMap
from tc_perception.doors.poses import Pose
from tc_perception.settings import KeepoutSettings

BLOCKED = 100
# Not 0, which would turn unknown space free.
UNMARKED = -1
# Half the strip's thickness in cells. Over 1.5 gives three cells at any angle and offset.
HALF_THICKNESS = 1.6


class Keepout:
    """Blocked doors. `expiry` says until when, and `version` changes whenever the mask would."""

    def __init__(self, settings: KeepoutSettings) -> None:
        self._settings = settings
        self.expiry: dict[Door, float] = {}
        self._map: OccupancyMap | None = None
        self.version = 0

    @property
    def blocked(self) -> list[str]:
        return sorted(door.name for door in self.expiry)

    def set_map(self, site_map: OccupancyMap) -> None:
        if self._map is None:
            self.clear()  # Anything blocked so far was not checked against the walls.
        if self._map is None or site_map.geometry != self._map.geometry:
            self.version += 1
        self._map = site_map

    def block(self, door: Door, pose: Pose, time: float, slack: float = 0.0) -> None:
        """Block or renew. Nav2 cannot leave a block, so none starts too near the robot to stop.

        The robot may be up to `slack` metres from `pose`.
        """
        if door not in self.expiry:
            if self._clearance(door, pose) <= self._settings.stopping_margin + slack:
                return
            self.version += 1
        self.expiry[door] = time + self._settings.block_duration

    def restore(self, expiry: dict[Door, float], pose: Pose | None) -> None:
        """Go back to an earlier copy of `expiry`, except where that would block the robot."""
        for door in self.expiry.keys() - expiry.keys():
            self.lift(door)
        for door, time in expiry.items():
            if pose:
                self.block(door, pose, time)
            if door in self.expiry:
                self.expiry[door] = time

    def lift(self, door: Door) -> None:
        if self.expiry.pop(door, None) is not None:
            self.version += 1

    def lift_entered(self, pose: Pose, slack: float = 0.0) -> None:
        for door in [door for door in self.expiry if self._clearance(door, pose) <= slack]:
            self.lift(door)

    def tick(self, time: float) -> None:
        for door in [door for door, expiry in self.expiry.items() if time >= expiry]:
            self.lift(door)

    def clear(self) -> None:
        self.tick(math.inf)

    def mask(self) -> np.ndarray | None:
        """Rows by columns, in the map's geometry. None until there is a map."""
        if self._map is None:
            return None
        mask = np.full(self._map.shape, UNMARKED, np.int8)
        for door in self.expiry:
            mask[_strip(door, self._map)] = BLOCKED
        return mask

    def _clearance(self, door: Door, pose: Pose) -> float:
        """Metres between the robot's edge and the door's strip."""
        thickness = HALF_THICKNESS * self._map.resolution if self._map else 0.0
        return door.distance(pose.x, pose.y) - thickness - self._settings.robot_radius


def _strip(door: Door, site_map: OccupancyMap) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns from jamb to jamb, overlapping each by a cell so that none leaks."""
    row, column = site_map.cell_of(*door.centre)
    radius = math.ceil(door.width / 2 / site_map.resolution) + 3
    rows, columns = np.mgrid[row - radius : row + radius + 1, column - radius : column + radius + 1]
    along, out = door.offsets(*site_map.centre_of(rows, columns))
    inside = (
        (np.abs(along) <= door.width / 2 + site_map.resolution)
        & (np.abs(out) <= HALF_THICKNESS * site_map.resolution)
        & site_map.contains(rows, columns)
    )
    return rows[inside], columns[inside]
