"""Single views, as an operator takes them to teach a door."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simulator import camera, plan
from simulator.floor import (
    behind_another_door,
    clearance,
    line_clearance,
    random_pose,
    room_indices,
)
from simulator.office import Office, Scene
from simulator.plan import AJAR, DOORS, ROBOT_RADIUS, Pose
from tc_perception.labels import CLOSED, NO_DOOR, OPEN

DEGREES = {OPEN: (80.0, 110.0), CLOSED: (0.0, 0.0), AJAR: (6.0, 28.0)}
AJAR_SHARE = 0.3
NEAREST, FARTHEST = 1.0, 3.5
OFF_AXIS = math.radians(25)
AIMING_ERROR = math.radians(12)
DOOR_SIGHT = 6.0  # A doorway further off than this is background.


class Snapshot(NamedTuple):
    rgb: np.ndarray
    ranges: np.ndarray
    label: str
    pose: Pose


def start_episode(office: Office, *key: object) -> np.random.Generator:
    """Reseeds the office and returns a generator, both by every argument of the episode."""
    rng = np.random.default_rng(zlib.crc32(" ".join(map(str, key)).encode()))
    office.reseed(int(rng.integers(2**32)))
    return rng


def door_angle(state: str, rng: np.random.Generator) -> float:
    """An angle from shut for a door that is `open`, `closed` or `ajar`."""
    if state not in DEGREES:
        raise ValueError(f"A door cannot be {state!r}. Choose from {', '.join(DEGREES)}.")
    return math.radians(rng.uniform(*DEGREES[state]))


def label_of(state: str) -> str:
    return CLOSED if state == AJAR else state


def random_scene(rng: np.random.Generator, light: int, **states: str) -> Scene:
    """The named doors in the given states, and each of the others open or closed by chance."""
    chance = {name: OPEN if rng.random() < 0.5 else CLOSED for name in DOORS}
    return Scene(light, {name: door_angle(state, rng) for name, state in (chance | states).items()})


def with_person(scene: Scene, person: str, pose: Pose) -> Scene:
    return replace(scene, people={person: pose})


def in_doorway(doorway: Pose, rng: np.random.Generator) -> Pose:
    """Where a person stands in a doorway, on the robot's side of a shut leaf."""
    return doorway.moved(*rng.uniform((-0.4, -0.2, -math.pi), (-0.25, 0.2, math.pi)).tolist())


def sees_doorway(pose: Pose, within: float = DOOR_SIGHT) -> bool:
    """Whether part of a door or an archway is in the picture, with no wall between."""
    for opening in plan.OPENINGS:
        for left in (0.0, 0.4 * opening.width, -0.4 * opening.width):
            point = opening.centre.moved(0, left)
            if (
                pose.distance(point) < within
                and abs(pose.bearing(point)) < camera.HALF_FOV + 0.05
                and line_clearance(pose, point, furniture=False) > 0
            ):
                return True
    return False


def fits(pose: Pose) -> bool:
    """Whether the robot can stand here, whatever the doors do."""
    clear_of_leaves = all(
        pose.distance(door.leaf(math.pi / 2).moved(door.width / 2)) > door.width / 2 + ROBOT_RADIUS
        for door in DOORS.values()
    )
    return clear_of_leaves and clearance(pose) > ROBOT_RADIUS


def view_of_door(
    doorway: Pose, rng: np.random.Generator, farthest: float = FARTHEST, off_axis: float = OFF_AXIS
) -> Pose:
    """A pose before a doorway, in sight of it, off its axis, and roughly facing it."""
    if farthest < NEAREST + 0.5:
        raise ValueError(f"Keep farthest at {NEAREST + 0.5} metres or more, clear of the leaf.")
    check_off_axis(off_axis)
    # The default range reaches no further than into a neighbouring doorway.
    wide = farthest > FARTHEST or off_axis > OFF_AXIS
    while True:
        line = doorway.moved(0, turn=rng.uniform(-off_axis, off_axis))
        aim = rng.uniform(-AIMING_ERROR, AIMING_ERROR)
        pose = line.moved(-rng.uniform(NEAREST, farthest), turn=aim)
        hidden = wide and behind_another_door(pose, doorway)
        if fits(pose) and line_clearance(pose, doorway) > 0 and not hidden:
            return pose


def check_off_axis(angle: float) -> None:
    if not 0 <= angle < math.pi / 2:
        raise ValueError(f"off_axis is {angle}. Give radians, from 0 to under a right angle.")


def view_without_door(
    rooms: Sequence[str], rng: np.random.Generator, within: float = DOOR_SIGHT
) -> Pose:
    """A pose in one of the rooms with no doorway in view and some room ahead."""
    while True:
        pose = random_pose(rng, str(rng.choice(rooms)))
        if fits(pose) and line_clearance(pose, pose.moved(0.8)) and not sees_doorway(pose, within):
            return pose


def door_state(label: str, rng: np.random.Generator) -> str:
    """A state that bears the label: some closed doors are ajar."""
    return AJAR if label == CLOSED and rng.random() < AJAR_SHARE else label


def teaching_snapshots(
    office: Office,
    door: str,
    label: str,
    count: int,
    *,
    light: int,
    seed: int = 0,
    side: int | None = 1,
    people: float = 0.0,
    farthest: float = FARTHEST,
    off_axis: float = OFF_AXIS,
) -> list[Snapshot]:
    """Views of a door that is `open` or `closed` (ajar too), or of `no_door` in its two rooms.

    `side` is 1 for the front, -1 for the back and None for either. `people` is the share of the
    door's views that have someone in the doorway. Those views are from 1 m to `farthest`, and up
    to `off_axis` radians off the door's axis.
    """
    rng = start_episode(office, "teach", door, label, light, seed, side)
    beside = np.array([DOORS[door].centre.moved(step) for step in (-1, 1)])
    rooms = [list(plan.ROOMS)[index] for index in room_indices(beside)]
    snapshots = []
    for _ in range(count):
        if label == NO_DOOR:
            scene, pose = random_scene(rng, light), view_without_door(rooms, rng)
        else:
            doorway = DOORS[door].facing(side or int(rng.choice((1, -1))))
            scene = random_scene(rng, light, **{door: door_state(label, rng)})
            pose = view_of_door(doorway, rng, farthest, off_axis)
            if rng.random() < people:
                person = str(rng.choice(list(plan.PEOPLE)))
                scene = with_person(scene, person, in_doorway(doorway, rng))
        office.set_scene(scene)
        snapshots.append(Snapshot(*office.observe(pose), label_of(label), pose))
    return snapshots
