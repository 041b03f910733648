"""What a trip asks of the robot, and the truth about it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from benchmarks.navigation.planner import FLOOR, RADIUS, clearances, doorways_on, plan
from simulator import DOORS, ROOMS, Pose, Scene, door_angle
from simulator.floor import random_pose
from simulator.snapshots import door_state, fits
from tc_perception.labels import CLOSED, OPEN

SHUT_SHARE = 0.5
FIRST_LIGHT = 1000  # A trip's light is drawn from here to 2**31, so it is not the taught one.


@dataclass(frozen=True)
class Trip:
    seed: int
    start: Pose
    goal: Pose
    scene: Scene
    shut: frozenset[str]

    def obstacles(self) -> np.ndarray:
        """The map's walls and furniture, every leaf, and the doorways that are shut or ajar."""
        solid = (FLOOR.cells > 0).astype(np.uint8)
        for ends in [*self.leaves().values(), *(DOORS[name].jambs for name in self.shut)]:
            one, other = (FLOOR.cell(*end)[::-1] for end in ends)
            cv2.line(solid, one, other, 1)
        return solid > 0

    def leaves(self) -> dict[str, tuple[tuple[float, float], ...]]:
        """Each leaf's hinge and tip."""
        hinges = {name: door.leaf(self.scene.doors[name]) for name, door in DOORS.items()}
        return {name: (at[:2], at.moved(DOORS[name].width)[:2]) for name, at in hinges.items()}


def trips_past_one_shut_door(seed: int) -> Iterator[Trip]:
    """One door on the route that the map suggests is shut, and the others are open.

    The way round is then free, so to learn of that door sooner never lengthens the trip.
    """
    rng = np.random.default_rng(seed)
    while True:
        start, goal = _ends(rng)
        route = plan(FLOOR.cells > 0, start, goal)
        if route is not None and (on_route := list(doorways_on(route))):
            shut = frozenset([str(rng.choice(on_route))])
            if _feasible(trip := _trip(start, goal, shut, _angles(shut, rng), rng)):
                yield trip


def random_trips(seed: int) -> Iterator[Trip]:
    """Each door is shut by chance, whether or not it is in the way.

    A way round may be shut too, so an early alert can send the robot a longer way by bad luck.
    """
    rng = np.random.default_rng(seed)
    while True:
        shut = frozenset(name for name in DOORS if rng.random() < SHUT_SHARE)
        angles = _angles(shut, rng)
        if _feasible(trip := _trip(*_ends(rng), shut, angles, rng)):
            yield trip


def _ends(rng: np.random.Generator) -> tuple[Pose, Pose]:
    start, goal = (random_pose(rng, room) for room in rng.choice(list(ROOMS), 2, replace=False))
    return start, goal


def _angles(shut: frozenset[str], rng: np.random.Generator) -> dict[str, float]:
    labels = {name: CLOSED if name in shut else OPEN for name in DOORS}
    return {name: door_angle(door_state(label, rng), rng) for name, label in labels.items()}


def _trip(
    start: Pose,
    goal: Pose,
    shut: frozenset[str],
    angles: dict[str, float],
    rng: np.random.Generator,
) -> Trip:
    own = int(rng.integers(FIRST_LIGHT, 2**31))
    return Trip(own, start, goal, Scene(own, angles), shut)


def _feasible(trip: Trip) -> bool:
    regions, _ = ndimage.label(clearances(trip.obstacles()) > RADIUS)
    here, there = (regions[FLOOR.cell(*pose[:2])] for pose in (trip.start, trip.goal))
    return fits(trip.start) and fits(trip.goal) and here == there != 0
