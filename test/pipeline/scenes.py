"""Detectors and collectors at the lab's door, and what their sensors send."""

import world
from image_messages import image_message
from tc_perception.pipeline.collection import Collection
from tc_perception.pipeline.detector import Detector
from tc_perception.pipeline.model_io import load_model
from tc_perception.settings import DoorSettings, RecordSettings, SensorSettings, VectorSettings


class Scene:
    """Feeds a flow at `fps`, and keeps what it returns."""

    def __init__(self, flow, on_result=None):
        self.flow, self.results, self.time, self._on_result = flow, [], 1000.0, on_result
        if flow.locator:
            flow.on_map(world.floor(), self.time)
            flow.on_pose(world.pose(*world.FACING_LAB), self.time)

    def show(self, seconds, picture, sonar=None, odometry=None, fps=10, encoding="rgb8"):
        """Each source is a function of the frame's number, or a label for a noisy view of it."""
        for number in range(round(seconds * fps)):
            self.time += 1 / fps
            seed = round(self.time * 1000)
            if odometry:
                self.flow.on_odometry(world.pose(*odometry(number), "odom"), self.time)
            if sonar:
                ranges = sonar(number) if callable(sonar) else world.ranges(sonar, seed)
                self._keep(self.flow.on_sonar(world.scan(ranges, self.time), self.time))
            rgb = picture(number) if callable(picture) else world.picture(picture, seed)
            self._keep(self.flow.on_image(image_message(rgb, encoding, stamp=self.time), self.time))
        return self

    @property
    def faults(self):
        return [fault.code for fault in self.flow.faults(self.time)]

    @property
    def alerts(self):
        return [reading.label for reading in self.results if reading.alert]

    def _keep(self, result):
        if result:
            self.results.append(result)
            if self._on_result:
                self._on_result(result)


def detecting(model, doors="", **sensors):
    return Scene(
        Detector(load_model(model), SensorSettings(**sensors), doors=DoorSettings(str(doors)))
    )


def collecting(store, doors="", experience=False, min_change=0.01):
    settings = SensorSettings(sonar_type="none"), VectorSettings(), RecordSettings(min_change)
    collection = Collection(store, *settings, DoorSettings(str(doors)), experience)
    return collection, Scene(collection.recorder, collection.keep)
