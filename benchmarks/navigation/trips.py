"""What a trip asks of the robot, and the truth about it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from benchmarks.navigation.planner import FLOOR, RADIUS, clearances
from simulator import DOORS, ROOMS, Pose, Scene, door_angle
from simulator.floor import random_pose
from simulator.snapshots import door_state, fits
from tc_perception.labels import CLOSED, OPEN

SHUT_SHARE = 0.5
FIRST_LIGHT = 1000  # Teaching uses lights below this.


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


def random_trips(seed: int) -> Iterator[Trip]:
    """From one room to another that can be reached, whether or not a shut door is in the way."""
    rng = np.random.default_rng(seed)
    while True:
        labels = {name: CLOSED if rng.random() < SHUT_SHARE else OPEN for name in DOORS}
        angles = {name: door_angle(door_state(label, rng), rng) for name, label in labels.items()}
        start, goal = (random_pose(rng, room) for room in rng.choice(list(ROOMS), 2, replace=False))
        own = int(rng.integers(FIRST_LIGHT, 2**31))
        shut = frozenset(name for name, label in labels.items() if label == CLOSED)
        trip = Trip(own, start, goal, Scene(own, angles), shut)
        regions, _ = ndimage.label(clearances(trip.obstacles()) > RADIUS)
        here, there = (regions[FLOOR.cell(*pose[:2])] for pose in (start, goal))
        if fits(start) and fits(goal) and here == there != 0:
            yield trip
