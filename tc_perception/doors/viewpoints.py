"""The poses from which a reading of a door counts: head-on, and those it was taught from."""

import math
from enum import IntEnum

import numpy as np

from tc_perception import reasons
from tc_perception.doors.door_map import Door
from tc_perception.doors.poses import Pose
from tc_perception.labels import CLOSED
from tc_perception.settings import DoorSettings

# Two views are alike within NEAR metres, where a radian of turn counts as METRES_PER_RADIAN.
NEAR = 1.0
METRES_PER_RADIAN = 2.5
MIN_VIEWS = 2


class Taught(IntEnum):
    """What a snapshot showed. `MISTAKEN` is an open door that, held out, was taken for closed."""

    OPEN = 0
    MISTAKEN = 1
    CLOSED = 2


class Viewpoints:
    """One door's snapshots, as rows of x, y, yaw and `Taught`. There may be none."""

    def __init__(self, rows: np.ndarray, settings: DoorSettings) -> None:
        self._places = rows[:, 0] + 1j * rows[:, 1]
        self._headings = METRES_PER_RADIAN * np.exp(1j * rows[:, 2])
        self._taught = rows[:, 3:] == list(Taught)
        self._ever_mistaken = Taught.MISTAKEN in rows[:, 3]
        self._settings = settings

    def refusal(self, door: Door, pose: Pose, label: str, confidence: float) -> str:
        """Why a reading from `pose` should not count, or ""."""
        seen_open, mistaken, seen_closed = self._near(pose)
        head_on = self._head_on(door, pose)
        if not head_on and min(seen_open + mistaken, seen_closed) < MIN_VIEWS:
            return reasons.NOT_TAUGHT_FROM_HERE
        if label != CLOSED:
            return ""
        if mistaken:
            return reasons.OPEN_LOOKS_CLOSED
        risky = self._ever_mistaken or not head_on
        if risky and confidence < self._settings.closed_confidence:
            return reasons.LOW_CONFIDENCE
        return ""

    def _near(self, pose: Pose) -> list[int]:
        """How many snapshots of each kind were taken from about this pose."""
        heading = METRES_PER_RADIAN * complex(math.cos(pose.yaw), math.sin(pose.yaw))
        apart = np.hypot(abs(self._places - complex(*pose[:2])), abs(self._headings - heading))
        return self._taught[apart < NEAR].sum(0).tolist()

    def _head_on(self, door: Door, pose: Pose) -> bool:
        """At an angle off its axis, an open leaf fills tan(angle) of a doorway, and looks shut."""
        along, out = map(abs, door.offsets(pose.x, pose.y))
        return (
            math.hypot(along, out) <= self._settings.head_on_distance
            and math.atan2(along, out) <= self._settings.head_on_angle
        )
