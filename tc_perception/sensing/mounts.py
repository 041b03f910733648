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
_NO_MOUNT = np.full((4, 4), np.nan)

# The 4x4 matrix from a frame into the base frame, or None if it is not known.
GetMount = Callable[[str], np.ndarray | None]


class Beams(NamedTuple):
    """Beams at `angles` in their sensors' own frames, and `cones` radians wide.

    `frames` and `cones` have one entry a sensor: one for all the beams, or one for each.
    With `points`, an echo lies on its beam's axis, and not anywhere in the cone.
    """

    frames: Sequence[str]
    angles: np.ndarray
    ranges: np.ndarray
    cones: Sequence[float]
    points: bool = False


def in_base_frame(beams: Beams, mounts: Sequence[np.ndarray | None]) -> Beams:
    """The beams' directions in the base frame, and their echoes' distances from its origin.

    A sensor without a mount gets the direction NaN, which is in no sector.
    """
    forward, left, _, origin = np.array([_NO_MOUNT if m is None else m for m in mounts]).T
    x, y, z, _ = forward * np.cos(beams.angles) + left * np.sin(beams.angles)
    echo = np.isfinite(beams.ranges)
    metres = np.where(echo, beams.ranges, 0.0)
    echo_x, echo_y = origin[0] + metres * x, origin[1] + metres * y
    angles = np.where(echo & beams.points, np.arctan2(echo_y, echo_x), np.arctan2(y, x))
    ranges = np.where(echo, np.hypot(echo_x, echo_y), beams.ranges)
    return beams._replace(angles=angles, ranges=np.where(abs(z) > MAX_SLOPE, np.nan, ranges))


def to_sectors(beams: Beams) -> tuple[np.ndarray, np.ndarray]:
    """Each sector's nearest echo, or NaN, and the direction of the beam that gave it.

    A sector without a beam of its own takes the beams whose cones cover its centre.
    """
    if not beams.angles.size:
        return np.full(SECTORS, np.nan, np.float32), SECTOR_CENTRES
    order = beams.ranges.argsort()  # NaN comes last.
    angles, ranges = beams.angles[order], beams.ranges[order]
    members = np.floor(angles / SECTOR_WIDTH + 0.501) % SECTORS == np.arange(SECTORS)[:, None]
    if (empty := ~members.any(axis=1)).any():
        cones = np.take(beams.cones, order, mode="clip")
        members[empty] = np.cos(angles - SECTOR_CENTRES[empty, None]) >= np.cos(cones / 2) - 1e-9
    nearest, covered = members.argmax(axis=1), members.any(axis=1)
    ring = np.where(covered, ranges[nearest], np.nan).astype(np.float32)
    return ring, np.where(covered, angles[nearest] % math.tau, SECTOR_CENTRES)
