"""The recording that `tc-perception demo` plays: teaching one door, then driving up to it twice."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from simulator import demo_office
from simulator.bags import write_bag, write_door_map, write_truth
from simulator.drives import RATE, Frame, approach_path
from simulator.office import Office
from simulator.plan import DOORS, Pose
from simulator.snapshots import (
    AIMING_ERROR,
    door_angle,
    random_scene,
    sees_doorway,
    start_episode,
    teaching_snapshots,
)
from tc_perception.labels import CLOSED, NO_DOOR, OPEN

DOOR = "lab"
SIZE = (160, 120)
TEACHING_LIGHTS, DRIVING_LIGHT = (1, 2, 3), 4
VIEWS = 10  # For each label under each light.
TURN_RATE = 1.0
FAR, NEAR = 3.6, 1.3


def teaching_frames(office: Office) -> list[Frame]:
    """Separate snapshots, one a second."""
    frames: list[Frame] = []
    for light, label in product(TEACHING_LIGHTS, (OPEN, CLOSED, NO_DOOR)):
        for rgb, ranges, _, pose in teaching_snapshots(office, DOOR, label, VIEWS, light=light):
            frames.append(_frame(len(frames), pose, rgb, ranges, label))
    return frames


def driving_frames(office: Office) -> list[Frame]:
    """Up to the shut door, away from it while it swings open, and up to it again."""
    rng = start_episode(office, "demo")
    doorway = DOORS[DOOR].centre
    first, second = (approach_path(doorway, rng, FAR, NEAR) for _ in range(2))
    turn_away = _turn(first[-1], first[-1].bearing(second[0]))
    steps = np.linspace(0, first[-1].distance(second[0]), len(first) + 1)[1:]
    retreat = [turn_away[-1].moved(step) for step in steps.tolist()]
    turn_back = _turn(retreat[-1], math.remainder(second[0].yaw - retreat[-1].yaw, math.tau))
    path = first + turn_away + retreat + turn_back + second

    scene = random_scene(rng, DRIVING_LIGHT)
    swing = len(first + turn_away) + np.array([0, len(retreat)])
    angles = np.interp(range(len(path)), swing, (0, door_angle(OPEN, rng)))
    frames = []
    for index, (pose, angle) in enumerate(zip(path, angles.tolist(), strict=True)):
        office.set_scene(replace(scene, doors={**scene.doors, DOOR: angle}))
        truth = None if sees_doorway(pose) else NO_DOOR
        if abs(pose.bearing(doorway)) < 2 * AIMING_ERROR:
            truth = OPEN if angle else CLOSED
        frames.append(_frame(index / RATE, pose, *office.observe(pose, 1 / RATE), truth))
    return frames


def _turn(pose: Pose, angle: float) -> list[Pose]:
    turns = np.linspace(0, angle, math.ceil(abs(angle) / TURN_RATE * RATE) + 1)[1:]
    return [pose.moved(0, turn=turn) for turn in turns.tolist()]


def _frame(
    time: float, pose: Pose, rgb: np.ndarray, ranges: np.ndarray, truth: str | None
) -> Frame:
    door = DOOR if truth in (OPEN, CLOSED) else None
    return Frame(time, pose, rgb, ranges, pose.distance(DOORS[DOOR].centre), truth, door)


def write_recording(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with Office(*SIZE) as office:
        for name, record in (("teach", teaching_frames), ("drive", driving_frames)):
            frames = record(office)
            write_bag(folder / f"{name}.mcap", frames, tf=False)
            write_truth(folder / f"{name}.csv", frames)
    write_door_map(folder / "doors.yaml", [DOOR])
    demo_office.write_recording(folder)
