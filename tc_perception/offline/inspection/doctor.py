"""Looks at a bag or a live graph, and writes the config that fits it."""

import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

import yaml

from tc_perception.doors.occupancy_map import MAP_TYPE
from tc_perception.doors.poses import POSE_TYPES, PoseTracker
from tc_perception.errors import BagError
from tc_perception.layout import DEFAULT_BEAMS
from tc_perception.offline.bags import Topic
from tc_perception.offline.inspection import topics
from tc_perception.offline.inspection.recording import Recording, sample
from tc_perception.offline.inspection.sonar_topics import (
    Sonar,
    choose_sonar,
    is_likely_sonar,
    sonar_problem,
)
from tc_perception.sensing.camera import IMAGE_TYPES, stamp_of
from tc_perception.sensing.images import frame_size
from tc_perception.sensing.ring import SLOWEST_SWEEP, Ring
from tc_perception.settings import DoorSettings, SensorSettings

SONAR_SAMPLE = 2000
TF_SAMPLE = 5000


def examine(
    recording: Recording, options: topics.TopicOptions, best_effort: Collection[str] = ()
) -> dict[str, Any]:
    """`parameters` and `remappings` suit both nodes, and `config` is the former as a YAML file.

    `errors` are those `problems` with which the nodes cannot work.
    """
    doctor = _Doctor(recording, options)
    doctor.camera(best_effort)
    doctor.sonar()
    doctor.navigation()
    unused = {t.name: why for t in recording.topics if (why := doctor.why_unused(t))}
    passed_over = topics.passed_over(unused)
    notes = [note for note in recording.notes if note not in passed_over]
    remaps = [f"{name}:={topic}" for name, topic in doctor.remappings.items()]
    arguments = shlex.join(["config:=robot.yaml", *remaps])
    launch = "ros2 launch tc_perception"
    return {
        "found": doctor.found,
        "passed_over": passed_over,
        "problems": doctor.errors + doctor.remarks + notes,
        "errors": doctor.errors,
        "parameters": doctor.parameters,
        "remappings": doctor.remappings,
        "config": yaml.safe_dump({"/**": {"ros__parameters": doctor.parameters}}, sort_keys=False),
        "collector_command": f"{launch} snapshot_collector.launch.py data:=door.db model:=door.tcm "
        + arguments,
        "command": f"{launch} door_classifier.launch.py model:=door.tcm {arguments}",
    }


def _rate(times: Sequence[float]) -> float:
    """In Hz, or 0 if unknown. The first message may be a stray, and the longest gap a pause."""
    gaps = sorted(later - earlier for earlier, later in pairwise(times[1:]))[:-1]
    return len(gaps) / sum(gaps) if sum(gaps) > 0 else 0.0


def _at(rate: float) -> str:
    return f" at {rate:.1f} Hz" if rate else ""


class _Doctor:
    def __init__(self, recording: Recording, options: topics.TopicOptions) -> None:
        self._recording, self._options = recording, options
        self._beams = options.sensors.get("beams") or DEFAULT_BEAMS
        self._frame = "map"
        self.found: list[str] = []
        self.errors: list[str] = []
        self.remarks: list[str] = []
        self.parameters: dict[str, Any] = {}
        self.remappings: dict[str, str] = {}

    def camera(self, best_effort: Collection[str]) -> None:
        try:
            name = topics.choose_camera(self._recording, self._options.image_topic)
        except BagError as error:
            self.errors.append(str(error))
            self.errors += [
                f"{topic.name} is best effort and sent nothing: large frames are lost that way. "
                "Make the camera's QoS reliable, or use its compressed topic."
                for topic in self._recording.topics
                if topic.type in IMAGE_TYPES and topic.name in best_effort and not topic.count
            ]
            return
        frame = topics.first_frame(self._recording, name)
        frames = islice(self._recording.messages([name]), topics.FRAMES_TO_TRY)
        (width, height), rate = frame_size(frame), _rate([time for _, time, _ in frames])
        encoding = getattr(frame, "encoding", "compressed")
        stamps = "" if stamp_of(frame) else ", without stamps"
        self.found.append(f"Camera: {name}, {width}x{height} {encoding}{_at(rate)}{stamps}.")
        self.remappings["image"] = name
        if 0 < rate < 1:
            self.errors.append(
                f"At {rate:.1f} Hz, the camera is too slow for three readings in a row."
            )

    def sonar(self) -> None:
        given = self._options.sensors
        try:
            sonar = choose_sonar(
                self._recording, self._options.sonar_topic, self._beams, given.get("sonar_frames")
            )
        except BagError as error:
            self.errors.append(str(error))
            return
        if sonar is None:
            self.found.append("Sonar: none, so models will be camera-only.")
            self.parameters["sonar_type"] = "none"
            return
        values = {**sonar.settings(), "beams": sonar.beams or self._beams}
        self.parameters |= {
            k: list(v) if isinstance(v, tuple) else v for k, v in values.items() if v
        }
        if not values["sonar_topics"]:
            self.remappings["sonar"] = sonar.topics[0]
        if sonar.kind == "array":
            self.parameters["sonar_unit"] = given.get("sonar_unit") or ""
        rate = self._try_ring(sonar)
        self.found.append(f"Sonar: {sonar}, as {values['beams']} beams{_at(rate)}.")
        if sonar.kind == "range":
            self.found.append("Check that the sonars are listed counter-clockwise from the front.")

    def navigation(self) -> None:
        """Only a door map needs these topics, so only one that the user named can be an error."""
        recording, options = self._recording, self._options
        try:
            chosen = topics.choose_navigation(recording, options, self.remappings.get("image", ""))
        except BagError as error:
            named = options.map_topic, options.pose_topic, options.odometry_topic
            if any(named) or options.camera_info_topic:
                self.errors.append(str(error))
            chosen = {}
            with suppress(BagError):
                if site_map := topics.choose_map(recording, options.map_topic):
                    chosen["map"] = site_map
        self._frame = topics.map_frame(recording, chosen.get("map"))
        self.remappings |= chosen
        names = "pose", "map", "odom", "tf", "tf_static", "camera_info"
        listed = ", ".join(f"{name} {chosen.get(name, 'none')}" for name in names)
        self.found.append(f"For a door map: {listed}.")
        if tf := [chosen[name] for name in ("tf", "tf_static") if name in chosen]:
            self._try_tf(tf, chosen.get("tf_static"), needs_pose="pose" not in chosen)

    def why_unused(self, topic: Topic) -> str:
        """Why a topic that could be an input is not one. "" for any other topic."""
        recording, name = self._recording, topic.name
        if name in (*self.remappings.values(), *self.parameters.get("sonar_topics", ())):
            return ""
        if topic.type in topics.CAMERA_TYPES:
            option, problem = "image", topics.camera_problem(recording, topic)
        elif is_likely_sonar(topic):
            option, problem = "sonar", sonar_problem(recording, topic, self._beams)
        elif topic.type not in (MAP_TYPE, *POSE_TYPES):
            return ""
        elif not topic.count:
            return "It has no messages."
        elif topic.type == MAP_TYPE:
            option, problem = "map", topics.map_problem(name)
        elif topic.type == POSE_TYPES[1] and "pose" in self.remappings:
            option, problem = "odometry", topics.odometry_problem(recording, name, self._frame)
        else:
            option, problem = "pose", topics.pose_problem(recording, name, self._frame)
        return problem or f"There is more than one {option} topic. Choose with --{option}-topic."

    def _try_tf(self, names: list[str], static: str | None, needs_pose: bool) -> None:
        """Note the links that a door map would lack."""
        tracker = PoseTracker(DoorSettings())
        tracker.map_frame = self._frame
        for name in names:
            for message in sample(self._recording, name, TF_SAMPLE):
                tracker.transforms.add(message, 0.0, name == static)
        base = tracker.base_frame
        paths = [(self._frame, base)] if needs_pose else []
        for role in ("image", "camera_info"):
            if role in self.remappings:
                frame = topics.first_frame_id(self._recording, self.remappings[role])
                if frame:
                    paths.append((base, frame))
                    break
        faults = (tracker.link_fault("", *path) for path in paths)
        self.remarks += [f"For a door map: {fault.message}" for fault in faults if fault]

    def _try_ring(self, sonar: Sonar) -> float:
        """Read the ring as the nodes would, and note its faults. Gives the rate of its sweeps."""
        if self.parameters.get("sonar_unit") == "":
            self.errors.append(f"{sonar} has no unit. Give --sonar-unit m, cm or mm.")
            return 0.0
        ring, time, sweeps = Ring(SensorSettings.pick(self.parameters)), 0.0, []
        present = [topic.name for topic in self._recording.topics if topic.name in sonar.topics]
        for topic, time, message in islice(self._recording.messages(present), SONAR_SAMPLE):
            ring.receive(message, time, topic)
            if ring.has_sweep(time):
                ring.take_sweep(time)
                sweeps.append(time)
        fault, rate = ring.fault(time, time), _rate(sweeps)
        if fault:
            (self.errors if fault.serious else self.remarks).append(fault.message)
        elif not sweeps:
            self.errors.append(f"{sonar} gave no whole sweep. Check its driver.")
        elif 0 < rate < 0.95 / SLOWEST_SWEEP:
            self.errors.append(f"The sonar must sweep at least every {SLOWEST_SWEEP:g} s.")
        return rate
