"""Which topics of a bag or a live graph are the camera, the sonar, the pose and the map.

Each `_problem` function says why a topic is not chosen, or gives "" for a suitable one.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from os.path import commonpath
from typing import Any

from tc_perception.doors.camera_model import lens_of
from tc_perception.doors.occupancy_map import MAP_TYPE
from tc_perception.doors.poses import POSE_TYPES
from tc_perception.doors.transforms import TF_TYPES, frame_of
from tc_perception.errors import BagError, SensorError
from tc_perception.offline.bags import Topic
from tc_perception.offline.inspection.recording import Recording, matching, sample
from tc_perception.offline.inspection.sonar_topics import (
    Sonar,
    choose_sonar,
    is_likely_sonar,
    sonar_problem,
)
from tc_perception.sensing.camera import CAMERA_INFO_TYPE, IMAGE_TYPES, info_topic_of
from tc_perception.sensing.encoders import get_encoder
from tc_perception.sensing.images import VIDEO_TYPES
from tc_perception.sensing.sonar import natural_order
from tc_perception.settings import SensorSettings

CAMERA_TYPES = (*IMAGE_TYPES, *VIDEO_TYPES)
FRAMES_TO_TRY = 30
ODOMETRY_TO_TRY = 300
SENSOR_FRAME = re.compile("camera|optical|imu|laser|lidar|gps|gnss", re.IGNORECASE)


@dataclass(frozen=True)
class TopicOptions:
    """What the user has said about topics, and the values that were given for SensorSettings."""

    image_topic: str | None = None
    sonar_topic: tuple[str, ...] = ()
    pose_topic: str | None = None
    odometry_topic: str | None = None
    map_topic: str | None = None
    sensors: Mapping[str, Any] = field(default_factory=dict)
    camera_info_topic: str | None = None


def choose_camera(recording: Recording, wanted: str | None) -> str:
    """The only camera. Depth does not count, nor does the compressed twin of a raw topic."""
    topics = matching(recording, CAMERA_TYPES, wanted, "camera", even_if_empty=VIDEO_TYPES)
    problems = {topic.name: camera_problem(recording, topic) for topic in topics}
    usable = [name for name, problem in problems.items() if not problem]
    if not topics:
        listed = ", ".join(f"{t.name} ({t.type})" for t in recording.topics[:12] if t.count)
        raise BagError(
            "There is no camera: no topic has sensor_msgs Image or CompressedImage messages. "
            + (f"The topics are {listed}." if listed else "There are no messages at all.")
        )
    if not usable:
        raise BagError(" ".join(f"{name} cannot be used. {why}" for name, why in problems.items()))
    cameras = [n for n in usable if not (n.endswith("/compressed") and n[:-11] in usable)]
    return _only(cameras, "cameras", "--image-topic")


def camera_problem(recording: Recording, topic: Topic) -> str:
    if topic.type in VIDEO_TYPES:
        return VIDEO_TYPES[topic.type]
    if topic.name.endswith("door/debug_image"):
        return "It is door_classifier's own output."
    try:
        first_frame(recording, topic.name)
    except SensorError as error:
        return str(error)
    return ""


def first_frame(recording: Recording, name: str) -> Any:
    """The topic's first readable frame, or a SensorError that says why there is none."""
    problem = SensorError("It has no readable messages.")
    for message in sample(recording, name, FRAMES_TO_TRY):
        try:
            get_encoder("grid").from_message(message)
        except SensorError as error:
            problem = error
        else:
            return message
    raise problem


def choose_camera_info(recording: Recording, wanted: str | None, camera: str) -> str | None:
    """The one beside the camera's topic, or else in its frame, or else the only one."""
    names = [t.name for t in matching(recording, (CAMERA_INFO_TYPE,), wanted, "camera_info")]
    if info_topic_of(camera) in names:
        return info_topic_of(camera)
    if not wanted:
        frame = first_frame_id(recording, camera)
        taken = {info_topic_of(t.name) for t in recording.topics if t.type in IMAGE_TYPES}
        free = [name for name in names if name not in taken]
        names = [name for name in names if frame and first_frame_id(recording, name) == frame]
        names = (
            [name for name in names if name in free] or names or (free if len(free) == 1 else [])
        )
    return max(names, key=lambda name: len(commonpath([f"/{name}", f"/{camera}"])), default=None)


def choose_tf(recording: Recording, camera: str) -> dict[str, str]:
    """The topics for `tf` and `tf_static`: of several, those in the camera's namespace."""
    chosen = {}
    names = [topic.name for topic in matching(recording, TF_TYPES, None, "TF")]
    for role in ("tf", "tf_static"):
        fitting = [name for name in names if name.rpartition("/")[2] == role]
        own = [name for name in fitting if camera.startswith(name.removesuffix(role))]
        if own or len(fitting) == 1:
            chosen[role] = max(own or fitting, key=len)
    return chosen


def choose_navigation(recording: Recording, options: TopicOptions, camera: str) -> dict[str, str]:
    """The topics that a door map uses, by their inputs' names. With TF, a pose is optional."""
    tf = choose_tf(recording, camera)
    site_map = choose_map(recording, options.map_topic)
    frame = map_frame(recording, site_map)
    try:
        pose = choose_pose(recording, options.pose_topic, frame)
    except BagError:
        if options.pose_topic or not tf_has_frame(recording, tf, frame):
            raise
        # Of several poses, AMCL's has the covariance that goes with TF.
        amcl = [t.name for t in recording.topics if t.count and t.name.endswith("/amcl_pose")]
        pose = amcl[0] if len(amcl) == 1 else None
    chosen = {
        "pose": pose,
        "map": site_map,
        "odom": pose and choose_odometry(recording, options.odometry_topic, pose),
        "camera_info": choose_camera_info(recording, options.camera_info_topic, camera),
    }
    return {name: topic for name, topic in chosen.items() if topic} | tf


def tf_has_frame(recording: Recording, chosen: Mapping[str, str], frame: str) -> bool:
    messages = recording.messages([chosen[role] for role in ("tf", "tf_static") if role in chosen])
    return any(frame_of(link) == frame for _, _, tf in messages for link in tf.transforms)


def places_camera(recording: Recording, options: TopicOptions, camera: str, fov: float) -> bool:
    """Whether TF has the camera's frame, and camera_info or `fov` gives its lens."""
    topic = choose_camera_info(recording, options.camera_info_topic, camera)
    info = next(sample(recording, topic, 1), None) if topic else None
    if lens_of(info, (1, 1), fov) is None:
        return False
    frame = first_frame_id(recording, camera) or (frame_of(info) if info else "")
    messages = recording.messages(list(choose_tf(recording, camera).values()))
    links = (link for _, _, tf in messages for link in tf.transforms)
    return any(link.child_frame_id.lstrip("/") == frame for link in links)


def sensor_settings(
    recording: Recording, topic_options: TopicOptions, beams: int, use_mounts: bool = False
) -> tuple[SensorSettings, Sonar | None]:
    """The settings that read the recording's ring of `beams`. With 0 beams, no sonar is read.

    For a flow that will `use_mounts`, a ring of any size will do.
    If a ring is wanted and none is found, the recording's notes say what was passed over.
    """
    given, wanted = topic_options.sensors, topic_options.sonar_topic
    sonar = choose_sonar(recording, wanted, beams, given.get("sonar_frames")) if beams else None
    if sonar is None:
        likely = filter(is_likely_sonar, recording.topics if beams else [])
        recording.notes += passed_over({t.name: sonar_problem(recording, t, beams) for t in likely})
        return SensorSettings.pick({**given, "sonar_type": "none", "sonar_frames": ()}), None
    if use_mounts:
        beams = sonar.beams or beams
    if sonar.beams not in (0, beams):
        raise BagError(
            f"The sonar on {sonar} has {sonar.beams} sensors, and {beams} are expected. To teach "
            f"with it, import with --beams {sonar.beams}; to do without, with --camera-only."
        )
    if sonar.kind == "array" and not given.get("sonar_unit"):
        raise BagError(f"{sonar} does not say its unit. Give --sonar-unit m, cm or mm.")
    return SensorSettings.pick({**given, **sonar.settings(), "beams": beams}), sonar


def choose_map(recording: Recording, wanted: str | None) -> str | None:
    topics = matching(recording, (MAP_TYPE,), wanted, "map")
    maps = [topic.name for topic in topics if wanted or not map_problem(topic.name)]
    return _only(maps, "maps", "--map-topic") if maps else None


def map_problem(name: str) -> str:
    return "It is a costmap or a mask." if "costmap" in name or "mask" in name else ""


def map_frame(recording: Recording, topic: str | None) -> str:
    return (topic and first_frame_id(recording, topic)) or "map"


def choose_pose(recording: Recording, wanted: str | None, frame: str) -> str | None:
    """The pose in the map's frame. Poses that are all unsuitable are refused, each by name."""
    topics = matching(recording, POSE_TYPES, wanted, "pose")
    problems = {topic.name: pose_problem(recording, topic.name, frame) for topic in topics}
    poses = [name for name, problem in problems.items() if not problem]
    if topics and not poses:
        raise BagError(
            f"A door map needs poses in the frame {frame!r}. {' '.join(passed_over(problems))} "
            "Record /tf and /tf_static, or amcl_pose, or leave out --doors."
        )
    return _only(poses, "poses", "--pose-topic") if poses else None


def pose_problem(recording: Recording, name: str, frame: str) -> str:
    if "initialpose" in name:
        return "It is a person's hint to the localiser."
    own = first_frame_id(recording, name)
    return "" if own == frame else f"It is in the frame {own!r}, not {frame!r}."


def choose_odometry(recording: Recording, wanted: str | None, pose: str | None) -> str | None:
    """Odometry that can carry the pose forward. If none can, the recording's notes say why."""
    names = [
        t.name for t in matching(recording, POSE_TYPES[1:], wanted, "odometry") if t.name != pose
    ]
    frame = map_frame(recording, pose)
    problems = {name: odometry_problem(recording, name, frame) for name in names}
    names = [name for name in names if wanted or not problems[name]]
    if not names:
        recording.notes += passed_over(problems)
        return None
    frames = {name: first_frame_id(recording, name) for name in names}
    namespace = (pose or "").rpartition("/")[0] + "/"
    names = [name for name in names if name.startswith(namespace)] or names
    names = [name for name in names if "odom" in frames[name]] or names
    if len({frames[name] for name in names}) == 1:  # Estimates of one motion, so any will do.
        return min(names, key=len)
    return _only(names, "odometry topics", "--odometry-topic")


def odometry_problem(recording: Recording, name: str, frame: str) -> str:
    messages = list(sample(recording, name, ODOMETRY_TO_TRY))
    if not messages:
        return "It has no readable messages."
    first = messages[0]
    if frame_of(first) == frame:
        return f"It is in the frame {frame!r}, so it jumps with the localiser and is no odometry."
    if SENSOR_FRAME.search(first.child_frame_id) or re.search("gps|gnss", name):
        return "It follows a sensor, not the robot's base."
    speeds = [abs(m.twist.twist.linear.x) + abs(m.twist.twist.angular.z) for m in messages]
    moves = any(speed > 0.1 for speed in speeds[:-1])
    if moves and all(message.pose.pose == first.pose.pose for message in messages):
        return "It has velocities, but its pose never changes."
    return ""


def passed_over(reasons: Mapping[str, str]) -> list[str]:
    """One line for each reason, with the topics that it applies to."""
    names = defaultdict(list)
    for name in sorted(reasons, key=natural_order):
        names[reasons[name]].append(name)
    return [f"Passed over {', '.join(group)}. {reason}" for reason, group in names.items()]


def _only(names: list[str], what: str, option: str) -> str:
    if len(names) > 1:
        choices = "\n  ".join(f"{option} {shlex.quote(name)}" for name in names)
        raise BagError(f"There are several {what}. Choose one:\n  {choices}")
    return names[0]


def first_frame_id(recording: Recording, name: str) -> str:
    return next(map(frame_of, sample(recording, name, 1)), "")
