"""Sonar and lidar beams to sectors round the robot's base, by the sensors' mounts."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

SECTORS = 24
SECTOR_WIDTH = math.tau / SECTORS
SECTOR_CENTRES = np.arange(SECTORS) * SECTOR_WIDTH
# A beam that rises or falls by more than this sine looks at the ceiling or the floor.
MAX_SLOPE = 0.7

# The 4x4 matrix from a frame into the base frame, or None if it is not known.
GetMount = Callable[[str], np.ndarray | None]


class Beams(NamedTuple):
    """One sensor's beams, each `cone` radians wide, at `angles` in its own frame.

    With `points`, an echo lies on its beam's axis, and not anywhere in the cone.
    """

    frame: str
    angles: np.ndarray
    ranges: np.ndarray
    cone: float
    points: bool = False


def in_base_frame(beams: Beams, mount: np.ndarray) -> Beams:
    """The beams' directions in the base frame, and their echoes' distances from its origin."""
    x, y, z = mount[:3, :2] @ np.array([np.cos(beams.angles), np.sin(beams.angles)])
    echo = np.isfinite(beams.ranges)
    metres = np.where(echo, beams.ranges, 0.0)
    echo_x, echo_y = mount[0, 3] + metres * x, mount[1, 3] + metres * y
    angles = np.where(echo & beams.points, np.arctan2(echo_y, echo_x), np.arctan2(y, x))
    ranges = np.where(echo, np.hypot(echo_x, echo_y), beams.ranges)
    return beams._replace(angles=angles, ranges=np.where(abs(z) > MAX_SLOPE, np.nan, ranges))


def to_sectors(sensors: Sequence[Beams]) -> tuple[np.ndarray, np.ndarray]:
    """Each sector's nearest echo, or NaN, and the direction of the beam that gave it.

    A sector without a beam of its own takes the beams whose cones cover its centre.
    """
    angles = np.concatenate([beams.angles for beams in sensors])
    ranges = np.concatenate([beams.ranges for beams in sensors])
    cones = np.concatenate([np.full(len(beams.angles), beams.cone) for beams in sensors])
    if not angles.size:
        return np.full(SECTORS, np.nan, np.float32), SECTOR_CENTRES
    order = np.argsort(ranges)  # NaN comes last.
    angles, ranges, cones = angles[order], ranges[order], cones[order]
    members = np.floor(angles / SECTOR_WIDTH + 0.501) % SECTORS == np.arange(SECTORS)[:, None]
    empty = ~members.any(axis=1)
    members[empty] = np.cos(angles - SECTOR_CENTRES[empty, None]) >= np.cos(cones / 2) - 1e-9
    nearest, covered = members.argmax(axis=1), members.any(axis=1)
    ring = np.where(covered, ranges[nearest], np.nan).astype(np.float32)
    return ring, np.where(covered, angles[nearest] % math.tau, SECTOR_CENTRES)
