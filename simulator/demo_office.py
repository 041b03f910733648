"""The demo's recording of mapped doors: teaching two, and a trip round the one that is shut."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

from simulator.bags import write_bag, write_door_map, write_truth
from simulator.drives import Frame
from simulator.office import Office
from simulator.plan import DOORS, SOUTH, Pose
from simulator.snapshots import random_scene, start_episode, teaching_snapshots
from tc_perception.labels import CLOSED, OPEN
from tc_perception.offline.demo import navigation

SHUT, DETOUR = "lab", "lobby"
SIZE, QUALITY = (240, 180), 65
TEACHING_LIGHT, DRIVING_LIGHT = 1, 4
VIEWS = 5  # For each door, side and label.
FARTHEST = 5.5
SECONDS_PER_VIEW = 1.25
RATE, SPEED, TURN_RATE = 5, 0.8, 1.0
LAB, LOUNGE = navigation.GOALS.values()
# Toward the shut door, left through the lobby, and into the lab by its archway.
WAYPOINTS = (
    *(LOUNGE, (8.25, 3.4), (8.0, 5.2), (7.4, 6.2), (6.5, 6.55), (5.5, 6.6), (4.4, 6.55)),
    *((3.95, 7.2), (4.1, 8.7), (4.7, 10.1), (5.6, 10.65), (7.0, 11.1), LAB),
)
# Seconds for which the robot faces the shut door, the door swings, and the robot drives on.
WAIT, SWING, LEAVE = 1.0, 1.6, 2.4


def teaching_frames(office: Office) -> list[Frame]:
    frames: list[Frame] = []
    for door, side, label in product((SHUT, DETOUR), (1, -1), (OPEN, CLOSED)):
        for rgb, ranges, _, pose in teaching_snapshots(
            office, door, label, VIEWS, light=TEACHING_LIGHT, side=side, farthest=FARTHEST
        ):
            time, distance = len(frames) * SECONDS_PER_VIEW, pose.distance(DOORS[door].centre)
            frames.append(Frame(time, pose, rgb, ranges, distance, label, door))
    return frames


def driving_frames(office: Office) -> list[Frame]:
    """Round to the lab. Then the shut door opens, and the robot heads back through it."""
    path = _along(WAYPOINTS)
    turn = SOUTH - path[-1].yaw
    turns = np.linspace(0, turn, math.ceil(abs(turn) / TURN_RATE * RATE) + 1)[1:]
    path += [path[-1].moved(0, turn=each) for each in turns.tolist()]
    swing = len(path) + RATE * np.array([WAIT, WAIT + SWING])
    path += [path[-1]] * round(RATE * (WAIT + SWING))
    path += [path[-1].moved(SPEED * (step + 1) / RATE) for step in range(round(RATE * LEAVE))]

    scene = random_scene(start_episode(office, "office demo"), DRIVING_LIGHT, **{DETOUR: OPEN})
    angles = np.interp(range(len(path)), swing, (0, math.radians(95)))
    frames = []
    for index, (pose, angle) in enumerate(zip(path, angles.tolist(), strict=True)):
        office.set_scene(replace(scene, doors={**scene.doors, SHUT: angle}))
        rgb, ranges = office.observe(pose, 1 / RATE)
        distance = pose.distance(DOORS[SHUT].centre)
        frames.append(Frame(index / RATE, pose, rgb, ranges, distance, None, None))
    return frames


def _along(waypoints: tuple[tuple[float, float], ...]) -> list[Pose]:
    """A pose for each frame, on a smooth curve."""
    metres = np.r_[0, np.linalg.norm(np.diff(waypoints, axis=0), axis=1).cumsum()]
    curve = CubicSpline(metres, waypoints, bc_type="natural")
    steps = np.arange(0, metres[-1], SPEED / RATE)
    places, headings = curve(steps).tolist(), curve(steps, 1).tolist()
    return [
        Pose(x, y, math.atan2(dy, dx)) for (x, y), (dx, dy) in zip(places, headings, strict=True)
    ]


def write_recording(folder: Path) -> None:
    with Office(*SIZE) as office:
        taught, driven = teaching_frames(office), driving_frames(office)
    for path, frames in ((navigation.TEACHING, taught), (navigation.DRIVE, driven)):
        write_bag(folder / path.name, frames, quality=QUALITY, amcl_pose=False, compress=True)
    write_truth(folder / navigation.SPANS.name, taught)
    write_door_map(folder / navigation.DOORS.name, (SHUT, DETOUR))
