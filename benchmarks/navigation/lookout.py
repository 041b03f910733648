"""The product on the robot: fed the messages that its node would get."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.navigation.trips import Trip
from simulator import Office, Pose, bags
from tc_perception.doors.keepout import BLOCKED
from tc_perception.doors.viewpoints import Taught
from tc_perception.labels import CLOSED, OPEN
from tc_perception.pipeline.detector import Detector
from tc_perception.pipeline.model import Answer, Model
from tc_perception.settings import DoorSettings

# AMCL publishes after this much motion, at Nav2's defaults.
UPDATE_METRES, UPDATE_RADIANS = 0.25, 0.2


class Block(NamedTuple):
    door: str
    pose: Pose
    false: bool


class Lookout:
    """The pipeline through one trip. It starts with no block, and notes each that it makes."""

    def __init__(self, trip: Trip, office: Office, model: Model, doors: DoorSettings) -> None:
        self.blocks: list[Block] = []
        self._trip, self._office = trip, office
        self._pipeline = Detector(model, doors=doors)
        self._pipeline.on_map(bags.map_message(stamp(0.0)), 0.0)
        self._published = Pose(math.inf, math.inf, 0.0)
        self._rendered = -math.inf

    def keepout(self) -> np.ndarray:
        return np.asarray(self._pipeline.keepout.mask() == BLOCKED)

    def look(self, time: float, pose: Pose, believed: Pose, ranges: np.ndarray) -> None:
        pipeline = self._pipeline
        turned = abs(math.remainder(believed.yaw - self._published.yaw, math.tau))
        if believed.distance(self._published) > UPDATE_METRES or turned > UPDATE_RADIANS:
            self._published = believed
            pipeline.on_pose(bags.pose_message(stamp(time), believed), time)
        pipeline.on_sonar(bags.scan_message(stamp(time), ranges), time)
        # With no door in view a frame can only restart the count, so one is enough.
        if pipeline.gate.count or (pipeline.locator and pipeline.locator.door_in_view()[0]):
            before = pipeline.keepout.blocked
            pipeline.on_image(frame(self._picture(pose, time), time), time)
            self.blocks += [
                Block(door, pose, false=door not in self._trip.shut)
                for door in pipeline.keepout.blocked
                if door not in before
            ]

    def _picture(self, pose: Pose, time: float) -> np.ndarray:
        elapsed, self._rendered = time - self._rendered, time
        return self._office.picture(pose, elapsed)


class PerfectLookout(Lookout):
    """The same pipeline with a model that is told the truth, from the same viewpoints."""

    def __init__(self, trip: Trip, office: Office, model: Model, doors: DoorSettings) -> None:
        class Told(Model):
            def classify_vector(self, vector: np.ndarray, door: str = "") -> Answer:
                label = CLOSED if door in trip.shut else OPEN
                return Answer(label, label, 1.0, "", 0)

        door_models = {}
        for door, door_model in model.door_models.items():
            viewpoints = door_model.viewpoints.copy()
            viewpoints[viewpoints[:, 3] == Taught.MISTAKEN, 3] = Taught.OPEN
            door_models[door] = replace(door_model, viewpoints=viewpoints)
        super().__init__(trip, office, Told(**vars(replace(model, door_models=door_models))), doors)
        self._noise = np.random.default_rng(0)

    def _picture(self, pose: Pose, time: float) -> np.ndarray:
        return self._noise.integers(256, size=(30, 40, 3), dtype=np.uint8)


def stamp(time: float) -> int:
    return bags.EPOCH + round(time * 1e9)


def frame(rgb: np.ndarray, time: float) -> object:
    return bags.image_message(stamp(time), rgb, raw=True, quality=0)[1]
