"""Looks at a bag or a live graph, and writes the config that fits it."""

import shlex
from collections.abc import Collection
from itertools import islice
from typing import Any

import yaml

from tc_perception.errors import BagError
from tc_perception.layout import DEFAULT_BEAMS
from tc_perception.offline.inspection import topics
from tc_perception.sensing.camera import IMAGE_TYPES, stamp_of
from tc_perception.sensing.images import frame_size
from tc_perception.sensing.ring import Ring
from tc_perception.settings import SensorSettings

SONAR_SAMPLE = 2000


def examine(
    recording: topics.Recording,
    topic_options: topics.TopicOptions,
    best_effort: Collection[str] = (),
) -> dict[str, Any]:
    """`parameters` and `remappings` suit both nodes, and `config` is the former as a YAML file."""
    doctor = _Doctor(recording, topic_options)
    doctor.camera(best_effort)
    doctor.sonar()
    doctor.navigation()
    remaps = " ".join(shlex.quote(f"{name}:={topic}") for name, topic in doctor.remappings.items())
    config = {"/**": {"ros__parameters": doctor.parameters}}
    return {
        "found": doctor.found,
        "problems": doctor.problems,
        "parameters": doctor.parameters,
        "remappings": doctor.remappings,
        "config": yaml.safe_dump(config, sort_keys=False),
        "command": "ros2 launch tc_perception door_classifier.launch.py model:=door.tcm "
        f"config:=robot.yaml {remaps}".strip(),
    }


class _Doctor:
    def __init__(self, recording: topics.Recording, topic_options: topics.TopicOptions) -> None:
        self._recording, self._topic_options = recording, topic_options
        self.found: list[str] = []
        self.problems: list[str] = []
        self.parameters: dict[str, Any] = {}
        self.remappings: dict[str, str] = {}

    def camera(self, best_effort: Collection[str]) -> None:
        try:
            name = topics.choose_camera(self._recording, self._topic_options.image_topic)
            frame = next(self._recording.messages([name]))[2]
        except BagError as error:
            self.problems.append(str(error))
            self.problems += [
                f"{topic.name} is best effort and sent nothing: large frames are lost that way. "
                "Make the camera's QoS reliable, or use its compressed topic."
                for topic in self._recording.topics
                if topic.type in IMAGE_TYPES and topic.name in best_effort and not topic.count
            ]
            return
        (width, height), rate = frame_size(frame), self._rate(name)
        encoding = getattr(frame, "encoding", "compressed")
        stamps = "" if stamp_of(frame) else ", without stamps"
        self.found.append(f"Camera: {name}, {width}x{height} {encoding} at {rate:.1f} Hz{stamps}.")
        self.remappings["image"] = name
        if 0 < rate < 1:
            self.problems.append(
                f"At {rate:.1f} Hz, the camera is too slow for three readings in a row."
            )

    def sonar(self) -> None:
        given = self._topic_options.sensors
        beams = given.get("beams") or DEFAULT_BEAMS
        try:
            sonar = topics.choose_sonar(self._recording, self._topic_options.sonar_topic, beams)
        except BagError as error:
            self.problems.append(str(error))
            return
        if sonar is None:
            self.found.append("Sonar: none, so models will be camera-only.")
            self.parameters["sonar_type"] = "none"
            return
        values = {**sonar.settings(), "beams": sonar.beams or beams}
        self.parameters |= {
            k: list(v) if isinstance(v, tuple) else v for k, v in values.items() if v
        }
        if not values["sonar_topics"]:
            self.remappings["sonar"] = sonar.topics[0]
        rate = self._rate(sonar.topics[0]) / (len(sonar.frames) or 1)
        self.found.append(f"Sonar: {sonar}, as {values['beams']} beams at {rate:.1f} Hz.")
        if sonar.kind == "range":
            self.found.append("Check that the sonars are listed counter-clockwise from the front.")
        if sonar.kind == "array":
            unit = self.parameters["sonar_unit"] = given.get("sonar_unit") or ""
            if not unit:
                self.problems.append(f"{sonar} has no unit. Set sonar_unit to m, cm or mm.")
                return
        self._try_ring(sonar, SensorSettings.pick(self.parameters))

    def navigation(self) -> None:
        recording, topic_options = self._recording, self._topic_options
        try:
            floor = topics.choose_map(recording, topic_options.map_topic)
            pose = topics.choose_pose(
                recording, topic_options.pose_topic, topics.map_frame(recording, floor)
            )
            odometry = topics.choose_odometry(recording, topic_options.odometry_topic, pose)
        except BagError as error:
            self.problems.append(str(error))
            return
        chosen = {"map": floor, "pose": pose, "odom": odometry if pose else None}
        self.remappings |= {name: topic for name, topic in chosen.items() if topic}
        self.found.append(f"For a door map: pose {pose or 'none'}, map {floor or 'none'}.")

    def _try_ring(self, sonar: topics.Sonar, settings: SensorSettings) -> None:
        ring, time = Ring(settings), 0.0
        present = [topic.name for topic in self._recording.topics if topic.name in sonar.topics]
        for topic, time, message in islice(self._recording.messages(present), SONAR_SAMPLE):
            ring.receive(message, time, topic)
            if ring.has_sweep(time):
                ring.take_sweep(time)
        if fault := ring.fault(time, time):
            self.problems.append(fault.message)

    def _rate(self, name: str) -> float:
        duration = self._recording.end - self._recording.start
        count = sum(topic.count for topic in self._recording.topics if topic.name == name)
        return count / duration if duration else 0.0
