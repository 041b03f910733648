"""The ring's echoes against those that the map predicts for a shut door."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from tc_perception.doors.door_map import Door
from tc_perception.doors.doorway import DOORWAY_DEPTH, YAW_ERROR
from tc_perception.doors.occupancy_map import OccupancyMap
from tc_perception.doors.poses import Pose

# Metres by which an echo from the leaf may be short or long, through the pose's error.
BEFORE = BEYOND = 0.3
# A beam hears the leaf alone if its whole cone stays this many metres inside the jambs.
JAMB_CLEARANCE = 0.05
# Echoes from both jambs of an open door are from its plane too. They can be ruled out once the
# doorway is this many cones wide, and if the echoes lie within FLATNESS metres of one plane.
MIN_CONES = 2.2
FLATNESS = 0.1
MAX_EXCESS = 100.0  # Stands for no echo.
_CONE = np.linspace(-0.5, 0.5, 5)


class Echo(Enum):
    """Where the echo from the doorway comes from."""

    UNCLEAR = "unclear"
    BEFORE = "before the door"
    PLANE = "the door's plane"
    BEYOND = "beyond the door"


class Sweep(NamedTuple):
    """`ranges` are from the robot's origin, along beams at `angles` that are `cone` wide."""

    ranges: np.ndarray
    angles: np.ndarray
    cone: float
    reach: float


class DoorEchoes(NamedTuple):
    """`excess` is each beam's range less the predicted one, counter-clockwise from the beam that
    points at the door. It is 0 for a beam that misses the doorway or is faulty."""

    excess: np.ndarray
    echo: Echo


def door_echoes(sweep: Sweep, pose: Pose, door: Door, site_map: OccupancyMap | None) -> DoorEchoes:
    ranges, angles, cone, reach = sweep
    headings = pose.yaw + angles[:, None] + cone * _CONE
    along, out = door.offsets(pose.x, pose.y)
    ends = door.offsets(pose.x + np.cos(headings), pose.y + np.sin(headings))
    with np.errstate(divide="ignore", invalid="ignore"):
        to_plane = np.where(out * (ends[1] - out) < 0, -out / (ends[1] - out), np.inf)
        aside = np.nan_to_num(np.abs(along + to_plane * (ends[0] - along)), nan=np.inf)
    # Silence is no evidence about a door that the beam cannot reach.
    heard = (ranges < np.inf) | (np.isinf(ranges) & (to_plane.min(1) + BEYOND < reach))
    facing = (aside.min(1) < door.width / 2) & heard
    inside = facing & (aside.max(1) < door.width / 2 - JAMB_CLEARANCE)

    predicted = to_plane[facing]
    if site_map and facing.any():
        # The wall that the door is in is the plane itself, and the map may show the leaf shut.
        before = np.minimum(predicted, 2 * predicted.min()) * (1 - DOORWAY_DEPTH / abs(out))
        predicted = np.minimum(predicted, site_map.cast_rays(pose[:2], headings[facing], before))
    excess = np.zeros(len(ranges))
    excess[facing] = np.minimum(np.maximum(ranges[facing], 0) - predicted.min(1), MAX_EXCESS)

    echo = Echo.UNCLEAR
    # From the side, an error of heading moves the echo along the wall, and so changes its range.
    if (excess < -BEFORE - 2 * YAW_ERROR * abs(along)).any():
        echo = Echo.BEFORE
    elif inside.any():
        limit, distance = door.width / cone, np.hypot(along, out)
        if (excess[inside] > BEYOND).any():
            echo = Echo.BEYOND if MIN_CONES * distance < limit else echo
        elif np.ptp(excess[facing]) < FLATNESS:
            distance += np.median(excess[facing])  # The echoes give it better than the pose.
            echo = Echo.PLANE if MIN_CONES * distance < limit else echo
    return DoorEchoes(np.roll(excess, -int(aside[:, len(_CONE) // 2].argmin())), echo)
