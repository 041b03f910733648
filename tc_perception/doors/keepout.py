"""Blocked doorways, and the mask that tells Nav2's KeepoutFilter about them."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from tc_perception.doors.door_map import Door
from tc_perception.doors.occupancy_map import OccupancyMap
from tc_perception.doors.poses import Pose
from tc_perception.settings import KeepoutSettings

FOOTPRINT_TOPIC = "global_costmap/published_footprint"
FOOTPRINT_TYPE = "geometry_msgs/msg/PolygonStamped"
BLOCKED = 100
# Not 0, which would turn unknown space free.
UNMARKED = -1
# Half the strip's thickness in cells. Over 1.5 gives three cells at any angle and offset.
HALF_THICKNESS = 1.6
# A robot that moves less than this beside a block may be one that Nav2 cannot plan for.
STUCK_METRES, STUCK_SECONDS = 0.1, 5.0
# Without Nav2's footprint, a robot that stands for this long may be as wide as this radius.
LONG_STUCK_SECONDS, MAX_RADIUS = 30.0, 1.5
# Metres past a doorway that show it to be open. Slipping wheels may carry the pose less far.
THROUGH = 2.5


class _Withheld(NamedTuple):
    """The robot's `side` of the door, 1 or -1, and the `clearance` from which it is painted."""

    side: float
    clearance: float


class Keepout:
    """Blocked doors. `expiry` says until when, and `version` changes whenever the mask would.

    Nav2 cannot plan from inside a block, so one that could trap the robot is withheld from the
    mask until the robot has backed clear.
    """

    def __init__(self, settings: KeepoutSettings) -> None:
        self._settings = settings
        self.expiry: dict[Door, float] = {}
        self._withheld: dict[Door, _Withheld] = {}
        self._mapped: Collection[Door] | None = None
        self._map: OccupancyMap | None = None
        self._other_floors: list[tuple[OccupancyMap, dict[Door, float]]] = []
        self._pose = self._rest = Pose(math.inf, math.inf, 0.0)
        self._now = self._moved = self._footprint_radius = 0.0
        self.version = 0

    @property
    def blocked(self) -> list[str]:
        """The doors that are painted."""
        return sorted(door.name for door in self._painted())

    def set_doors(self, doors: Collection[Door]) -> None:
        """Lift the blocks of all other doors. Those on other floors wait for their door map."""
        painted, self._mapped = self._painted(), set(doors)
        self.expiry = {door: time for door, time in self.expiry.items() if door in self._mapped}
        self._withheld = {door: how for door, how in self._withheld.items() if door in self.expiry}
        if self._painted() != painted:
            self.version += 1

    def set_map(self, site_map: OccupancyMap) -> bool:
        """Whether this is another floor's map, to which the blocks so far do not apply."""
        before, self._map = self._map, site_map
        if before is None:
            self.clear()  # Anything blocked so far was not checked against the walls.
        elif not site_map.continues(before):
            floors = self._other_floors
            own = next((floor for floor in floors if site_map.continues(floor[0])), None)
            self._other_floors = [
                f for f in [*floors, (before, self.expiry)] if f is not own and f[1]
            ]
            self.expiry, self._withheld = own[1] if own else {}, {}
            self.version += 1
            self.tick(self._now)
            return True
        if before is None or site_map.geometry != before.geometry:
            self.version += 1
        return False

    def set_footprint(self, message: Any) -> None:
        """Take the robot's radius from Nav2's footprint, if that is larger than the setting."""
        if corners := [(point.x, point.y) for point in message.polygon.points]:
            radius = float(np.hypot(*(corners - np.mean(corners, axis=0)).T).max())
            self._footprint_radius = radius if math.isfinite(radius) else 0.0

    def block(self, door: Door, pose: Pose, time: float, slack: float = 0.0) -> None:
        """Block or renew. The robot may be up to `slack` metres from `pose`."""
        self._pose = pose
        if door not in self.expiry:
            if time + self._settings.block_duration <= self._now:
                return
            margin = self._settings.stopping_margin
            if self._clearance(door, pose) <= margin + slack:
                self._withheld[door] = _Withheld(_side(door, pose), margin)
            else:
                self._rest, self._moved = pose, self._now
                self.version += 1
        self.expiry[door] = time + self._settings.block_duration

    def restore(self, expiry: dict[Door, float], pose: Pose | None) -> None:
        """Go back to an earlier copy of `expiry`, except where that could block the robot."""
        for door in self.expiry.keys() - expiry.keys():
            self.lift(door)
        for door, time in expiry.items():
            if pose:
                self.block(door, pose, time)
            if door in self.expiry:
                self.expiry[door] = time

    def lift(self, door: Door) -> None:
        withheld = self._withheld.pop(door, None)
        if self.expiry.pop(door, None) is not None and not withheld:
            self.version += 1

    def lift_entered(self, pose: Pose, slack: float = 0.0) -> None:
        """Withhold the blocks that the robot is in, and paint those that it has backed clear of."""
        before, self._pose = self._pose, pose
        if not math.dist(pose[:2], self._rest[:2]) < STUCK_METRES:
            self._rest, self._moved = pose, self._now
        for door in list(self.expiry):
            clearance = self._clearance(door, pose) - slack
            if door not in self._withheld:
                if clearance <= 0:
                    came_from = before if math.dist(before[:2], pose[:2]) < THROUGH else pose
                    self._withhold(door, came_from)
            elif _side(door, pose) != self._withheld[door].side:
                if door.distance(pose.x, pose.y) > THROUGH:
                    self.lift(door)
            elif clearance > self._withheld[door].clearance:
                del self._withheld[door]
                self.version += 1

    def tick(self, time: float) -> None:
        self._now = time
        for door, expiry in list(self.expiry.items()):
            if time >= expiry:
                self.lift(door)
            elif door not in self._withheld and time - self._moved > STUCK_SECONDS:
                self._free_if_stuck(door, time - self._moved)
        if self._other_floors:
            self._other_floors = [f for f in self._other_floors if max(f[1].values()) > time]

    def clear(self) -> None:
        self._other_floors = []
        for door in list(self.expiry):
            self.lift(door)

    def mask(self) -> np.ndarray | None:
        """Rows by columns, in the map's geometry. None until there is a map."""
        if self._map is None:
            return None
        mask = np.full(self._map.shape, UNMARKED, np.int8)
        for door in self._painted():
            mask[_strip(door, self._map)] = BLOCKED
        return mask

    def _painted(self) -> set[Door]:
        doors = self.expiry.keys() - self._withheld.keys()
        return doors if self._mapped is None else doors.intersection(self._mapped)

    def _free_if_stuck(self, door: Door, seconds: float) -> None:
        margin, clearance = self._settings.stopping_margin, self._clearance(door, self._pose)
        if seconds > LONG_STUCK_SECONDS and not self._footprint_radius:
            margin = max(margin, MAX_RADIUS - self._settings.robot_radius)
        if clearance <= margin:
            self._withhold(door, self._pose, clearance + STUCK_METRES)

    def _withhold(self, door: Door, pose: Pose, clearance: float = 0.0) -> None:
        clearance = max(clearance, self._settings.stopping_margin)
        self._withheld[door] = _Withheld(_side(door, pose), clearance)
        self.version += 1

    def _clearance(self, door: Door, pose: Pose) -> float:
        """Metres between the robot's edge and the door's strip."""
        thickness = HALF_THICKNESS * self._map.resolution if self._map else 0.0
        radius = max(self._settings.robot_radius, self._footprint_radius)
        return door.distance(pose.x, pose.y) - thickness - radius


def _side(door: Door, pose: Pose) -> float:
    return math.copysign(1.0, door.offsets(pose.x, pose.y)[1])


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
