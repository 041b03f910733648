"""Which topics of a bag or a live graph are the camera, the sonar, the pose and the map."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any, NamedTuple, Protocol

from tc_perception.doors.occupancy_map import MAP_TYPE
from tc_perception.doors.poses import POSE_TYPES, frame_of
from tc_perception.errors import BagError, SensorError
from tc_perception.layout import MAX_BEAMS
from tc_perception.offline.bags import Topic
from tc_perception.sensing.camera import IMAGE_TYPES
from tc_perception.sensing.encoders import get_encoder
from tc_perception.sensing.sonar import ARRAY, MESSAGE_TYPES, RANGE, SCAN, natural_order
from tc_perception.settings import SensorSettings

FRAMES_TO_TRY = 30


class Recording(Protocol):
    """A bag, or a few seconds of a live graph."""

    topics: list[Topic]
    start: float
    end: float

    def messages(self, names: list[str]) -> Iterator[tuple[str, float, Any]]: ...


@dataclass(frozen=True)
class TopicOptions:
    """What the user has said about topics, and the values that were given for SensorSettings."""

    image_topic: str | None = None
    sonar_topic: tuple[str, ...] = ()
    pose_topic: str | None = None
    odometry_topic: str | None = None
    map_topic: str | None = None
    sensors: Mapping[str, Any] = field(default_factory=dict)


class Sonar(NamedTuple):
    """One way to read a ring. `beams` is 0 for a scan, which can be reduced to any number."""

    kind: str
    topics: tuple[str, ...]
    beams: int = 0
    frames: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.topics[0] + (f" to {self.topics[-1]}" if self.topics[1:] else "")

    def settings(self) -> dict[str, Any]:
        listed = self.topics if self.topics[1:] else ()
        return {"sonar_type": self.kind, "sonar_topics": listed, "sonar_frames": self.frames}


def choose_camera(recording: Recording, wanted: str | None) -> str:
    """The only camera. Depth does not count, nor does the compressed twin of a raw topic."""
    names = _named(recording, IMAGE_TYPES, wanted, "camera")
    problems = {name: _unreadable(recording, name) for name in names}
    usable = [name for name in names if not problems[name]]
    if not names:
        listed = ", ".join(f"{t.name} ({t.type})" for t in recording.topics[:12] if t.count)
        raise BagError(
            "There is no camera: no topic has sensor_msgs Image or CompressedImage messages. "
            + (f"The topics are {listed}." if listed else "There are no messages at all.")
        )
    if not usable:
        raise BagError(" ".join(f"{name} cannot be used. {why}" for name, why in problems.items()))
    cameras = [n for n in usable if not (n.endswith("/compressed") and n[:-11] in usable)]
    return _only(cameras, "cameras", "--image-topic")


def choose_sonar(recording: Recording, wanted: Sequence[str], beams: int) -> Sonar | None:
    """The one ring that has `beams`, or failing that the one ring. None if there is none."""
    rings = sonar_choices(recording, wanted, beams)
    rings = [ring for ring in rings if ring.beams in (0, beams)] or rings
    rings = [ring for ring in rings if ring.beams or "sonar" in str(ring).lower()] or rings
    if len(rings) > 1:
        options = (" ".join(f"--sonar-topic {shlex.quote(t)}" for t in r.topics) for r in rings)
        raise BagError("There are several sonars. Choose one:\n  " + "\n  ".join(options))
    return rings[0] if rings else None


def sonar_choices(recording: Recording, wanted: Sequence[str], beams: int) -> list[Sonar]:
    types = tuple(MESSAGE_TYPES.values())
    if len(wanted) > 1:  # In the user's order. A sensor that never spoke may be missing.
        known = {topic.name.lstrip("/"): topic for topic in recording.topics if topic.type == RANGE}
        if not any(name.lstrip("/") in known for name in wanted):
            raise BagError(f"None of {', '.join(wanted)} is a sensor_msgs/Range topic.")
        listed = (known[n.lstrip("/")].name if n.lstrip("/") in known else n for n in wanted)
        return [Sonar("range", tuple(listed), len(wanted))]
    names = _named(recording, types, wanted[0] if wanted else None, "sonar", empty_too=RANGE)
    kinds = {topic.name: topic.type for topic in recording.topics}
    rings = [Sonar("scan", (name,)) for name in names if kinds[name] == SCAN]
    for name in (name for name in names if kinds[name] == ARRAY):
        for message in _sample(recording, name, 1):
            count = len(message.data) - message.layout.data_offset
            if wanted or count == beams or "sonar" in name.lower():
                rings.append(Sonar("array", (name,), count))
    ranges = sorted((name for name in names if kinds[name] == RANGE), key=natural_order)
    return rings + _range_rings(recording, ranges, beams)


def sensor_settings(
    recording: Recording, topic_options: TopicOptions, beams: int
) -> tuple[SensorSettings, Sonar | None]:
    """The settings that read the recording's ring of `beams`. With 0 beams, no sonar is read."""
    sonar = choose_sonar(recording, topic_options.sonar_topic, beams) if beams else None
    if sonar is None:
        off = {"sonar_type": "none", "sonar_frames": ()}
        return SensorSettings.pick({**topic_options.sensors, **off}), None
    if topic_options.sensors.get("sonar_frames"):
        frames = tuple(topic_options.sensors["sonar_frames"])
        sonar = sonar._replace(frames=frames, beams=len(frames))
    if sonar.beams not in (0, beams):
        raise BagError(
            f"The sonar on {sonar} has {sonar.beams} sensors, and {beams} are expected. To teach "
            f"with it, import with --beams {sonar.beams}; to do without, with --camera-only."
        )
    if sonar.kind == "array" and not topic_options.sensors.get("sonar_unit"):
        raise BagError(f"{sonar} does not say its unit. Give --sonar-unit m, cm or mm.")
    return SensorSettings.pick({**topic_options.sensors, **sonar.settings(), "beams": beams}), sonar


def choose_map(recording: Recording, wanted: str | None) -> str | None:
    names = _named(recording, (MAP_TYPE,), wanted, "map")
    maps = [n for n in names if wanted or not ("costmap" in n or "mask" in n)]
    return _only(maps, "maps", "--map-topic") if maps else None


def choose_pose(recording: Recording, wanted: str | None, frame: str) -> str | None:
    """The pose in the map's frame. `initialpose` is a person's hint to the localiser, not one."""
    names = _named(recording, POSE_TYPES, wanted, "pose")
    if not wanted:
        names = [n for n in names if _frame(recording, n) == frame and "initialpose" not in n]
    return _only(names, "poses", "--pose-topic") if names else None


def choose_odometry(recording: Recording, wanted: str | None, pose: str | None) -> str | None:
    names = [n for n in _named(recording, POSE_TYPES[1:], wanted, "odometry") if n != pose]
    return min(names, key=len, default=None)


def map_frame(recording: Recording, topic: str | None) -> str:
    return (topic and _frame(recording, topic)) or "map"


def _range_rings(recording: Recording, names: list[str], beams: int) -> list[Sonar]:
    """Topics named alike but for a number are a ring. A lone one may carry a ring of frame ids."""
    families: dict[str, list[str]] = {}
    for name in names:
        families.setdefault("".join(c for c in name if not c.isdigit()), []).append(name)
    rings = []
    for family in families.values():
        if len(family) > 1:
            rings.append(Sonar("range", tuple(family), len(family)))
        elif frames := {m.header.frame_id for m in _sample(recording, family[0], 4 * MAX_BEAMS)}:
            ordered = tuple(sorted(frames, key=natural_order))
            rings.append(Sonar("range", tuple(family), len(frames), ordered))
    if len(rings) > 1 and not any(ring.beams == beams for ring in rings):
        return [Sonar("range", tuple(names), len(names))]
    return rings


def _named(
    recording: Recording, types: Sequence[str], wanted: str | None, what: str, empty_too: str = ""
) -> list[str]:
    """The topics of these types that have messages, and that match `wanted` if it is given."""
    found = [
        t.name for t in recording.topics if t.type in types and (t.count or t.type == empty_too)
    ]
    if wanted is None:
        return found
    matching = [name for name in found if fnmatchcase(name.lstrip("/"), wanted.lstrip("/"))]
    if not matching:
        choices = f"Choose from {', '.join(found)}." if found else f"There is no {what} topic."
        raise BagError(f"{wanted} is not a {what} topic with messages. {choices}")
    return matching


def _only(names: list[str], what: str, option: str) -> str:
    if len(names) > 1:
        choices = "\n  ".join(f"{option} {shlex.quote(name)}" for name in names)
        raise BagError(f"There are several {what}. Choose one:\n  {choices}")
    return names[0]


def _sample(recording: Recording, name: str, count: int) -> Iterator[Any]:
    return (message for _, _, message in islice(recording.messages([name]), count))


def _frame(recording: Recording, name: str) -> str:
    return next(map(frame_of, _sample(recording, name, 1)), "")


def _unreadable(recording: Recording, name: str) -> str:
    problem = "None of its messages could be read."
    for message in _sample(recording, name, FRAMES_TO_TRY):
        try:
            get_encoder("grid").from_message(message)
        except SensorError as error:
            problem = str(error)
        else:
            return ""
    return problem
