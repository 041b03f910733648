"""Range messages to metres: one small class for each way that drivers send a ring.

In the result, as in REP 117, -inf is too close, +inf no echo and NaN a fault.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from tc_perception.errors import SensorError
from tc_perception.layout import MAX_BEAMS
from tc_perception.sensing.mounts import SECTOR_WIDTH, Beams
from tc_perception.settings import METRES_PER_UNIT, SensorSettings

SCAN = "sensor_msgs/msg/LaserScan"
RANGE = "sensor_msgs/msg/Range"
ARRAY = "std_msgs/msg/Float32MultiArray"
CLOUDS = ("sensor_msgs/msg/PointCloud2", "sensor_msgs/msg/PointCloud")
# The message types for each value of `sonar_type`.
MESSAGE_TYPES = {"range": (RANGE,), "scan": (SCAN,), "array": (ARRAY,), "cloud": CLOUDS}
SONAR_TYPES = {name: kind for kind, names in MESSAGE_TYPES.items() for name in names}

MAX_SCAN_BEAMS = 20_000
# Indoors, the nearest echo is never past the first figure, nor the farthest short of the second.
PLAUSIBLE_METRES = (10.0, 0.06)
NO_ECHO_METRES = 1e4
# Beams closer together than this many radians are a lidar's, and not one sonar each.
LIDAR_STEP = 0.1
# A lidar reports why a beam had no return as a range of a few millimetres.
ERROR_CODE_METRES = 0.02
# A range_max that may be a measurement must stay the same for this many scans to be a limit.
SCANS_TO_CONFIRM_LIMIT = 3
HALF_SONAR_CONE = math.radians(12.5)
# A sonar's full width in radians, where its messages do not give it.
DEFAULT_CONE = 0.35
_POINT_FIELD_TYPES = {7: "f4", 8: "f8"}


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


def _reach(shortest: float, longest: float) -> float:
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

    def beams(self, latest: Sequence[Any], ring: np.ndarray) -> list[Beams]:
        """The beams behind that ring, for each part that has a frame of its own."""


class ScanSource:
    """A LaserScan of any beam count and direction. A sector takes its nearest echo."""

    publishers = 1

    def __init__(self, settings: SensorSettings) -> None:
        self._beams = settings.beams
        self._scans = 0
        self._limit = 0.0
        self._limit_varies = False
        self._ever_measured = np.zeros(settings.beams, bool)
        self._marks_no_echo = False

    def identify(self, message: Any, topic: str) -> int | None:
        """Also finds out whether the driver sets range_max to each scan's farthest echo."""
        self._sectors(message)
        self._scans += 1
        limit = _reach(0.0, message.range_max)
        changed, self._limit = self._scans > 1 and limit != self._limit, limit
        if changed and not self._limit_varies:
            self._limit_varies = self._limit_looks_measured(message)
        if self._limit_varies or self._scans >= SCANS_TO_CONFIRM_LIMIT:
            return 0
        # Sonars commonly send their round maximum for no echo, so that is no cause to wait.
        is_sonars_limit = not _is_lidar(message) and limit % 0.5 == 0
        return 0 if is_sonars_limit or not self._limit_looks_measured(message) else None

    def values(self, message: Any) -> np.ndarray:
        return np.asarray(message.ranges, np.float32)

    def sweep(self, latest: Sequence[Any]) -> Sweep:
        scan = latest[0]
        members, starts, covered = self._sectors(scan)
        raw = self.values(scan)[members]
        ranges = self._metres(scan, raw)
        reach = 0.0 if self._limit_varies else _reach(scan.range_min, scan.range_max)
        if _is_lidar(scan):
            ring = self._fill_blanks(_nearest(ranges, raw, starts), covered)
            # A lidar is one sensor, so it is dead only as a whole.
            expected = covered & np.isnan(ring[covered]).all()
        else:
            ring, expected = _nearest(ranges, raw, starts), covered
        ring[~covered] = np.nan
        return Sweep(ring, reach, expected)

    def beams(self, latest: Sequence[Any], ring: np.ndarray) -> list[Beams]:
        scan = latest[0]
        ranges, step = self._metres(scan, self.values(scan)), scan.angle_increment
        angles = scan.angle_min + step * np.arange(len(ranges))
        if _is_lidar(scan):  # The ring has decided what blank and short beams mean.
            sector = ring[np.floor(angles * len(ring) / math.tau + 0.501).astype(int) % len(ring)]
            ranges = np.where(np.isinf(sector), sector, np.where(ranges > 0, ranges, np.nan))
        return [
            Beams(
                scan.header.frame_id, angles, ranges, max(abs(step), SECTOR_WIDTH), _is_lidar(scan)
            )
        ]

    def _metres(self, scan: Any, raw: np.ndarray) -> np.ndarray:
        # Where range_max varies, the range that equals it is an echo.
        longest = scan.range_max * 1.0001 if self._limit_varies else scan.range_max
        ranges = to_rep117(raw, scan.range_min, longest)
        if _is_lidar(scan):
            ranges[(raw > 0) & (raw < ERROR_CODE_METRES)] = np.nan
        return ranges

    def _limit_looks_measured(self, scan: Any) -> bool:
        """Whether range_max is one of the ranges, or no round number of decimetres."""
        is_round = abs(self._limit - round(self._limit, 1)) < 1e-5
        return not is_round or bool((self.values(scan) == np.float32(self._limit)).any())

    def _fill_blanks(self, ring: np.ndarray, covered: np.ndarray) -> np.ndarray:
        """A lidar's blank sector is no echo if its driver has no other way to say so.

        One that has always been blank stays NaN: a filter removes the robot's body there.
        """
        measured = ~np.isnan(ring) & covered
        self._ever_measured |= measured
        self._marks_no_echo |= bool((ring == np.inf).any())
        if measured.any() and not self._marks_no_echo:
            ring[self._ever_measured & ~measured] = np.inf
        return ring

    def _sectors(self, scan: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _sectors(len(scan.ranges), scan.angle_min, scan.angle_increment, self._beams)


def _is_lidar(scan: Any) -> bool:
    return abs(scan.angle_increment) < LIDAR_STEP


def _nearest(ranges: np.ndarray, raw: np.ndarray, starts: Any) -> np.ndarray:
    """The nearest range of each group of beams.

    A number under range_min may be an error code, so it counts only if most of its group is so.
    """
    short = (ranges == -np.inf) & (raw > 0)
    nearest = np.fmin.reduceat(np.where(short, np.float32("nan"), ranges), starts)
    nearest[np.add.reduceat(np.where(short, 1, -1), starts) > 0] = -np.inf
    return nearest


@lru_cache(maxsize=4)
def _sectors(
    count: int, first: float, step: float, beams: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scan's indices sector after sector, where each sector starts, and which are in view.

    A sector without a beam of its own takes the nearest.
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
    groups, covered = [], np.ones(beams, bool)
    for index in range(beams):
        members = np.flatnonzero(sector == index)
        if not members.size:
            distance = np.abs((position - index + beams / 2) % beams - beams / 2)
            covered[index] = distance.min() <= abs(step) / width / 2 + 1e-3
            members = np.array([distance.argmin()])
        groups.append(members)
    return np.concatenate(groups), np.cumsum([0] + [len(group) for group in groups[:-1]]), covered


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
        return (_nearest(to_rep117(raw, *limits), raw, [0])[0] if raw.size else math.nan, *limits)

    def sweep(self, latest: Sequence[Any]) -> Sweep:
        rows = [(math.nan, 0.0, 0.0) if m is None else self.values(m) for m in latest]
        reach = max(_reach(shortest, longest) for _, shortest, longest in rows)
        return Sweep(to_rep117(*np.array(rows, np.float32).T), reach, np.ones(len(rows), bool))

    def beams(self, latest: Sequence[Any], ring: np.ndarray) -> list[Beams]:
        beams = []
        for message, metres in zip(latest, ring, strict=True):
            if message is None:
                continue
            angle, cone = 0.0, getattr(message, "field_of_view", 0.0)
            if hasattr(message, "ranges"):
                span = np.nan_to_num(message.angle_increment * (len(message.ranges) - 1))
                angle, cone = np.nan_to_num(message.angle_min + span / 2), abs(span)
            cone = float(cone) if 0 < cone < math.pi else DEFAULT_CONE
            beams.append(
                Beams(message.header.frame_id, np.array([angle]), np.array([metres]), cone)
            )
        return beams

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

    def beams(self, latest: Sequence[Any], ring: np.ndarray) -> list[Beams]:
        return []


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

    def beams(self, latest: Sequence[Any], ring: np.ndarray) -> list[Beams]:
        points = self.values(latest[0])
        x, y = points[np.isfinite(points).all(axis=1)].T
        metres = to_rep117(np.hypot(x, y), 0.0, 0.0)
        return [Beams(latest[0].header.frame_id, np.arctan2(y, x), metres, DEFAULT_CONE, True)]


def cloud_points(cloud: Any) -> np.ndarray:
    """The x and y of each point, or a SensorError if the cloud is not a sonar ring's."""
    listed = hasattr(cloud, "points")
    rows, columns = (1, len(cloud.points)) if listed else (cloud.height, cloud.width)
    count = rows * columns
    if count > MAX_BEAMS or min(rows, columns) > 1:
        raise SensorError(
            f"A cloud of {columns}x{rows} points is a depth camera's or a lidar's, not a sonar "
            "ring's. To use it, make a LaserScan of it with pointcloud_to_laserscan."
        )
    if cloud.header.frame_id.rpartition("/")[2] in ("map", "odom"):
        raise SensorError(
            f"The cloud is in the frame {cloud.header.frame_id!r}. Publish it in the robot's frame."
        )
    if listed:
        return np.array([(point.x, point.y) for point in cloud.points]).reshape(-1, 2)
    if not count:
        return np.empty((0, 2))
    try:
        x, y = ({field.name: field for field in cloud.fields}[name] for name in "xy")
        order = ">" if cloud.is_bigendian else "<"
        layout: Any = {
            "names": ["x", "y"],
            "formats": [order + _POINT_FIELD_TYPES[field.datatype] for field in (x, y)],
            "offsets": [x.offset, y.offset],
            "itemsize": cloud.point_step,
        }
        points = np.frombuffer(cloud.data, np.dtype(layout), count)
    except (KeyError, ValueError, OverflowError) as error:
        raise SensorError(
            f"The cloud does not hold {count} points with floating-point x and y. Check its driver."
        ) from error
    return np.column_stack((points["x"], points["y"]))


def source_for(settings: SensorSettings) -> Source:
    sources: dict[str, Any] = {
        "scan": ScanSource,
        "range": RangeSource,
        "array": ArraySource,
        "cloud": CloudSource,
    }
    return sources[settings.sonar_type](settings)
