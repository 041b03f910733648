"""What must not be learned from: a door that moves, a person in the way and a lost pose."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from benchmarks.navigation.planner import FLOOR, doorways_on, plan
from benchmarks.navigation.trips import Trip
from simulator import DOORS, PEOPLE, Pose, Scene, door_angle
from simulator.snapshots import in_doorway
from tc_perception.labels import CLOSED, OPEN

MOVING, STANDING, FILLING, CROSSING, LOST = KINDS = (
    "door moves",
    "person before the doorway",
    "person in the doorway",
    "person crosses",
    "pose jumps",
)
SHARE = 1 / 3
PACE = 1.0
GIVES_WAY = 0.9  # Metres from the robot at which a person who stands walks off.


class Incident:
    """One of KINDS, or none, at a door on the route. It starts as the robot comes near that door.

    A door that moves ends in the trip's state. A person stands only at an open door.
    """

    def __init__(self, trip: Trip, share: float = SHARE) -> None:
        rng, route = np.random.default_rng(trip.seed), plan(FLOOR.cells > 0, trip.start, trip.goal)
        assert route is not None
        sides = doorways_on(route)
        self.kind = str(rng.choice(KINDS)) if rng.random() < share else ""
        doors = [d for d in sides if self.kind not in (STANDING, FILLING) or d not in trip.shut]
        self.kind, self.door = (self.kind, str(rng.choice(doors))) if doors else ("", min(sides))
        self._scene, self._started = trip.scene, math.inf
        self._doorway = DOORS[self.door].facing(sides[self.door])
        self._reach, self._seconds = rng.uniform(1.5, 5), rng.uniform(1, 4)
        self._first_angle = door_angle(OPEN if self.door in trip.shut else CLOSED, rng)
        self._person, self._spot = str(rng.choice(list(PEOPLE))), in_doorway(self._doorway, rng)
        if self.kind == FILLING:
            self._spot = self._doorway.moved(*rng.uniform((-0.1, -0.15, -3), (0.15, 0.15, 3)))
        if self.kind in (STANDING, FILLING):
            self._reach = GIVES_WAY
        self._jump = rng.choice((-1, 1), 2) * rng.uniform(0.3, 1.0, 2)

    def scene(self, time: float, pose: Pose) -> Scene:
        """Call it at each tick."""
        if pose.distance(self._doorway) < self._reach:
            self._started = min(self._started, time)
        elapsed, scene = max(time - self._started, 0.0), self._scene
        if self.kind == MOVING:
            ends = self._first_angle, scene.doors[self.door]
            angle = float(np.interp(elapsed, (0, self._seconds), ends))
            return replace(scene, doors={**scene.doors, self.door: angle})
        if self.kind == CROSSING and 0 < elapsed < 2 / PACE:
            place = self._doorway.moved(-0.6, PACE * elapsed - 1, math.pi / 2)
        elif self.kind in (STANDING, FILLING) and elapsed < 2 / PACE:
            away = self._doorway.moved(2 * PACE * elapsed)
            place = self._spot._replace(
                x=self._spot.x + away.x - self._doorway.x, y=self._spot.y + away.y - self._doorway.y
            ).moved(0.03 * math.sin(time), turn=0.2 * math.sin(0.7 * time))
        else:
            return scene
        return replace(scene, people={self._person: place})

    def believed(self, time: float, believed: Pose) -> Pose:
        """The pose that the product is told. The robot steers by the right one all the same."""
        if self.kind == LOST and 0 < time - self._started < 3 * self._seconds:
            return Pose(*(np.add(believed, (*self._jump, 0))).tolist())
        return believed
