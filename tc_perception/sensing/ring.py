"""The timing of a sonar ring: which sensors have reported or are dead, and when a sweep is whole.

All times are times of arrival. A stamp is used only to recognise a message that is sent again.
"""

import math
from collections import deque
from collections.abc import Callable
from statistics import median_low
from typing import Any

import numpy as np

from tc_perception.errors import SensorError
from tc_perception.fault import Fault
from tc_perception.layout import MAX_DEAD_SHARE
from tc_perception.sensing.camera import SILENT_AFTER, stamp_of
from tc_perception.sensing.mounts import SECTOR_CENTRES, Beams, GetMount, in_base_frame, to_sectors
from tc_perception.sensing.sonar import DEFAULT_CONE, ArraySource, CloudSource, RangeSource, Source
from tc_perception.sensing.sonar_scan import ScanSource
from tc_perception.settings import SensorSettings

SOURCES: dict[str, Callable[[SensorSettings], Source]] = {
    "scan": ScanSource,
    "range": RangeSource,
    "array": ArraySource,
    "cloud": CloudSource,
}
SLOWEST_SWEEP = 2.0
DEAD_AFTER_SWEEPS = 2.5
DEAD_AFTER_SECONDS = 0.5


class _Publisher:
    """The latest message of one sensor, or of the whole ring where one message holds it."""

    __slots__ = ("arrival", "intervals", "message", "stamp")

    def __init__(self) -> None:
        self.message: Any = None
        self.arrival: float | None = None
        self.stamp = 0.0
        self.intervals: deque[float] = deque(maxlen=5)

    def period(self) -> float:
        return min(median_low(self.intervals), SLOWEST_SWEEP) if self.intervals else 0.0


class Ring:
    """Keeps each publisher's latest message. Nothing is converted until a sweep is taken.

    `heard` is when the last usable message arrived, `period` the seconds that a sweep takes, and
    `reach` the sensors' maximum range in metres, or 0 where it is not known. After a sweep by
    the mounts, `cone` is a beam's full width and `sector_angles` the direction of each sector's
    beam in the base frame, both in radians.
    """

    def __init__(self, settings: SensorSettings) -> None:
        self._source = SOURCES[settings.sonar_type](settings)
        self._has_stamps = settings.sonar_type != "array"
        self._kind = settings.sonar_type
        self.cone, self.sector_angles = DEFAULT_CONE, SECTOR_CENTRES
        self.received = 0
        self.rejected = 0
        self.reset()

    def reset(self) -> None:
        self._publishers = [_Publisher() for _ in range(self._source.publishers)]
        self._awaited = set(range(len(self._publishers)))
        self._first_arrival = 0.0
        self._error = ("", -np.inf)
        self._dead = np.empty(0, int)
        self._unmounted: list[str] = []
        self.too_many_dead = False
        self.heard: float | None = None
        self.period = self.reach = 0.0

    def receive(self, message: Any, time: float, topic: str) -> None:
        self.received += 1
        try:
            index = self._source.identify(message, topic)
            if index is not None:
                self._keep(index, message, time)
        except SensorError as error:
            self.rejected += 1
            self._error = str(error), time

    @property
    def complete(self) -> bool:
        """Whether every publisher has reported since the last sweep was taken."""
        return not self._awaited

    def awaits(self, publisher: int) -> bool:
        """Whether that publisher has yet to report since the last sweep was taken."""
        return publisher in self._awaited

    def has_sweep(self, time: float) -> bool:
        """Whether every live publisher has reported since the last sweep was taken."""
        if len(self._awaited) == len(self._publishers) or self.heard is None:
            return False
        if time - self.heard > max(DEAD_AFTER_SECONDS, self.period or SLOWEST_SWEEP / 2):
            return False
        return not any(self._is_live(self._publishers[index], time) for index in self._awaited)

    def take_sweep(self, time: float, get_mount: GetMount | None = None) -> np.ndarray:
        """The ring in metres, with NaN for dead sensors. With `get_mount`, as 24 sectors."""
        live = {p for p in self._publishers if p.arrival == self.heard or self._is_live(p, time)}
        self.period = max(publisher.period() for publisher in live)
        latest = [p.message if p in live else None for p in self._publishers]
        ranges, self.reach, expected = self._source.sweep(latest)
        self._dead = np.flatnonzero(np.isnan(ranges) & expected)
        self.too_many_dead = self._dead.size > MAX_DEAD_SHARE * int(expected.sum())
        self._awaited = set(range(len(self._publishers)))
        self._unmounted = []
        return self._by_mounts(latest, ranges, get_mount) if get_mount else ranges

    def works(self, time: float) -> bool:
        """Whether it has been heard, and has no serious fault."""
        if self.heard is None:
            return False
        fault = self.fault(time, self.heard)
        return not (fault and fault.serious)

    def fault(self, time: float, started: float) -> Fault | None:
        silence = time - (started if self.heard is None else self.heard)
        silent = silence > max(SILENT_AFTER, min(2 * self.period, 2.5))
        error, error_time = self._error
        if time - error_time < SILENT_AFTER:
            return Fault("sonar", "unreadable", error, serious=silent or self.heard is None)
        if silent:
            return Fault("sonar", "silent", f"The sonar is silent: no sweep for {silence:.0f} s.")
        if self._unmounted and not self.too_many_dead:
            text = (
                f"TF has no mount for the sonars {', '.join(self._unmounted)}, which are left out."
            )
            return Fault("sonar", "missing link", text, serious=False)
        if not self._dead.size:
            return None
        text = f"Sonar beams {', '.join(map(str, self._dead))} are dead or faulty"
        if self.too_many_dead:
            return Fault("sonar", "many dead", f"{text}: too many. Check the ring's wiring.")
        return Fault("sonar", "dead", f"{text}, and are left out.", serious=False)

    def _by_mounts(self, latest: list[Any], ring: np.ndarray, get_mount: GetMount) -> np.ndarray:
        beams = self._source.beams(latest, ring)
        self.cone = median_low(beams.cones or [DEFAULT_CONE])
        mounts = {frame: get_mount(frame) for frame in beams.frames}
        unmounted = [repr(frame) for frame, mount in mounts.items() if mount is None]
        # Sensors that share a frame id cannot be told apart by it.
        if len(unmounted) < len(mounts) == len(beams.frames):
            beams, self._unmounted = in_base_frame(beams, list(mounts.values())), unmounted
        elif self._kind not in ("scan", "cloud") or len(ring) == len(SECTOR_CENTRES):
            width = math.tau / len(ring)
            beams = Beams([""], np.arange(len(ring)) * width, ring, [width])
        sectors, self.sector_angles = to_sectors(beams)
        # A cloud has no point where there is no echo.
        return np.where(np.isnan(sectors), np.inf, sectors) if self._kind == "cloud" else sectors

    def _keep(self, index: int, message: Any, time: float) -> None:
        publisher = self._publishers[index]
        stamp = stamp_of(message) if self._has_stamps else 0.0
        if stamp and stamp == publisher.stamp:
            old, new = map(self._source.values, (publisher.message, message))
            if np.array_equal(old, new, equal_nan=True):
                raise SensorError("The sonar repeats its stamp and its ranges. Restart its driver.")
            self._has_stamps = False  # They are constant or coarse, so they identify no message.
        # Messages that are taken from a queue together say nothing of the sensor's rate.
        if publisher.arrival is not None and time > publisher.arrival:
            publisher.intervals.append(time - publisher.arrival)
        if self.heard is None:
            self._first_arrival = time
        publisher.message, publisher.stamp = message, stamp
        publisher.arrival = self.heard = time
        self._awaited.discard(index)

    def _is_live(self, publisher: _Publisher, time: float) -> bool:
        age = time - (self._first_arrival if publisher.arrival is None else publisher.arrival)
        if age <= DEAD_AFTER_SECONDS:
            return True
        period = publisher.period() or max(other.period() for other in self._publishers)
        return age <= DEAD_AFTER_SWEEPS * (period or SLOWEST_SWEEP)
