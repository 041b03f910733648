"""A collector in the corridor, with TF, that drives up to the lab's door."""

import numpy as np

from corridor import DOORS, SONARS, Rig
from image_messages import image_message
from tc_perception.doors.door_map import load_doors
from tc_perception.offline.training.retrain import retrain
from tc_perception.pipeline.collection import Collection
from tc_perception.pipeline.model_io import load_model
from tc_perception.settings import DoorSettings, RecordSettings, SensorSettings, VectorSettings
from world import floor

RIG = Rig()
DEAF = Rig(sonar=False)


def with_legs(rgb):
    """Two dark stripes down the leaf, as a person who stands in its plane would show."""
    leaf = rgb[..., 0] > rgb[..., 2].astype(int) + 60
    across = leaf.cumsum(1) / np.maximum(leaf.sum(1, keepdims=True), 1)
    rgb[leaf & (abs(abs(across - 0.5) - 0.15) < 0.08)] = 10
    return rgb


class Robot:
    def __init__(self, store, rig=RIG, placed=True, **options):
        self.store, self.rig, self.time = store, rig, 1000.0
        self.model, self.doors = store.path.with_name("m.tcm"), store.path.with_name("doors.yaml")
        self.doors.write_text(DOORS)
        topics = tuple(f"sonar{n}" for n in range(len(SONARS)))
        ring = {"sonar_topics": topics, "beams": 8} if rig.sonar else {"sonar_type": "none"}
        settings = SensorSettings(**ring), VectorSettings(), RecordSettings()
        self.collection = Collection(store, *settings, DoorSettings(str(self.doors)), **options)
        self.recorder = self.collection.recorder
        self.recorder.on_map(floor(), self.time)
        self.recorder.on_camera_info(rig.camera_info(), self.time)
        if placed:
            self.place()

    def place(self):
        self.recorder.on_tf(self.rig.mounts(), self.time, static=True)

    def step(self, x, lab, paint=None, **scene):
        self.time += 0.1
        pose = x, 2.5, 0.0
        for topic, message in self.rig.messages(self.time, pose, lab, **scene):
            if topic == "tf":
                self.recorder.on_tf(message, self.time)
                if x > 4:
                    return
            elif topic != "image":
                self.recorder.on_sonar(message, self.time, topic)
            else:
                if paint:
                    rgb = self.rig.picture(pose, {"lab": lab, "store": "open"}, round(x * 100))
                    message = image_message(paint(rgb), stamp=self.time)
                if entry := self.recorder.on_image(message, self.time):
                    self.collection.keep(entry)

    def drive(self, lab, stop=None, wait=True, **scene):
        """From 3.5 m, through an open door or up to a shut one. Gives the new snapshots of it.

        A value that is a function is given the metres to the door.
        """
        before = {s.key for s in self.store.snapshots(pending=True)}
        for x in np.arange(1.5, stop or (5.5 if lab == "open" else 3.8), 0.1).tolist():
            given = {"lab": lab, **scene}
            self.step(
                x, **{k: v(5 - x) if k != "paint" and callable(v) else v for k, v in given.items()}
            )
        if wait:
            self.time += 40
            self.recorder.tick(self.time)
        stored = self.store.snapshots(pending=True)
        return [s for s in stored if s.key not in before and s.door == "lab"]

    def train(self):
        """Why the model was left as it was, or ""."""
        kept = retrain(self.store.path, self.model, load_doors(self.doors))["kept"]
        if not kept:
            self.collection.teacher.model = load_model(self.model)
        return kept
