"""Random floors with known doorways, and the maps that a robot with a laser would make of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from tc_perception.doors.door_map import Door

# Lengths are in metres, and points are complex: x + 1j * y.
PIXEL = 0.02
LASER_RANGE, BEAMS = 8.0, 540
Jambs = tuple[complex, complex]


class Building(NamedTuple):
    """`solid` has cells of PIXEL, and `stops` are the places that the robot scans from."""

    solid: np.ndarray
    doorways: list[Jambs]
    stops: list[complex]


def random_building(seed: int, entered: float = 1.0) -> Building:
    """Rooms on both sides of a corridor, at any angle. The robot enters a share of the rooms."""
    rng = np.random.default_rng(seed)
    floor = _Floor(rng)
    length, corridor = 22.0, rng.uniform(1.5, 2.8)
    south, north = -corridor / 2 - rng.uniform(3.5, 5.5), corridor / 2 + rng.uniform(3.5, 5.5)
    corners = [complex(0, south), complex(length, south), complex(length, north), 1j * north]
    for start, end in pairwise([*corners, corners[0]]):
        floor.wall(start, end)
    stops = [complex(x, rng.uniform(-0.2, 0.2)) for x in np.arange(0.7, length, 0.8)]
    for near, far in ((-corridor / 2, south), (corridor / 2, north)):
        edges = np.linspace(0, length, 6) + np.pad(rng.uniform(-0.7, 0.7, 4), 1)
        was_entered = False
        for west, east in pairwise(edges.tolist()):
            inward, is_entered = math.copysign(1, far) * 1j, rng.random() < entered
            centre = floor.wall(complex(west, near), complex(east, near), inward)
            if west:
                joined = is_entered and was_entered and rng.random() < 0.4
                floor.wall(complex(west, near), complex(west, far), 1 if joined else 0)
            if is_entered:
                inside = rng.uniform((west + 0.5, 0.15), (east - 0.5, 0.85), (6, 2))
                stops += [centre, centre + inward]
                stops += [complex(x, near + share * (far - near)) for x, share in inside]
            was_entered = is_entered
            floor.rooms.append((complex(west, min(near, far)), complex(east, max(near, far))))
    crossing = edges[rng.integers(1, 5)]
    if all(abs(jamb.real - crossing) > 0.3 for jambs in floor.doorways for jamb in jambs):
        floor.wall(complex(crossing, -corridor / 2), complex(crossing, corridor / 2), 1)
    floor.furnish()
    return floor.building(stops)


class _Floor:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.thickness = rng.choice((0.06, 0.1, 0.15, 0.25, 0.4))
        self.boxes: list[np.ndarray] = []
        self.doorways: list[Jambs] = []
        self.rooms: list[tuple[complex, complex]] = []

    def box(self, start: complex, end: complex, thickness: float) -> None:
        side = 0.5j * thickness * (end - start) / abs(end - start)
        self.boxes.append(np.array([start - side, end - side, end + side, start + side]))

    def wall(self, start: complex, end: complex, swing: complex = 0) -> complex:
        """With a doorway, whose centre is returned, if there is a direction for its leaf."""
        rng, length, half = self.rng, abs(end - start), self.thickness / 2
        along = (end - start) / length
        if not swing:
            self.box(start - half * along, end + half * along, self.thickness)
            return start
        double = length > 2.5 and rng.random() < 0.2
        width = rng.uniform(1.4, 1.9) if double else rng.uniform(0.75, 1.05)
        spare = length - 2 * half - width
        in_corner = spare > 1.5 and rng.random() < 0.25
        first = start + along * (half + (0.0 if in_corner else spare * rng.uniform(0.15, 0.85)))
        second = first + along * width
        self.box(start - half * along, first, self.thickness)
        self.box(second, end + half * along, self.thickness)
        self.doorways.append((first, second))
        has_leaves = rng.random() < 0.6
        for hinge, shut in ((first, along), (second, -along))[: 1 + double]:
            room = min(abs(hinge - start), abs(hinge - end)) - half  # A side wall stops the leaf.
            angle = min(math.radians(rng.uniform(80, 120)), math.acos(-min(room / width, 1)))
            leaf = (shut * math.cos(angle) + swing * math.sin(angle)) * width / (1 + double)
            if has_leaves:
                self.box(hinge + swing * half, hinge + swing * half + leaf, 0.04)
        return (first + second) / 2

    def furnish(self) -> None:
        """Cupboards along the walls, and boxes and table legs anywhere, clear of the doorways."""
        rng = self.rng
        for low, high in self.rooms:
            for kind in ("cupboard", "cupboard", "cupboard", "box", "table", "table"):
                x, y = rng.uniform(
                    (low.real + 0.8, low.imag + 0.8), (high.real - 0.8, high.imag - 0.8)
                )
                depth, half = rng.uniform(0.35, 0.8), rng.uniform(0.25, 0.8)
                centre, along = complex(x, y), complex(np.exp(1j * rng.uniform(0, math.pi)))
                if kind == "cupboard":
                    inset = (self.thickness + depth) / 2 + rng.uniform(0, 0.1)
                    centre, along = (
                        (complex(x, low.imag + inset), 1),
                        (complex(x, high.imag - inset), 1),
                        (complex(low.real + inset, y), 1j),
                        (complex(high.real - inset, y), 1j),
                    )[rng.integers(4)]
                if any(
                    abs(centre - (a + b) / 2) < abs(a - b) / 2 + half + 0.5
                    for a, b in self.doorways
                ):
                    continue
                if kind == "table":
                    for leg in np.array([1 + 0.5j, 1 - 0.5j, -1 + 0.5j, -1 - 0.5j]) * half * along:
                        self.box(centre + leg, centre + leg + 0.05, 0.05)
                else:
                    self.box(centre - half * along, centre + half * along, depth)

    def building(self, stops: list[complex]) -> Building:
        turn = np.exp(1j * self.rng.uniform(0, math.tau))
        boxes = np.array(self.boxes) * turn
        shift = 1 + 1j - complex(boxes.real.min(), boxes.imag.min())
        boxes = (boxes + shift) / PIXEL
        solid = np.zeros((int(boxes.imag.max()) + 50, int(boxes.real.max()) + 50), np.uint8)
        for box in boxes:
            corners = (np.column_stack([box.real, box.imag]) - 0.5) * 16
            cv2.fillConvexPoly(solid, corners.round().astype(np.int32), (1,), shift=4)
        doorways = [(a * turn + shift, b * turn + shift) for a, b in self.doorways]
        return Building(solid > 0, doorways, [stop * turn + shift for stop in stops])


def drawn_map(building: Building, resolution: float = 0.05) -> np.ndarray:
    """Cells as in an OccupancyGrid with its origin at 0, as if from an architect's drawing."""
    scale = PIXEL / resolution
    solid = building.solid.astype(np.float32)
    covered = cv2.resize(solid, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return np.where(covered > 0.3, 100, 0).astype(np.int8)


def laser_map(
    building: Building, seed: int, resolution: float = 0.05, noise: float = 0.01, broken: float = 0
) -> np.ndarray:
    """Cells from counting the beams that end in each and that pass through it, as SLAM does.

    `noise` is the deviation of each range and each scan's position. A share `broken` of the walls
    is then lost in short pieces, and specks appear in free space.
    """
    rng = np.random.default_rng(seed)
    shape = tuple(math.ceil(side * PIXEL / resolution) for side in building.solid.shape)
    hits, passes = np.zeros((2, shape[0] * shape[1]))
    fine, coarse = (np.arange(0, LASER_RANGE, step) for step in (PIXEL, resolution))
    for stop in building.stops:
        beams = np.exp(1j * (np.arange(BEAMS) + rng.random()) * math.tau / BEAMS)
        cells = _indices(stop + np.outer(beams, fine), PIXEL, building.solid.shape)
        blocked = building.solid.ravel()[cells]
        if blocked[0, 0]:
            continue
        ranges = np.where(blocked.any(1), fine[blocked.argmax(1)], np.inf)
        ranges += rng.normal(0, noise, BEAMS)
        believed = stop + complex(*rng.normal(0, noise, 2))
        beams *= np.exp(1j * rng.normal(0, noise / 5))
        ends = believed + beams[ranges < np.inf] * ranges[ranges < np.inf]
        before = (believed + np.outer(beams, coarse))[coarse < ranges[:, None] - resolution / 2]
        hits += np.bincount(_indices(ends, resolution, shape), minlength=hits.size)
        passes += np.bincount(_indices(before, resolution, shape), minlength=hits.size)
    grid = np.select([hits > 0.2 * (hits + passes), passes > 0], [100, 0], -1).reshape(shape)
    piece = max(1, round(0.15 / resolution))
    lost = (rng.random(shape) < broken).repeat(piece, 0).repeat(piece, 1)[: shape[0], : shape[1]]
    grid[lost & (grid == 100)] = 0
    grid[(rng.random(shape) < broken / 50) & (grid == 0)] = 100
    return grid.astype(np.int8)


def _indices(points: np.ndarray, size: float, shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = (points.imag / size).astype(int), (points.real / size).astype(int)
    return np.ravel_multi_index((rows, columns), shape, mode="clip")


def jamb_errors(doorways: list[Jambs], doors: Sequence[Door]) -> np.ndarray:
    """For each doorway (a row) and each door, the larger of the two jambs' distances."""
    proposed = [[complex(*jamb) for jamb in door.jambs] for door in doors]
    true, found = np.reshape(doorways, (-1, 1, 2)), np.reshape(proposed, (1, -1, 2))
    return np.minimum(abs(true - found).max(2), abs(true - found[..., ::-1]).max(2))
