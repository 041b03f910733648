"""Finds a camera whose driver sends old pictures again, under any stamps."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from tc_perception.fault import Fault

# The longest cycle of old buffers that is recognised, and the bytes compared to recognise one.
MAX_BUFFERS = 8
SAMPLE_BYTES = 250
# Metres or radians that count as a move.
MIN_MOVE = 0.005
# Seconds by which the camera may be ahead of the other sensors, or behind them.
MAX_SKEW = 0.3

FROZEN = Fault(
    "camera",
    "frozen",
    "The camera is frozen: its frames are identical. Restart its driver, or, in a simulator "
    "without noise, set frozen_after to 0.",
)


class FreezeDetector:
    """A real sensor's noise changes every frame, so one that repeats for long is frozen.

    A simulator without noise repeats too. It is told apart by its picture stopping together with
    the sweeps and the pose, and is trusted until one of those changes without the picture.
    `picture_since` is when the current picture, or cycle of pictures, first arrived.
    Once an earlier picture has come back, the next `frames_to_check` frames must all be noted, as
    every third frame of a long cycle can make a short one.
    """

    def __init__(self, frozen_after: float) -> None:
        self._frozen_after = frozen_after
        self.reset()

    def reset(self) -> None:
        self.frozen = self._noiseless = False
        self.picture_since = self._checked = self._moved = self._changed = -math.inf
        # Once another sensor has shown a change, the time by which the picture must show it.
        self._picture_due = math.inf
        self._samples: deque[tuple[bytes, float]] = deque(maxlen=MAX_BUFFERS)
        self._data = memoryview(b"")
        self._sweep = b""
        self.frames_to_check = 0
        self._pose: Sequence[float] | None = None

    def note_frame(self, message: Any, time: float) -> None:
        """Note when each frame was first seen. Readings skip frames, and would miss a cycle."""
        data = memoryview(message.data)
        sample = bytes(data[:: len(data) // SAMPLE_BYTES | 1])
        # A cycle changes from frame to frame, unlike photos that are each shown for a while.
        cycling = len({earlier for earlier, _ in list(self._samples)[-3:]}) > 1
        first_seen = dict(self._samples).get(sample, time) if cycling else time
        if first_seen < time and self._frozen_after and sample != self._samples[-1][0]:
            self.frames_to_check = 2 * MAX_BUFFERS
        elif self.frames_to_check:
            self.frames_to_check -= 1
        self._samples.append((sample, first_seen))

    def is_old(
        self, message: Any, arrived: float, ranges: np.ndarray | None, pose: Sequence[float] | None
    ) -> bool:
        """Whether the frame that was noted last must not be used."""
        if not self._frozen_after:
            self.picture_since = arrived
            return False
        self._note_other_sensors(ranges, pose, arrived)
        data = memoryview(message.data)
        identical, self._data = data == self._data, data
        first_seen = self._samples[-1][1]
        previous, self._checked = self._checked, arrived
        if not identical and first_seen > previous:
            self.picture_since, self.frozen = first_seen, False
            self._picture_due = math.inf
            return False

        since = self.picture_since = min(self.picture_since, first_seen)
        if self._changed > since + MAX_SKEW:
            self._picture_due = min(self._picture_due, self._changed + MAX_SKEW)
        elif self._changed >= since - MAX_SKEW and arrived > since + 2 * MAX_SKEW:
            self._noiseless = True
        if not identical or arrived > self._picture_due:
            self._noiseless = False
        self.frozen = arrived - since > self._frozen_after and not self._noiseless
        return self.frozen or self._moved > since + 2 * MAX_SKEW

    def _note_other_sensors(
        self, ranges: np.ndarray | None, pose: Sequence[float] | None, time: float
    ) -> None:
        sweep = b"" if ranges is None else ranges.tobytes()
        if sweep != self._sweep:
            self._sweep, self._changed = sweep, time
        self._pose = self._pose or pose
        if pose and self._pose and math.dist(pose, self._pose) > MIN_MOVE:
            self._pose = pose
            self._moved = self._changed = time
