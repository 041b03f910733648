"""Drives toward a door or a plain wall, frame by frame, with the truth."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from simulator import plan
from simulator.floor import behind_another_door, clearance, leaf_distance, line_clearance
from simulator.office import Office, Scene
from simulator.plan import DOORS, ROBOT_RADIUS, Pose
from simulator.snapshots import (
    AIMING_ERROR,
    check_off_axis,
    fits,
    in_doorway,
    label_of,
    random_scene,
    sees_doorway,
    start_episode,
    with_person,
)
from tc_perception.labels import CLOSED, NO_DOOR, OPEN

SPEED = 0.5
RATE = 10.0
LONGEST_APPROACH = 4.2
SHORTEST_APPROACH = 0.4
SLANTED_STARTS = (3.2, 6.0)
OFF_AXIS = math.radians(10)
MAX_DRAWS = 1000
STANDING, CROSSING = "standing", "crossing"


class Frame(NamedTuple):
    """One instant of a drive. `truth` is a label, or None where no label is certain.

    `distance` is to the doorway's centre, and `off_axis` is the unsigned angle from its axis.
    """

    time: float
    pose: Pose
    rgb: np.ndarray
    ranges: np.ndarray
    distance: float
    truth: str | None
    door: str | None
    off_axis: float = 0.0


def approach_path(
    target: Pose,
    rng: np.random.Generator,
    start: float,
    stop: float,
    step: float = SPEED / RATE,
    off_axis: float = OFF_AXIS,
) -> list[Pose]:
    """Poses along a slanted line to the target, weaving as a path follower does."""
    line = target.moved(0, rng.uniform(-0.1, 0.1), rng.uniform(-off_axis, off_axis))
    sway, wavelength, phase = rng.uniform((0.02, 2.5, 0), (0.07, 5.0, math.tau))
    poses = []
    for distance in np.arange(start, stop - 1e-9, -step).tolist():
        wave = phase - math.tau * distance / wavelength
        heading = math.atan(sway * math.tau / wavelength * math.cos(wave)) + rng.normal(0, 0.004)
        poses.append(line.moved(-distance, float(sway * math.sin(wave)), heading))
    return poses


def _slanted_path(
    door: str, target: Pose, scene: Scene, path: list[Pose], start: float
) -> list[Pose]:
    """The part of a path that is in sight of the door and can be driven. Empty if too short."""

    def clear_of(name: str, pose: Pose) -> bool:
        return leaf_distance(pose, DOORS[name], scene.doors[name]) > ROBOT_RADIUS

    def usable(pose: Pose) -> bool:
        return (
            pose.distance(target) <= start
            and clearance(pose) > ROBOT_RADIUS
            and all(clear_of(name, pose) for name in DOORS)
            and not behind_another_door(pose, target)
        )

    before_leaf = list(takewhile(lambda pose: clear_of(door, pose), path))
    path = list(takewhile(usable, reversed(before_leaf)))[::-1]
    # The line is aimed a little beside the centre, so its first poses may lie beyond `start`.
    shortest = min(SLANTED_STARTS[0], start - 0.15)
    if path and path[0].distance(target) >= shortest and line_clearance(path[0], target) > 0:
        return path
    return []


def _plain_wall(rng: np.random.Generator) -> Pose:
    """A spot on a wall with nothing before it, and no doorway in view on the way there."""
    sides = [side for room in plan.ROOMS.values() for side in room.sides]
    while True:
        corner, length = sides[rng.integers(len(sides))]
        spot = corner.moved(rng.uniform(0.8, length - 0.8), plan.WALL_SKIN, -math.pi / 2)
        far = spot.moved(-LONGEST_APPROACH)
        views = (far.moved(0, turn=turn) for turn in (-OFF_AXIS, OFF_AXIS))
        clear = fits(far) and line_clearance(far, spot.moved(-0.7)) > 0.5
        if clear and not any(map(sees_doorway, views)):
            return spot


def _crossing(
    target: Pose, door: plan.Door | None, state: str, rng: np.random.Generator
) -> list[Pose]:
    """Three waypoints, across the front of the target or out through an open door."""
    from_back = door is not None and target != door.centre
    middle = target.moved(-0.65 if from_back else -rng.uniform(0.35, 0.55))

    def aside(sign: int) -> Pose:
        ends = [middle.moved(0, sign * reach) for reach in (2.0, 1.5, 0.9, 0.5)]
        return next((end for end in ends if line_clearance(middle, end) > 0.2), ends[-1])

    if door and state == OPEN and (from_back or rng.random() < 0.5):
        latch_side = door.hinge if from_back else -door.hinge
        waypoints = [target.moved(2.0), middle, aside(latch_side)]
    else:
        waypoints = [aside(1), middle, aside(-1)]
    return waypoints[:: rng.choice((1, -1))]


def _walk(
    waypoints: list[Pose], duration: float, rng: np.random.Generator
) -> Callable[[float], Pose]:
    """A walker's pose by time. The middle waypoint is reached at some moment of the drive."""
    first, middle, last = waypoints
    moment, pace = rng.uniform(0.2, 0.8) * duration, rng.uniform(0.6, 1.3)

    def pose_at(time: float) -> Pose:
        end, turn = (first, math.pi) if time < moment else (last, 0.0)
        outward = middle.moved(0, turn=middle.bearing(end))
        return outward.moved(min(abs(time - moment) * pace, middle.distance(end)), turn=turn)

    return pose_at


def _stand(spot: Pose) -> Callable[[float], Pose]:
    return lambda time: spot.moved(0.03 * math.sin(time), turn=0.2 * math.sin(0.7 * time))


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
    off_axis: float | None = None,
) -> Iterator[Frame]:
    """Drives at 0.5 m/s and 10 Hz from `start` to `stop` metres before a door, or a wall if None.

    `state` is `open`, `closed` or `ajar`, and `person` None, `standing` or `crossing`. Frames are
    rendered as they are asked for, so finish with one drive before starting the next.

    With `off_axis`, the line is up to that many radians left or right of the door's axis, and the
    robot is turned up to 12° from it. The drive starts as far off as the rooms allow, up to
    `start` (6 m at most), and ends early if it would touch the open leaf. A line with under 3.2 m
    of room is drawn again.
    """
    longest = LONGEST_APPROACH if off_axis is None else SLANTED_STARTS[1]
    if not SHORTEST_APPROACH <= stop <= start <= longest:
        raise ValueError(f"Keep {SHORTEST_APPROACH} <= stop <= start <= {longest} metres.")
    if off_axis is not None:
        check_off_axis(off_axis)
        if door is None:
            raise ValueError("Only a door can be approached with off_axis.")
    if person not in (None, STANDING, CROSSING):
        raise ValueError(f"A person cannot be {person!r}. Choose {STANDING} or {CROSSING}.")
    rng = start_episode(office, "approach", door, state, light, seed, side, person)
    scene = random_scene(rng, light, **({door: state} if door else {}))
    for _ in range(MAX_DRAWS):
        target = DOORS[door].facing(side or int(rng.choice((1, -1)))) if door else _plain_wall(rng)
        if door and off_axis is not None:
            line = approach_path(target, rng, start, stop, off_axis=off_axis)
            aim = rng.uniform(-AIMING_ERROR, AIMING_ERROR)
            usable = _slanted_path(door, target, scene, line, start)
            path = [pose.moved(0, turn=aim) for pose in usable]
        else:
            path = approach_path(target, rng, start, stop)
        if path and (off_axis is not None or line_clearance(path[0], path[-1]) > ROBOT_RADIUS):
            break
    else:
        raise ValueError(f"The robot cannot drive from {start} m to {stop} m before {door!r}.")
    walker = str(rng.choice(list(plan.PEOPLE)))
    walk = _stand(in_doorway(target, rng))
    if person == CROSSING:
        waypoints = _crossing(target, DOORS[door] if door else None, state, rng)
        walk = _walk(waypoints, len(path) / RATE, rng)
    truth = label_of(state) if door else NO_DOOR
    office.set_scene(scene)
    for index, pose in enumerate(path):
        time = index / RATE
        if person:
            office.set_scene(with_person(scene, walker, walk(time)))
        rgb, ranges = office.observe(pose, 1 / RATE)
        distance, angle = pose.distance(target), pose.off_axis(target)
        yield Frame(time, pose, rgb, ranges, distance, truth, door, angle)
