"""What blocks doors during a trip: the product, or an observer that is told the truth."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from benchmarks.navigation import messages
from benchmarks.navigation.trips import Trip
from simulator import DOORS, Door, Office, Pose, bags
from simulator.camera import HALF_FOV
from simulator.floor import behind_another_door, line_clearance
from tc_perception.doors import poses
from tc_perception.doors.door_map import load_doors
from tc_perception.doors.gate import Gate
from tc_perception.doors.keepout import BLOCKED, Keepout
from tc_perception.doors.occupancy_map import OccupancyMap
from tc_perception.labels import CLOSED, UNKNOWN
from tc_perception.pipeline.detector import Detector
from tc_perception.pipeline.model import Model
from tc_perception.settings import DoorSettings, KeepoutSettings

MAX_VIEW_ANGLE = DoorSettings.max_view_angle
# Frames are rendered this far beyond those limits, so that the product's own limits decide.
MARGIN_METRES, MARGIN_RADIANS = 0.3, 0.15


class Block(NamedTuple):
    door: str
    pose: Pose
    false: bool


class Lookout(ABC):
    """It starts a trip with no block, and notes each that it makes."""

    def __init__(self, trip: Trip, keepout: Keepout) -> None:
        self.blocks: list[Block] = []
        self._trip, self._keepout = trip, keepout

    def keepout(self) -> np.ndarray:
        return np.asarray(self._keepout.mask() == BLOCKED)

    def look(self, time: float, pose: Pose, believed: Pose, ranges: np.ndarray) -> None:
        before = self._keepout.blocked
        self._read(time, pose, believed, ranges)
        self.blocks += [
            Block(door, pose, false=self._is_open(door))
            for door in self._keepout.blocked
            if door not in before
        ]

    def _is_open(self, door: str) -> bool:
        return door not in self._trip.shut

    @abstractmethod
    def _read(self, time: float, pose: Pose, believed: Pose, ranges: np.ndarray) -> None: ...


class ModelLookout(Lookout):
    """The product with a trained model. It gets frames only while a mapped door may be in view."""

    def __init__(self, trip: Trip, office: Office, model: Model, doors: DoorSettings) -> None:
        self._detector = Detector(model, doors=doors)
        super().__init__(trip, self._detector.keepout)
        messages.send_setup(self._detector, office)
        self._office, self._reach = office, doors.door_distance + MARGIN_METRES
        self._rendered = -math.inf

    def _read(self, time: float, pose: Pose, believed: Pose, ranges: np.ndarray) -> None:
        messages.send_pose(self._detector, time, pose, believed, bags.AMCL_AHEAD)
        messages.send_scan(self._detector, time, ranges)
        if any(may_see(believed, door, self._reach) for door in DOORS.values()):
            elapsed, self._rendered = time - self._rendered, time
            messages.send_picture(self._detector, time, self._office.picture(pose, elapsed))


class PerfectLookout(Lookout):
    """The product's three readings and keepout, with the truth about every door in view."""

    def __init__(self, trip: Trip, doors: DoorSettings) -> None:
        super().__init__(trip, Keepout(KeepoutSettings()))
        self._keepout.set_map(OccupancyMap(bags.map_message(bags.EPOCH)))
        # It never blocks an open door, so its readings of one would change nothing.
        self._gates = {door: Gate() for door in load_doors(doors.doors) if door.name in trip.shut}
        self._reach = doors.door_distance

    def _read(self, time: float, pose: Pose, believed: Pose, ranges: np.ndarray) -> None:
        located = poses.Pose(*believed)
        self._keepout.tick(time)
        self._keepout.lift_entered(located)
        for door, gate in self._gates.items():
            gate.update(CLOSED if sees(pose, door.name, self._reach) else UNKNOWN, time)
            if gate.confirmed:
                self._keepout.block(door, located, time)


def may_see(believed: Pose, door: Door, reach: float) -> bool:
    """Whether the product could take the door to be in view, so that a frame is worth rendering."""
    limits = reach, HALF_FOV + MARGIN_RADIANS, MAX_VIEW_ANGLE + MARGIN_RADIANS
    points = (door.centre.moved(0, share * door.width) for share in (0.0, 0.35, -0.35))
    return faces(believed, door.centre, *limits) and any(
        line_clearance(believed, point, furniture=False) > 0 for point in points
    )


def sees(pose: Pose, name: str, reach: float) -> bool:
    """Whether the door's centre is truly in view."""
    centre = DOORS[name].centre
    return (
        faces(pose, centre, reach, HALF_FOV, MAX_VIEW_ANGLE)
        and line_clearance(pose, centre, furniture=False) > 0
        and not behind_another_door(pose, centre)
    )


def faces(pose: Pose, centre: Pose, reach: float, bearing: float, slant: float) -> bool:
    """Whether a doorway is within this distance, bearing and angle off its axis, on either side."""
    angle = pose.off_axis(centre)
    return (
        pose.distance(centre) <= reach
        and abs(pose.bearing(centre)) <= bearing
        and min(angle, math.pi - angle) <= slant
    )
