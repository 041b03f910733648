"""A robot that starts from the door map alone, with the collector beside the classifier."""

from __future__ import annotations

import math
import time as clock
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.navigation import messages
from benchmarks.navigation.incidents import Incident
from benchmarks.navigation.lookout import (
    MARGIN_METRES,
    MARGIN_RADIANS,
    Lookout,
    faces,
    may_see,
    sees,
)
from benchmarks.navigation.trips import Trip
from simulator import AJAR, DOORS, Door, Office, Pose, Scene, bags
from tc_perception.doors.door_map import load_doors
from tc_perception.doors.experience import MEMORY_SECONDS
from tc_perception.doors.witnesses import SONAR_METRES
from tc_perception.labels import CLOSED, OPEN
from tc_perception.offline.training.retrain import retrain
from tc_perception.pipeline.collection import Collection
from tc_perception.pipeline.detector import Detector
from tc_perception.pipeline.model import Model
from tc_perception.pipeline.model_io import load_model
from tc_perception.pipeline.self_teacher import SelfTeaching
from tc_perception.pipeline.witnessed import MAX_ECHO_ANGLE
from tc_perception.settings import DoorSettings, RecordSettings, SensorSettings, VectorSettings
from tc_perception.storage.store import SnapshotStore

MEETING_METRES = 2.0
HEARD_SLANT = MAX_ECHO_ANGLE + MARGIN_RADIANS
# Neither label is right for a leaf between these angles.
SHUT_UP_TO, OPEN_FROM = math.radians(30), math.radians(60)


class Label(NamedTuple):
    door: str
    label: str
    used: bool
    right: bool
    incident: str  # The kind of the trip's incident, if it was at that door.


def state_of(angle: float) -> str:
    if angle >= OPEN_FROM:
        return OPEN
    return CLOSED if angle == 0 else AJAR if angle <= SHUT_UP_TO else ""


class Learner:
    """What lasts from trip to trip. It trains between trips, where the node would meanwhile."""

    def __init__(self, folder: Path, office: Office, doors: DoorSettings, starter: str) -> None:
        self.store, self._path = SnapshotStore(folder / "door.db", create=True), folder / "door.tcm"
        settings = SensorSettings(), VectorSettings(), RecordSettings(), doors
        self.collection = Collection(self.store, *settings, teaching=SelfTeaching(starter=starter))
        messages.send_setup(self.collection.recorder, office)
        self.office, self.doors, self.time = office, doors, 0.0
        self.model: Model | None = None
        self.scenes: dict[float, Scene] = {}
        self.labels: list[Label] = []
        self.trainings: Counter[str] = Counter()
        self.training_seconds: list[float] = []
        self._last_id = 0

    def end_trip(self, incident: Incident) -> None:
        self.time += 2 * MEMORY_SECONDS
        self.collection.recorder.tick(self.time)
        for s in self.store.snapshots(pending=True):
            if s.id > self._last_id:
                self._last_id, scene = s.id, self.scenes[s.time]
                state = state_of(scene.doors[s.door])
                right = s.label == (CLOSED if state == AJAR else state)
                kind = incident.kind if incident.door == s.door else ""
                self.labels.append(Label(s.door, s.label, not s.pending, right, kind))
        self.scenes.clear()
        teacher, started = self.collection.teacher, clock.process_time()
        if teacher and teacher.take_news():
            kept = retrain(self.store.path, self._path, load_doors(self.doors.doors))["kept"]
            self.trainings[kept] += 1
            self.training_seconds.append(clock.process_time() - started)
            if not kept:
                self.model = teacher.model = load_model(self._path)


def _may_matter(believed: Pose, door: Door, reach: float) -> bool:
    """Whether the door may be in view or heard, so that a frame is worth rendering."""
    heard = faces(believed, door.centre, SONAR_METRES + MARGIN_METRES, math.pi / 2, HEARD_SLANT)
    return heard or may_see(believed, door, reach)


class LearningLookout(Lookout):
    """One trip. `met` has each door that the robot saw from near by, with its side and state.

    Robots on the same trip share `pictures`, so that a frame is rendered once while they agree.
    """

    def __init__(
        self, trip: Trip, learner: Learner, pictures: dict[tuple[float, Pose], np.ndarray]
    ) -> None:
        self._detector = Detector(learner.model, doors=learner.doors)
        super().__init__(trip, self._detector.keepout)
        messages.send_setup(self._detector, learner.office)
        self._learner, self._began, self._pictures = learner, learner.time, pictures
        self._rendered = -math.inf
        self.met: set[tuple[str, int, str]] = set()

    def _is_open(self, door: str) -> bool:
        return state_of(self._learner.office.scene.doors[door]) == OPEN

    def _read(self, time: float, pose: Pose, believed: Pose, ranges: np.ndarray) -> None:
        learner, office = self._learner, self._learner.office
        moment, learner.time = (time, pose), self._began + time
        time = learner.time
        flows = learner.collection.recorder, self._detector
        for flow in flows:
            messages.send_pose(flow, time, pose, believed, bags.AMCL_AHEAD)
            messages.send_scan(flow, time, ranges)
        reach = learner.doors.door_distance + MARGIN_METRES
        if any(_may_matter(believed, door, reach) for door in DOORS.values()):
            if moment not in self._pictures:
                self._pictures[moment] = office.picture(pose, time - self._rendered)
            self._rendered, learner.scenes[time] = time, office.scene
            for flow in flows:
                messages.send_picture(flow, time, self._pictures[moment])
        for name, door in DOORS.items():
            if sees(pose, name, reach if name in self._keepout.blocked else MEETING_METRES):
                side = 1 if pose.relative_to(door.centre).x < 0 else -1
                self.met.add((name, side, state_of(office.scene.doors[name])))
