"""A sonar ring or a lidar that is sent as one LaserScan."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from tc_perception.errors import SensorError
from tc_perception.sensing.mounts import SECTOR_WIDTH, Beams
from tc_perception.sensing.sonar import Sweep, nearest_ranges, reach_of, to_rep117
from tc_perception.settings import SensorSettings

MAX_SCAN_BEAMS = 20_000
# Beams closer together than this many radians are a lidar's, and not one sonar each.
LIDAR_STEP = 0.1
# A lidar reports why a beam had no return as a range of a few millimetres.
ERROR_CODE_METRES = 0.02
# A range_max that may be a measurement must stay the same for this many scans to be a limit.
SCANS_TO_CONFIRM_LIMIT = 3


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
        limit = reach_of(0.0, message.range_max)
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
        reach = 0.0 if self._limit_varies else reach_of(scan.range_min, scan.range_max)
        if _is_lidar(scan):
            ring = self._fill_blanks(nearest_ranges(ranges, raw, starts), covered)
            # A lidar is one sensor, so it is dead only as a whole.
            expected = covered & np.isnan(ring[covered]).all()
        else:
            ring, expected = nearest_ranges(ranges, raw, starts), covered
        ring[~covered] = np.nan
        return Sweep(ring, reach, expected)

    def beams(self, latest: Sequence[Any], ring: np.ndarray) -> Beams:
        scan = latest[0]
        ranges, step = self._metres(scan, self.values(scan)), scan.angle_increment
        angles = scan.angle_min + step * np.arange(len(ranges))
        if _is_lidar(scan):  # The ring has decided what blank and short beams mean.
            sector = ring[np.floor(angles * len(ring) / math.tau + 0.501).astype(int) % len(ring)]
            ranges = np.where(np.isinf(sector), sector, np.where(ranges > 0, ranges, np.nan))
        cone = max(abs(step), SECTOR_WIDTH)
        return Beams([scan.header.frame_id], angles, ranges, [cone], _is_lidar(scan))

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
