"""Which topics of a recording make up the sonar ring."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from tc_perception.errors import BagError, SensorError
from tc_perception.layout import MAX_BEAMS
from tc_perception.offline.bags import Topic
from tc_perception.offline.inspection.recording import Recording, matching, sample
from tc_perception.sensing.sonar import (
    ARRAY,
    CLOUDS,
    RANGE,
    SCAN,
    SONAR_TYPES,
    cloud_points,
    natural_order,
)

# A LaserScan that spans fewer radians than this, beside others like it, is one sonar.
WIDEST_SONAR = 0.9
SONAR_NAME = re.compile("sonar|ultraso", re.IGNORECASE)


class Sonar(NamedTuple):
    """One way to read a ring. `beams` is 0 for a scan or a cloud, which give any number."""

    kind: str
    topics: tuple[str, ...]
    beams: int = 0
    frames: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.topics[0] + (f" to {self.topics[-1]}" if self.topics[1:] else "")

    def settings(self) -> dict[str, Any]:
        listed = self.topics if self.topics[1:] else ()
        return {"sonar_type": self.kind, "sonar_topics": listed, "sonar_frames": self.frames}


def choose_sonar(
    recording: Recording, wanted: Sequence[str], beams: int, frames: Sequence[str] | None = None
) -> Sonar | None:
    """The ring that best suits `beams`, or None. `wanted` and `frames` are the user's choice."""
    if len(wanted) > 1:
        return _listed_ring(recording, wanted)
    rings = _find_rings(recording, wanted[0] if wanted else None, beams)
    active = {topic.name for topic in recording.topics if topic.count}
    deprecated = {topic.name for topic in recording.topics if topic.type == CLOUDS[1]}
    preferences: tuple[Callable[[Sonar], Any], ...] = (
        lambda ring: active.intersection(ring.topics),
        lambda ring: ring.beams in (0, beams),
        lambda ring: ring.kind != "cloud",
        lambda ring: ring.beams or SONAR_NAME.search(str(ring)),
        lambda ring: SONAR_NAME.search(str(ring)),
        lambda ring: ring.kind == "range",
        lambda ring: deprecated.isdisjoint(ring.topics),
    )
    for preferred in preferences:
        rings = [ring for ring in rings if preferred(ring)] or rings
    if len(rings) > 1:
        options = (" ".join(f"--sonar-topic {shlex.quote(t)}" for t in r.topics) for r in rings)
        raise BagError("There are several sonars. Choose one:\n  " + "\n  ".join(options))
    if rings and frames:
        return rings[0]._replace(frames=tuple(frames), beams=len(frames))
    return rings[0] if rings else None


def is_likely_sonar(topic: Topic) -> bool:
    return topic.type in SONAR_TYPES or bool(SONAR_NAME.search(topic.name))


def sonar_problem(recording: Recording, topic: Topic, beams: int) -> str:
    """Why a topic is not taken for a sonar unless the user names it, or ""."""
    if topic.type not in SONAR_TYPES:
        return f"Its type, {topic.type}, is not supported. Publish the ranges as sensor_msgs/Range."
    if not topic.count:
        return "It has no messages."
    if topic.type in (RANGE, SCAN):
        return ""
    try:
        size = _size(recording, topic)
    except SensorError as error:
        return str(error)
    if size == beams or SONAR_NAME.search(topic.name):
        return ""
    return f"It has {size} values, not {beams}. If it is a sonar, give it as --sonar-topic."


def _size(recording: Recording, topic: Topic) -> int:
    """The number of values in an array, or of points in a cloud."""
    for message in sample(recording, topic.name, 1):
        if topic.type == ARRAY:
            return len(message.data) - message.layout.data_offset
        return len(cloud_points(message))
    raise SensorError("None of its messages could be read.")


def _listed_ring(recording: Recording, wanted: Sequence[str]) -> Sonar:
    """One topic a sensor, in the user's order. A dead sensor's topic may be missing."""
    known = {t.name.lstrip("/"): t.name for t in recording.topics if t.type in (RANGE, SCAN)}
    if not any(name.lstrip("/") in known for name in wanted):
        raise BagError(f"None of {', '.join(wanted)} is a sensor_msgs Range or LaserScan topic.")
    return Sonar("range", tuple(known.get(name.lstrip("/"), name) for name in wanted), len(wanted))


def _find_rings(recording: Recording, wanted: str | None, beams: int) -> list[Sonar]:
    # A dead sensor's topic is empty, but keeps its place in the ring.
    topics = matching(recording, SONAR_TYPES, wanted, "sonar", even_if_empty=(RANGE, SCAN))
    sensors = [topic.name for topic in topics if topic.type == RANGE]
    sensors += _simulated_sonars(recording, [topic for topic in topics if topic.type == SCAN])
    rings = _range_rings(recording, sorted(sensors, key=natural_order), beams)
    for topic in topics:
        if topic.name in sensors or (not wanted and sonar_problem(recording, topic, beams)):
            continue
        size = _size(recording, topic) if topic.type == ARRAY else 0
        rings.append(Sonar(SONAR_TYPES[topic.type], (topic.name,), size))
    return rings


def _simulated_sonars(recording: Recording, scans: list[Topic]) -> list[str]:
    """The LaserScan topics that are one sonar each."""
    narrow = [
        topic.name
        for topic in scans
        for scan in sample(recording, topic.name, 1)
        if len(scan.ranges) == 1 or abs(scan.angle_increment) * len(scan.ranges) < WIDEST_SONAR
    ]
    dead = [t.name for t in scans if not t.count and _family(t.name) in map(_family, narrow)]
    return narrow + dead if len(narrow) > 1 else []


def _range_rings(recording: Recording, names: list[str], beams: int) -> list[Sonar]:
    """The rings of one message a sensor: on topics of their own, or merged on one topic."""
    frames: dict[str, set[str]] = {name: set() for name in names}
    for name, _, message in islice(recording.messages(names), 4 * MAX_BEAMS):
        frames[name].add(message.header.frame_id)
    groups = _group([name for name in names if len(frames[name]) <= 1], beams)
    for merged in (name for name in names if len(frames[name]) > 1):
        twins = [group for group in groups if any(frames[name] & frames[merged] for name in group)]
        if all(len(group) < len(frames[merged]) for group in twins):
            groups = [group for group in groups if group not in twins] + [[merged]]
    rings = [Sonar("range", tuple(group), len(group)) for group in groups if len(group) > 1]
    for (name,) in (group for group in groups if len(group) == 1 and frames[group[0]]):
        ordered = tuple(sorted(frames[name], key=natural_order))
        rings.append(Sonar("range", (name,), len(ordered), ordered))
    return rings


def _group(names: list[str], beams: int) -> list[list[str]]:
    """Topics that differ only in a number are a ring. If none has `beams`, they are joined."""
    families = defaultdict(list)
    for name in names:
        families[_family(name)].append(name)
    if not names or beams in map(len, families.values()):
        return list(families.values())
    sonars = [name for name in names if SONAR_NAME.search(name)]
    return [sonars if len(sonars) > 1 and len(names) != beams else names]


def _family(name: str) -> str:
    return re.sub("[0-9]+", "#", name)
