"""The operator: records the robot's approaches to each door, once open and once closed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product, takewhile
from pathlib import Path

import numpy as np

from benchmarks.navigation.lookout import frame, stamp
from benchmarks.navigation.planner import RADIUS
from benchmarks.navigation.robot import shortest_drive
from benchmarks.navigation.trips import Trip
from simulator import DOORS, Localiser, Office, Pose, Scene, bags, teaching_snapshots
from simulator.drives import RATE
from simulator.floor import clearance, line_clearance
from simulator.snapshots import door_state, fits, random_scene, start_episode
from tc_perception.labels import CLOSED, NO_DOOR, OPEN
from tc_perception.offline.training.train import train
from tc_perception.pipeline.model import Model
from tc_perception.pipeline.model_io import load_model
from tc_perception.pipeline.recorder import Recorder
from tc_perception.pipeline.snapshots import Entry
from tc_perception.settings import DoorSettings, RecordSettings, SensorSettings, VectorSettings
from tc_perception.storage.snapshot import Session
from tc_perception.storage.store import SnapshotStore

LIGHTS = range(1, 7)
ROUTES = 2  # To each side of a door, in each session.
STARTS = (3.5, 7.0)
WIDEST = 1.5
STOP, BEYOND = 1.0, 1.2
TICKS_PER_VIEW = round(RATE / 2)
NO_DOOR_VIEWS = 2


def teach(office: Office, folder: Path, doors: DoorSettings) -> Model:
    """A session under each light, which knows nothing of the trips."""
    with SnapshotStore(folder / "door.db", create=True) as store:
        for light in LIGHTS:
            operator = Operator(office, light, doors)
            for door in DOORS:
                store.add(list(operator.teach(door)))
    train(folder / "door.db", folder / "door.tcm")
    return load_model(folder / "door.tcm")


class Operator:
    """One session with the collector, which has the door map and the localiser's pose."""

    def __init__(self, office: Office, light: int, doors: DoorSettings) -> None:
        groups = SensorSettings(), VectorSettings(), RecordSettings(), doors
        self._recorder = Recorder(Session(f"{light}", f"light {light}"), *groups)
        self._office, self._light, self._time = office, light, 0.0
        self._recorder.on_map(bags.map_message(stamp(0.0)), 0.0)

    def teach(self, door: str) -> Iterator[Entry]:
        rng = start_episode(self._office, "approaches", door, self._light)
        routes = [route for side in (1, -1) for route in _routes(DOORS[door].facing(side), rng)]
        for route, label in product(routes, (OPEN, CLOSED)):
            state = {door: door_state(label, rng)}
            self._office.set_scene(random_scene(rng, self._light, **state))
            localiser = Localiser(int(rng.integers(2**31)))
            believed = [localiser.locate(pose) for pose in route]
            lag = None
            for tick in range(0, len(route), TICKS_PER_VIEW):
                self._move(believed[tick])
                if self._recorder.door_in_view() == door:
                    yield self._capture(label, *self._office.observe(route[tick], lag))
                    lag = TICKS_PER_VIEW / RATE
        views = teaching_snapshots(self._office, door, NO_DOOR, NO_DOOR_VIEWS, light=self._light)
        for view in views:
            self._move(view.pose)
            yield self._capture(NO_DOOR, view.rgb, view.ranges)

    def _move(self, pose: Pose) -> None:
        self._time += TICKS_PER_VIEW / RATE
        self._recorder.on_pose(bags.pose_message(stamp(self._time), pose), self._time)

    def _capture(self, label: str, rgb: np.ndarray, ranges: np.ndarray) -> Entry:
        self._recorder.on_sonar(bags.scan_message(stamp(self._time), ranges), self._time)
        self._recorder.on_image(frame(rgb, self._time), self._time)
        return self._recorder.capture(label, self._time)


def _routes(doorway: Pose, rng: np.random.Generator) -> Iterator[list[Pose]]:
    """The planner's way up to a doorway, from places in sight of it, spread from left to right."""
    angles = np.sort(rng.uniform(-WIDEST, WIDEST, 150)).tolist()
    places = [doorway.moved(0, turn=angle).moved(-rng.uniform(*STARTS)) for angle in angles]
    starts = [
        place
        for place in places
        if fits(place)
        and clearance(place) > RADIUS + 0.1
        and line_clearance(place, doorway, furniture=False) > 0
    ]
    all_open = Scene(0, dict.fromkeys(DOORS, math.pi / 2))
    for sector in np.array_split(np.array(starts), ROUTES):
        start = Pose(*rng.choice(sector).tolist())
        track = shortest_drive(Trip(0, start, doorway.moved(BEYOND), all_open, frozenset())).track
        yield list(takewhile(lambda pose: pose.distance(doorway) > STOP, track))
