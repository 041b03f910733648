"""Range messages to metres: one small `Source` for each way that drivers send a ring.

In the result, as in REP 117, -inf is too close, +inf no echo and NaN a fault. The source for a
whole ring in one LaserScan is in sonar_scan.py.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from tc_perception.errors import SensorError
from tc_perception.sensing.mounts import Beams
from tc_perception.sensing.sonar_cloud import cloud_points
from tc_perception.settings import METRES_PER_UNIT, SensorSettings

SCAN = "sensor_msgs/msg/LaserScan"
RANGE = "sensor_msgs/msg/Range"
ARRAY = "std_msgs/msg/Float32MultiArray"
CLOUDS = ("sensor_msgs/msg/PointCloud2", "sensor_msgs/msg/PointCloud")
# The message types for each value of `sonar_type`.
MESSAGE_TYPES = {"range": (RANGE,), "scan": (SCAN,), "array": (ARRAY,), "cloud": CLOUDS}
SONAR_TYPES = {name: kind for kind, names in MESSAGE_TYPES.items() for name in names}

# Indoors, the nearest echo is never past the first figure, nor the farthest short of the second.
PLAUSIBLE_METRES = (10.0, 0.06)
NO_ECHO_METRES = 1e4
HALF_SONAR_CONE = math.radians(12.5)
# A sonar's full width in radians, where its messages do not give it.
DEFAULT_CONE = 0.35


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts sonar_2 before sonar_10."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else (0, p) for i, p in enumerate(parts)]


def to_rep117(metres: Any, shortest: Any, longest: Any) -> np.ndarray:
    """Turn drivers' ways of saying "no echo" (0, the maximum or more) into REP 117's."""
    raw = np.asarray(metres, np.float32)
    ranges = raw.copy()
    ranges[raw < shortest] = -np.inf
    beyond = (raw >= NO_ECHO_METRES) | ((raw >= longest) & (longest > shortest))
    ranges[(raw == 0) | beyond] = np.inf
    ranges[(raw < 0) & (raw > -np.inf)] = np.nan
    return ranges


def reach_of(shortest: float, longest: float) -> float:
    return float(longest) if 0 <= shortest < longest < NO_ECHO_METRES else 0.0


class Sweep(NamedTuple):
    """`reach` is the sensors' maximum range in metres, or 0 where it is not known.

    `expected` marks the beams that should have a value, so that NaN there means a dead sensor.
    """

    ranges: np.ndarray
    reach: float
    expected: np.ndarray


class Source(Protocol):
    """A ring has `publishers` parts that each report by themselves: one, or one a sensor."""

    publishers: int

    def identify(self, message: Any, topic: str) -> int | None:
        """Check the message, and say which part sent it. None while it cannot be read yet."""

    def values(self, message: Any) -> Any:
        """The message's measurements, as numbers."""

    def sweep(self, latest: Sequence[Any]) -> Sweep:
        """The ring, from each part's latest message, which is None for a dead one."""

    def beams(self, latest: Sequence[Any], ring: np.ndarray) -> Beams:
        """The beams behind that ring, of the parts that have a frame."""


def nearest_ranges(ranges: np.ndarray, raw: np.ndarray, starts: Any) -> np.ndarray:
    """The nearest range of each group of beams.

    A number under range_min may be an error code, so it counts only if most of its group is so.
    """
    short = (ranges == -np.inf) & (raw > 0)
    nearest = np.fmin.reduceat(np.where(short, np.float32("nan"), ranges), starts)
    nearest[np.add.reduceat(np.where(short, 1, -1), starts) > 0] = -np.inf
    return nearest


class RangeSource:
    """One message a sensor, told apart by topic or, on a single topic, by frame id.

    The message is a Range, or a narrow LaserScan as Gazebo simulates a sonar.
    """

    def __init__(self, settings: SensorSettings) -> None:
        self.publishers = settings.beams
        self._by_topic = bool(settings.sonar_topics)
        names = settings.sonar_topics or settings.sonar_frames
        self._index = {name: index for index, name in enumerate(names)}
        self._seen: Counter[str] = Counter()

    def identify(self, message: Any, topic: str) -> int | None:
        name = topic if self._by_topic else message.header.frame_id
        if not self._index:
            self._discover(name)
        elif name not in self._index:
            raise SensorError(
                f"The sonar {name!r} is not one of the ring's {self.publishers}. "
                "List the ring's frame ids in sonar_frames, and set beams to their number."
            )
        return self._index.get(name)

    def values(self, message: Any) -> tuple[float, float, float]:
        """The range, and the sensor's minimum and maximum."""
        if hasattr(message, "range"):
            return message.range, message.min_range, message.max_range
        raw = np.asarray(message.ranges, np.float32)
        limits = message.range_min, message.range_max
        nearest = nearest_ranges(to_rep117(raw, *limits), raw, [0])[0] if raw.size else math.nan
        return nearest, *limits

    def sweep(self, latest: Sequence[Any]) -> Sweep:
        rows = [(math.nan, 0.0, 0.0) if m is None else self.values(m) for m in latest]
        reach = max(reach_of(shortest, longest) for _, shortest, longest in rows)
        return Sweep(to_rep117(*np.array(rows, np.float32).T), reach, np.ones(len(rows), bool))

    def beams(self, latest: Sequence[Any], ring: np.ndarray) -> Beams:
        live = [index for index, message in enumerate(latest) if message is not None]
        frames, angles, cones = [], [], []
        for message in (latest[index] for index in live):
            angle, cone = 0.0, getattr(message, "field_of_view", 0.0)
            if hasattr(message, "ranges"):
                span = np.nan_to_num(message.angle_increment * (len(message.ranges) - 1))
                angle, cone = np.nan_to_num(message.angle_min + span / 2), abs(span)
            frames.append(message.header.frame_id)
            angles.append(angle)
            cones.append(float(cone) if 0 < cone < math.pi else DEFAULT_CONE)
        return Beams(frames, np.array(angles), ring[live], cones)

    def _discover(self, name: str) -> None:
        """Fix the order once every sensor has reported. A guess any sooner could turn the ring."""
        self._seen[name] += 1
        if len(self._seen) == self.publishers:
            self._index = {n: i for i, n in enumerate(sorted(self._seen, key=natural_order))}
        elif self._seen[name] > 3:
            raise SensorError(
                f"Only {len(self._seen)} of {self.publishers} sonar frame ids have been received. "
                "List the ring's frame ids in sonar_frames, and set beams to their number."
            )


class ArraySource:
    """A Float32MultiArray with one value a sensor, counter-clockwise from the front."""

    publishers = 1

    def __init__(self, settings: SensorSettings) -> None:
        self._beams, self._unit = settings.beams, settings.sonar_unit

    def identify(self, message: Any, topic: str) -> int:
        ranges = self.values(message)
        if ranges.size != self._beams:
            raise SensorError(
                f"The sonar array has {ranges.size} values, but beams is {self._beams}. "
                "Set beams to the number of sensors in the ring."
            )
        echoes = ranges[np.isfinite(ranges)]
        nearest, farthest = PLAUSIBLE_METRES
        if echoes.size and (echoes.min() > nearest or echoes.max() < farthest):
            raise SensorError(
                f"Read as {self._unit}, the sonar's echoes are {echoes.min():g} to "
                f"{echoes.max():g} m away. Check sonar_unit."
            )
        return 0

    def values(self, message: Any) -> np.ndarray:
        values = np.asarray(message.data, np.float32)[message.layout.data_offset :]
        return to_rep117(values * METRES_PER_UNIT[self._unit], 0.0, 0.0)

    def sweep(self, latest: Sequence[Any]) -> Sweep:
        return Sweep(self.values(latest[0]), 0.0, np.ones(self._beams, bool))

    def beams(self, latest: Sequence[Any], ring: np.ndarray) -> Beams:
        return Beams([], ring[:0], ring[:0], [])


class CloudSource:
    """A PointCloud2 or PointCloud with one point an echo, in a frame that moves with the robot.

    A sector takes the nearest point that lies in it, or whose sonar's cone covers its centre.
    """

    publishers = 1

    def __init__(self, settings: SensorSettings) -> None:
        self._bearings = np.arange(settings.beams) * math.tau / settings.beams
        self._half_width = max(math.pi / settings.beams, HALF_SONAR_CONE)

    def identify(self, message: Any, topic: str) -> int:
        self.values(message)
        return 0

    def values(self, message: Any) -> np.ndarray:
        return cloud_points(message)

    def sweep(self, latest: Sequence[Any]) -> Sweep:
        points = self.values(latest[0])
        x, y = points[np.isfinite(points).all(axis=1)].T[:, :, np.newaxis]
        in_sector = np.cos(np.arctan2(y, x) - self._bearings) >= math.cos(self._half_width)
        metres = to_rep117(np.hypot(x, y), 0.0, 0.0)
        ring = np.where(in_sector, metres, np.float32("inf")).min(axis=0, initial=np.inf)
        return Sweep(ring, 0.0, np.ones(len(ring), bool))

    def beams(self, latest: Sequence[Any], ring: np.ndarray) -> Beams:
        points = self.values(latest[0])
        x, y = points[np.isfinite(points).all(axis=1)].T
        metres = to_rep117(np.hypot(x, y), 0.0, 0.0)
        return Beams([latest[0].header.frame_id], np.arctan2(y, x), metres, [DEFAULT_CONE], True)
