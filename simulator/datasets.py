"""The nine data sets and the task family T1 of Thrun and O'Sullivan (1995, section 3.1)."""

from __future__ import annotations

import math
from dataclasses import replace
from hashlib import sha256
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from simulator import camera
from simulator.floor import line_clearance, random_pose, room_indices
from simulator.office import Office, Scene
from simulator.plan import DOORS, PEOPLE, Pose
from simulator.snapshots import (
    door_state,
    fits,
    random_scene,
    start_episode,
    view_of_door,
    view_without_door,
    with_person,
)
from tc_perception import encode
from tc_perception.labels import CLOSED, OPEN
from tc_perception.layout import Layout
from tc_perception.sensing.pictures import keep_picture
from tc_perception.storage.snapshot import Profile, Session, Snapshot
from tc_perception.storage.store import SnapshotStore

DATA_SETS = (*PEOPLE, "lab", "hallway", "bin", OPEN, CLOSED)

# Table 2, in its order: each task's positive and negative data sets. The last is the testing task.
T1: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    **{f"{a}/{b}": ((a,), (b,)) for a, b in combinations(PEOPLE, 2)},
    **{f"{person}/bin": ((person,), ("bin",)) for person in list(PEOPLE)[:3]},
    "hallway/bin": (("hallway",), ("bin",)),
    "lab/hallway": (("lab",), ("hallway",)),
    "no_door/door": (("lab",), (OPEN, CLOSED)),
    "open/closed": ((OPEN,), (CLOSED,)),
}


class DataSet(NamedTuple):
    """`images` is N x height x width x RGB, `ranges` N x 24, and `lights` each view's seed."""

    images: np.ndarray
    ranges: np.ndarray
    lights: np.ndarray


def _view_of_something(room: str, rng: np.random.Generator) -> tuple[Pose, Pose]:
    """The robot's pose, and a free spot anywhere in its picture, 1 to 3 m away."""
    while True:
        pose = random_pose(rng, room)
        sight = pose.moved(0, turn=rng.uniform(-0.7, 0.7) * camera.HALF_FOV)
        spot = sight.moved(rng.uniform(1.0, 3.0), turn=rng.uniform(-math.pi, math.pi))
        here, there = room_indices(np.array([pose, spot]))
        if here == there and fits(pose) and fits(spot) and line_clearance(pose, spot) > 0:
            return pose, spot


def _stage(name: str, door: str, light: int, rng: np.random.Generator) -> tuple[Scene, Pose]:
    if name in (OPEN, CLOSED):
        scene = random_scene(rng, light, **{door: door_state(name, rng)})
        return scene, view_of_door(DOORS[door].centre, rng)
    scene = random_scene(rng, light)
    if name == "lab":
        return scene, view_without_door([name], rng)
    pose, spot = _view_of_something("lab" if name in PEOPLE else "hallway", rng)
    if name in PEOPLE:
        return with_person(scene, name, spot), pose
    return replace(scene, bin=(spot.x, spot.y) if name == "bin" else None), pose


def paper_data_sets(
    office: Office, count: int = 100, *, seed: int = 0, door: str = "lab", lights: int = 5
) -> dict[str, DataSet]:
    """`count` snapshots for each of DATA_SETS. All share the lights, so light betrays no label."""
    seeds = seed * lights + np.arange(count) * lights // count
    sets = {}
    for name in DATA_SETS:
        rng = start_episode(office, "paper", name, seed, door)
        views = []
        for light in seeds.tolist():
            scene, pose = _stage(name, door, light, rng)
            office.set_scene(scene)
            views.append(office.observe(pose))
        images, ranges = zip(*views, strict=True)
        sets[name] = DataSet(np.stack(images), np.stack(ranges), seeds)
    return sets


def write_data_sets(sets: dict[str, DataSet], folder: Path) -> None:
    """office.db, a data file in which each light is a session, and tasks.yaml with T1."""
    with SnapshotStore(folder / "office.db", create=True) as store:
        for label, data in sets.items():
            store.add(_entry(label, *view) for view in zip(*data, strict=True))
    tasks = {name: {"+".join(side): list(side) for side in sides} for name, sides in T1.items()}
    (folder / "tasks.yaml").write_text(yaml.safe_dump({"tasks": tasks}, sort_keys=False))


def _entry(label: str, rgb: np.ndarray, ranges: np.ndarray, light: int) -> tuple[Snapshot, bytes]:
    layout, picture = Layout.of("grid", len(ranges)), keep_picture(rgb)
    profile = Profile(layout, f"{rgb.shape[1]}x{rgb.shape[0]}", layout.max_range)
    key, session = sha256(picture).hexdigest()[:32], Session(f"light {light}", f"light {light}")
    return Snapshot(key, label, session, 0.0, profile, encode(rgb, ranges), ranges), picture
