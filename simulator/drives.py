"""Drives toward a door or a plain wall, frame by frame, with the truth."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from simulator import plan
from simulator.floor import line_clearance
from simulator.office import Office
from simulator.plan import DOORS, ROBOT_RADIUS, Pose
from simulator.snapshots import (
    fits,
    in_doorway,
    label_of,
    random_scene,
    sees_doorway,
    start_episode,
    with_person,
)
from tc_perception.layout import CLOSED, NO_DOOR

SPEED = 0.5
RATE = 10.0
LONGEST_APPROACH = 4.2
SHORTEST_APPROACH = 0.3
OFF_AXIS = math.radians(10)
STANDING, CROSSING = "standing", "crossing"


class Frame(NamedTuple):
    """One instant of a drive. `truth` is a label, or None where no label is certain."""

    time: float
    pose: Pose
    rgb: np.ndarray
    ranges: np.ndarray
    distance: float
    truth: str | None
    door: str | None


def approach_path(
    target: Pose, rng: np.random.Generator, start: float, stop: float, step: float = SPEED / RATE
) -> list[Pose]:
    """Poses along a slanted line to the target, weaving as a path follower does."""
    line = target.moved(0, rng.uniform(-0.1, 0.1), rng.uniform(-OFF_AXIS, OFF_AXIS))
    sway, wavelength, phase = rng.uniform((0.02, 2.5, 0), (0.07, 5.0, math.tau))
    poses = []
    for distance in np.arange(start, stop - 1e-9, -step).tolist():
        wave = phase - math.tau * distance / wavelength
        heading = math.atan(sway * math.tau / wavelength * math.cos(wave)) + rng.normal(0, 0.004)
        poses.append(line.moved(-distance, float(sway * math.sin(wave)), heading))
    return poses


def _plain_wall(rng: np.random.Generator) -> Pose:
    """A spot on a wall with nothing before it, and no doorway in view on the way there."""
    sides = [side for room in plan.ROOMS.values() for side in room.sides]
    while True:
        corner, length = sides[rng.integers(len(sides))]
        spot = corner.moved(rng.uniform(0.8, length - 0.8), plan.WALL_SKIN, -math.pi / 2)
        far = spot.moved(-LONGEST_APPROACH)
        views = (far.moved(0, turn=turn) for turn in (-OFF_AXIS, OFF_AXIS))
        if line_clearance(far, spot.moved(-0.7)) > 0.5 and not any(map(sees_doorway, views)):
            return spot


def _walk(
    action: str, target: Pose, duration: float, rng: np.random.Generator
) -> Callable[[float], Pose]:
    """A person's pose by time: standing in the doorway, or pacing across the front of it."""
    if action == STANDING:
        spot = in_doorway(target, rng)
        return lambda time: spot.moved(0.03 * math.sin(time), turn=0.2 * math.sin(0.7 * time))
    if action != CROSSING:
        raise ValueError(f"A person cannot be {action!r}. Choose {STANDING} or {CROSSING}.")
    middle = target.moved(-rng.uniform(0.35, 0.55), turn=rng.choice((1, -1)) * math.pi / 2)
    moment, pace = rng.uniform(0.2, 0.8) * duration, rng.uniform(0.6, 1.3)
    reach = max(r for r in (0.2, 0.5, 0.9, 1.5, 2.0) if r == 0.2 or _has_room(middle, r))
    return lambda time: middle.moved(float(np.clip((time - moment) * pace, -reach, reach)))


def _has_room(middle: Pose, reach: float) -> bool:
    return line_clearance(middle.moved(-reach), middle.moved(reach)) > 0.2


def approach(
    office: Office,
    door: str | None,
    state: str = CLOSED,
    *,
    light: int,
    seed: int = 0,
    side: int | None = 1,
    person: str | None = None,
    start: float = 4.0,
    stop: float = 1.0,
) -> Iterator[Frame]:
    """Drives at 0.5 m/s and 10 Hz from `start` to `stop` metres before a door, or a wall if None.

    `state` is `open`, `closed` or `ajar`, and `person` None, `standing` or `crossing`. Frames are
    rendered as they are asked for, so finish with one drive before starting the next.
    """
    if not SHORTEST_APPROACH <= stop <= start <= LONGEST_APPROACH:
        raise ValueError(f"Keep {SHORTEST_APPROACH} <= stop <= start <= {LONGEST_APPROACH} metres.")
    rng = start_episode(office, "approach", door, state, light, seed, side, person)
    scene = random_scene(rng, light, **({door: state} if door else {}))
    while True:
        target = DOORS[door].facing(side or int(rng.choice((1, -1)))) if door else _plain_wall(rng)
        path = approach_path(target, rng, start, stop)
        if fits(path[0]) and line_clearance(path[0], path[-1]) > ROBOT_RADIUS:
            break
    walker = str(rng.choice(list(plan.PEOPLE)))
    walk = _walk(person, target, len(path) / RATE, rng) if person else None
    truth = label_of(state) if door else NO_DOOR
    office.set_scene(scene)
    for index, pose in enumerate(path):
        time = index / RATE
        if walk:
            office.set_scene(with_person(scene, walker, walk(time)))
        yield Frame(time, pose, *office.observe(pose, 1 / RATE), pose.distance(target), truth, door)
