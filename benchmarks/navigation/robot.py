"""A robot that plans once a second and follows its plan, on an imperfect idea of where it is."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from benchmarks.navigation.planner import FLOOR, RADIUS, clearances, plan
from benchmarks.navigation.retries import Retries
from benchmarks.navigation.sonar_grid import SonarGrid
from benchmarks.navigation.trips import Trip
from simulator import Localiser, Office, Pose
from simulator.drives import RATE, SPEED

if TYPE_CHECKING:
    from benchmarks.navigation.incidents import Incident
    from benchmarks.navigation.lookout import Block, Lookout

TURN_RATE = 1.0
LOOKAHEAD = 0.5
TURN_ON_THE_SPOT = math.radians(45)
ARRIVED = 0.25
TOUCHING = RADIUS - FLOOR.resolution
PATIENCE = 400.0


@dataclass
class Drive:
    track: list[Pose]
    arrived: bool = False
    remaining: float = 0.0
    blocks: list[Block] = field(default_factory=list)

    @property
    def distance(self) -> float:
        """A trip that was given up is charged the rest of the way too."""
        return sum(map(Pose.distance, self.track, self.track[1:])) + self.remaining


def shortest_drive(trip: Trip) -> Drive:
    """The same planner and follower, knowing every door and the true pose from the start."""
    path, track = plan(trip.obstacles(), trip.start, trip.goal), [trip.start]
    assert path is not None, "every trip's goal can be reached"
    while track[-1].distance(trip.goal) > ARRIVED:
        track.append(track[-1].moved(*_steer(track[-1], path)))
    return Drive(track, arrived=True)


def drive(
    trip: Trip,
    office: Office,
    trust: float,
    lookout: Lookout | None = None,
    incident: Incident | None = None,
) -> Drive:
    """One trip on the static map, the sonar grid and, with a `lookout`, its keepout mask."""
    office.set_scene(trip.scene)
    office.reseed(trip.seed)
    localiser, grid, retries = Localiser(trip.seed), SonarGrid(trust), Retries()
    room = clearances(trip.obstacles())
    result = Drive([trip.start], blocks=lookout.blocks if lookout else [])
    path = None
    for tick in range(round(PATIENCE * RATE)):
        pose = result.track[-1]
        believed = localiser.locate(pose)
        if believed.distance(trip.goal) <= ARRIVED:
            result.arrived = True
            break
        if incident and (scene := incident.scene(tick / RATE, pose)) != office.scene:
            office.set_scene(scene)
        ranges = office.sonar(pose)
        grid.add(believed, ranges)
        if lookout:
            told = incident.believed(tick / RATE, believed) if incident else believed
            lookout.look(tick / RATE, pose, told, ranges)
        if tick % RATE == 0:
            known = (FLOOR.cells > 0) | (lookout.keepout() if lookout else False)
            path = _replan(known, grid, retries, believed, trip.goal)
            if path is not None:
                retries.note(believed, path)
        ahead, _, turn = (0.0, 0.0, 0.0) if path is None else _steer(believed, path)
        now, then = (room[FLOOR.cell(*at[:2])] for at in (pose, pose.moved(ahead)))
        if then < min(TOUCHING, now):
            grid.mark(believed.moved(RADIUS))
            ahead = 0.0
        result.track.append(pose.moved(ahead, 0.0, turn))
    else:
        result.remaining = shortest_drive(replace(trip, start=result.track[-1])).distance
    return result


def _replan(
    known: np.ndarray, grid: SonarGrid, retries: Retries, pose: Pose, goal: Pose
) -> np.ndarray | None:
    """With no path, forget the sonar grid, as Nav2's first recovery does, then failed doorways."""
    for recover in (grid.clear, retries.clear):
        path = plan(known | grid.marks | retries.given_up(), pose, goal)
        if path is not None and math.dist(path[-1], goal[:2]) <= ARRIVED:
            return path
        recover()
    return plan(known, pose, goal)


def _steer(pose: Pose, path: np.ndarray) -> tuple[float, float, float]:
    """One tick's step by pure pursuit: ahead, sideways (never) and the turn."""
    distances = np.hypot(*(path - pose[:2]).T)
    nearest = distances.argmin()
    beyond = np.flatnonzero(distances[nearest:] >= LOOKAHEAD)
    x, y = path[nearest + beyond[0] if len(beyond) else -1].tolist()
    bearing = pose.bearing(Pose(x, y, 0.0))
    if abs(bearing) > TURN_ON_THE_SPOT:
        return 0.0, 0.0, math.copysign(TURN_RATE, bearing) / RATE
    turn_rate = 2 * SPEED * math.sin(bearing) / LOOKAHEAD
    return SPEED / RATE, 0.0, max(-TURN_RATE, min(TURN_RATE, turn_rate)) / RATE
