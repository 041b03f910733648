"""When to look for the camera's next frame. All times are the steady clock's."""

import math
from collections import deque
from statistics import median_low

from tc_perception.sensing.pairing import SLACK

# Seconds after a frame is expected at which to look for it.
ALLOWANCE = 0.004
SHORTEST_RETRY, LONGEST_RETRY = 0.005, 0.02
SWEEP_RETRY = 0.008
INTERVALS_KEPT = 5


def retry_after(waited: float) -> float:
    """Seconds until the next look for a message that has been awaited for this long."""
    return min(max(waited / 2, SHORTEST_RETRY), LONGEST_RETRY)


class FrameTimer:
    """`due` is just after the arrival of the next frame that can give a reading.

    The frames before it are never taken from DDS, which would cost more than the reading.
    `interval` is the camera's, or 0 until that is known, and then every frame is taken.
    """

    def __init__(self, period: float) -> None:
        self._period = period
        self._intervals: deque[float] = deque(maxlen=INTERVALS_KEPT)
        self.arrival = self._empty = self._expected = self.taken = self.due = -math.inf
        self.interval = 0.0
        self._postponed = False

    @property
    def fast(self) -> bool:
        """Whether the camera has frames to spare, so that a reading can wait for a later one."""
        return 0 < self.interval < self._period / 2

    def took(self, now: float, age: float, sent: int, every_frame: bool) -> None:
        """`sent` counts the frames since the last one taken, or is 0 if DDS does not say."""
        # The age is by the wall clock, which may step or be another computer's.
        arrival = now - min(max(age, 0.0), now - self._empty, self._period)
        elapsed = arrival - self.arrival
        if not sent and self.interval and self._empty == self.taken:
            sent = round(elapsed / self.interval)
        self._intervals.append(min(elapsed / max(sent, 1), self._period))
        self.arrival, self.taken, self._empty = arrival, now, now
        known = len(self._intervals) == INTERVALS_KEPT and not every_frame
        self.interval = interval = median_low(self._intervals) if known else 0.0
        if interval > 0:
            due = arrival + math.ceil(self._period / interval - SLACK) * interval + ALLOWANCE
            earliest = now + self._period - SLACK * min(interval, self._period / 2)
            self.due = max(due + interval if self.fast and due < earliest else due, earliest)
        else:
            self.due = now + SHORTEST_RETRY
        self._expected, self._postponed = self.due, False

    def missed(self, now: float) -> None:
        """There was no frame to take."""
        self.due, self._empty = now + retry_after(now - self._expected), now
        if now - self._expected > self._period:
            self._intervals.clear()
            self.interval = 0.0

    def postpone(self, now: float) -> None:
        """A fast camera's frame has no sweep yet. Wait for it once, and then for the next frame.

        A ring that is as fast as the readings often lacks only a sonar that is about to report.
        """
        if self._postponed:
            self._expected = max(self._expected + self.interval, now + SHORTEST_RETRY)
        self.due = self._expected if self._postponed else now + SWEEP_RETRY
        self._postponed = True
