"""The floor seen from above: the occupancy map, free space and lines of sight."""

from __future__ import annotations

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import yaml

from simulator import plan
from simulator.plan import Pose

RESOLUTION = 0.05
MARGIN = 0.5
OCCUPIED = 100


class OccupancyMap(NamedTuple):
    """As in an OccupancyGrid: int8 `cells[row, column]`, rows along y, 0 free, 100 occupied."""

    cells: np.ndarray
    resolution: float
    origin: plan.Point

    def cell(self, x: float, y: float) -> tuple[int, int]:
        """The row and column that hold a point."""
        return (
            math.floor((y - self.origin[1]) / self.resolution),
            math.floor((x - self.origin[0]) / self.resolution),
        )


@cache
def occupancy_map(furniture: bool = True) -> OccupancyMap:
    """The static map, read-only. Doorways are free; leaves, people and the bin are not in it."""
    xs, ys = (
        (np.arange(round((extent + 2 * MARGIN) / RESOLUTION)) + 0.5) * RESOLUTION - MARGIN
        for extent in (plan.WIDTH, plan.DEPTH)
    )
    x, y = np.meshgrid(xs, ys)
    solid = (x < 0) | (x > plan.WIDTH) | (y < 0) | (y > plan.DEPTH)
    blocks = [(item.pose, *item.size[:2]) for item in plan.FURNITURE if furniture]
    for room in plan.ROOMS.values():
        for start, length in room.sides:
            for near, far in plan.wall_spans(start, length):
                middle = start.moved((near + far) / 2, plan.WALL_SKIN / 2)
                blocks.append((middle, far - near, plan.WALL_SKIN))
    for pose, length, width in blocks:
        local = (x - pose.x + 1j * (y - pose.y)) * np.exp(-1j * pose.yaw)
        solid |= (abs(local.real) < length / 2) & (abs(local.imag) < width / 2)
    cells = (solid * OCCUPIED).astype(np.int8)
    cells.flags.writeable = False
    return OccupancyMap(cells, RESOLUTION, (-MARGIN, -MARGIN))


def write_map(path: Path, site_map: OccupancyMap) -> None:
    """As Nav2's map_saver does: this YAML file, and a PGM image beside it."""
    cells, resolution, origin = site_map
    image = path.with_suffix(".pgm")
    grey = np.select([cells == OCCUPIED, cells == 0], [0, 254], 205).astype(np.uint8)
    cv2.imwrite(str(image), grey[::-1])
    values = {"image": image.name, "mode": "trinary", "resolution": resolution}
    values |= {"origin": [*origin, 0], "negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
    path.write_text(yaml.safe_dump(values, default_flow_style=None, sort_keys=False))


@cache
def _clearances(furniture: bool) -> np.ndarray:
    free = (occupancy_map(furniture).cells == 0).astype(np.uint8)
    return cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * RESOLUTION


def clearance(pose: Pose, furniture: bool = True) -> float:
    """The distance to the nearest occupied cell; 0 outside the building."""
    if not (0 < pose.x < plan.WIDTH and 0 < pose.y < plan.DEPTH):
        return 0.0
    return float(_clearances(furniture)[occupancy_map().cell(pose.x, pose.y)])


def line_clearance(start: Pose, end: Pose, furniture: bool = True) -> float:
    """The least clearance on a straight line. Above 0, one end can be seen from the other."""
    steps = np.linspace(start[:2], end[:2], int(start.distance(end) / RESOLUTION) + 2)
    return min(clearance(Pose(x, y, 0.0), furniture) for x, y in steps.tolist())


def behind_another_door(pose: Pose, doorway: Pose) -> bool:
    """Whether another door's leaf, shut or wide open, would cross the line to a doorway."""
    for door in plan.DOORS.values():
        if door.centre[:2] == doorway[:2]:
            continue
        for hinge in (door.leaf(0.0), door.leaf(math.pi / 2)):
            a, b = pose.relative_to(hinge), doorway.relative_to(hinge)
            if a.y * b.y < 0 and 0 <= a.x + (b.x - a.x) * a.y / (a.y - b.y) <= door.width:
                return True
    return False


def leaf_distance(pose: Pose, door: plan.Door, angle: float) -> float:
    """The distance to the nearest part of a leaf that is `angle` from shut."""
    along, out, _ = pose.relative_to(door.leaf(angle))
    return math.hypot(max(-along, 0.0, along - door.width), out)


def room_indices(points: np.ndarray) -> np.ndarray:
    """For each row (x, y, ...), the position in ROOMS of the room that holds it."""
    bounds = np.array([room[:4] for room in plan.ROOMS.values()])
    xy = points[:, None, :2]
    return ((xy >= bounds[:, :2]) & (xy < bounds[:, 2:])).all(axis=2).argmax(axis=1)


def random_pose(rng: np.random.Generator, room: str) -> Pose:
    """Any heading, anywhere in a room that the robot fits."""
    west, south, east, north = plan.ROOMS[room][:4]
    while True:
        pose = Pose(*rng.uniform((west, south, -math.pi), (east, north, math.pi)).tolist())
        if clearance(pose) > plan.ROBOT_RADIUS + 0.1:
            return pose
