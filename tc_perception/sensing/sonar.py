"""Sonar messages to metres: one small class for each way that drivers send a ring.

In the result, as in REP 117, -inf is too close, +inf no echo and NaN a fault.
"""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from tc_perception.errors import SensorError
from tc_perception.settings import METRES_PER_UNIT, SensorSettings

SCAN = "sensor_msgs/msg/LaserScan"
RANGE = "sensor_msgs/msg/Range"
ARRAY = "std_msgs/msg/Float32MultiArray"
MESSAGE_TYPES = {"scan": SCAN, "range": RANGE, "array": ARRAY}

MAX_SCAN_BEAMS = 20_000
# Indoors, the nearest echo is never past the first figure, nor the farthest short of the second.
PLAUSIBLE_METRES = (10.0, 0.06)
NO_ECHO_METRES = 1e4


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts sonar_2 before sonar_10."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else (0, p) for i, p in enumerate(parts)]


def to_rep117(metres: Any, shortest: Any, longest: Any) -> np.ndarray:
    """Turn drivers' ways of saying "no echo" (0, the maximum or more) into REP 117's."""
    raw = np.asarray(metres, np.float32)
    ranges = raw.copy()
    ranges[raw < shortest] = -np.inf
    ranges[(raw == 0) | (raw >= NO_ECHO_METRES) | ((raw >= longest) & (longest > shortest))] = (
        np.inf
    )
    ranges[(raw < 0) & (raw > -np.inf)] = np.nan
    return ranges


def _reach(shortest: float, longest: float) -> float:
    return float(longest) if 0 <= shortest < longest < NO_ECHO_METRES else 0.0


class Source(Protocol):
    """A ring is made of `senders` that each report by themselves."""

    senders: int

    def sender(self, message: Any, topic: str) -> int | None:
        """Who sent the message, or None while that cannot be known. Checks the message."""

    def ranges(self, latest: Sequence[Any]) -> np.ndarray:
        """The ring, from each sender's latest message, which is None for a dead sender."""

    def reach(self, message: Any) -> float:
        """The sensor's own maximum range in metres, or 0 where it does not say."""

    def covered(self, message: Any) -> np.ndarray:
        """The beams that these sensors can measure at all."""


class ScanSource:
    """A LaserScan of any beam count and direction. A sector takes its nearest echo."""

    senders = 1

    def __init__(self, settings: SensorSettings) -> None:
        self._beams = settings.beams

    def sender(self, message: Any, topic: str) -> int:
        self._sectors(message)
        return 0

    def ranges(self, latest: Sequence[Any]) -> np.ndarray:
        scan = latest[0]
        members, starts = self._sectors(scan)
        ranges = to_rep117(scan.ranges, scan.range_min, scan.range_max)
        return np.fmin.reduceat(np.append(ranges, np.float32("nan"))[members], starts)

    def reach(self, message: Any) -> float:
        return _reach(message.range_min, message.range_max)

    def covered(self, message: Any) -> np.ndarray:
        members, starts = self._sectors(message)
        return members[starts] < len(message.ranges)

    def _sectors(self, scan: Any) -> tuple[np.ndarray, np.ndarray]:
        return _sectors(len(scan.ranges), scan.angle_min, scan.angle_increment, self._beams)


@lru_cache(maxsize=4)
def _sectors(count: int, first: float, step: float, beams: int) -> tuple[np.ndarray, np.ndarray]:
    """The scan's indices, sector after sector, and where each sector starts.

    A sector between the beams of a sparse scan takes the nearest. One outside the scan's field
    of view takes the index `count`.
    """
    if not 0 < count <= MAX_SCAN_BEAMS:
        raise SensorError(f"The scan has {count} ranges; 1 to {MAX_SCAN_BEAMS} are supported.")
    span = abs(step) * (count - 1)
    if not (abs(first) <= 4 * math.pi and step != 0 and span <= 2.1 * math.pi):
        raise SensorError(
            f"The scan's angles make no sense: {count} ranges from angle_min {first:g} in steps "
            f"of {step:g}. The driver must give both in radians."
        )
    width = 2 * math.pi / beams
    position = (first + step * np.arange(count)) / width
    sector = np.floor(position + 0.501).astype(int) % beams
    groups = []
    for index in range(beams):
        members = np.flatnonzero(sector == index)
        if not members.size:
            distance = np.abs((position - index + beams / 2) % beams - beams / 2)
            seen = distance.min() <= abs(step) / width / 2 + 1e-3
            members = np.array([distance.argmin() if seen else count])
        groups.append(members)
    return np.concatenate(groups), np.cumsum([0] + [len(group) for group in groups[:-1]])


class RangeSource:
    """Range messages, told apart by their topic or, on a single topic, by their frame id."""

    def __init__(self, settings: SensorSettings) -> None:
        self.senders = settings.beams
        self._by_topic = bool(settings.sonar_topics)
        names = settings.sonar_topics or settings.sonar_frames
        self._index = {name: index for index, name in enumerate(names)}
        self._seen: dict[str, int] = {}

    def sender(self, message: Any, topic: str) -> int | None:
        name = topic if self._by_topic else message.header.frame_id
        if not self._index:
            self._discover(name)
        elif name not in self._index:
            raise SensorError(
                f"The sonar {name!r} is not one of the ring's {self.senders}. "
                "List the ring's frame ids in sonar_frames, and set beams to their number."
            )
        return self._index.get(name)

    def ranges(self, latest: Sequence[Any]) -> np.ndarray:
        dead = (math.nan, 0.0, 0.0)
        rows = [dead if m is None else (m.range, m.min_range, m.max_range) for m in latest]
        return to_rep117(*np.array(rows, np.float32).T)

    def reach(self, message: Any) -> float:
        return _reach(message.min_range, message.max_range)

    def covered(self, message: Any) -> np.ndarray:
        return np.ones(self.senders, bool)

    def _discover(self, name: str) -> None:
        """Fix the order once every sensor is heard. A guess any sooner could turn the ring."""
        self._seen[name] = self._seen.get(name, 0) + 1
        if len(self._seen) == self.senders:
            self._index = {n: i for i, n in enumerate(sorted(self._seen, key=natural_order))}
        elif self._seen[name] > 3:
            raise SensorError(
                f"Only {len(self._seen)} of {self.senders} sonar frame ids have been heard. "
                "List the ring's frame ids in sonar_frames, and set beams to their number."
            )


class ArraySource:
    """A Float32MultiArray with one value a sensor, counter-clockwise from the front."""

    senders = 1

    def __init__(self, settings: SensorSettings) -> None:
        self._beams, self._unit = settings.beams, settings.sonar_unit

    def sender(self, message: Any, topic: str) -> int:
        count = len(message.data) - message.layout.data_offset
        if count != self._beams:
            raise SensorError(
                f"The sonar array has {count} values, but beams is {self._beams}. "
                "Set beams to the number of sensors in the ring."
            )
        ranges = self.ranges([message])
        echoes = ranges[np.isfinite(ranges)]
        nearest, farthest = PLAUSIBLE_METRES
        if echoes.size and (echoes.min() > nearest or echoes.max() < farthest):
            raise SensorError(
                f"Read as {self._unit}, the sonar's echoes are {echoes.min():g} to "
                f"{echoes.max():g} m away. Check sonar_unit."
            )
        return 0

    def ranges(self, latest: Sequence[Any]) -> np.ndarray:
        values = np.asarray(latest[0].data, np.float32)[latest[0].layout.data_offset :]
        return to_rep117(values * METRES_PER_UNIT[self._unit], 0.0, 0.0)

    def reach(self, message: Any) -> float:
        return 0.0

    def covered(self, message: Any) -> np.ndarray:
        return np.ones(self._beams, bool)


def source_for(settings: SensorSettings) -> Source:
    kinds: dict[str, Any] = {"scan": ScanSource, "range": RangeSource, "array": ArraySource}
    return kinds[settings.sonar_type](settings)
