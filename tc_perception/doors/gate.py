"""The three-reading gate: readings to a confirmed state."""

import math
from collections import deque
from itertools import pairwise

from tc_perception.labels import NO_DOOR, UNKNOWN
from tc_perception.settings import GateSettings

READINGS_TO_CONFIRM = 3
_ROUNDING = 1e-4


class Gate:
    """Confirms a label on the third confident, agreeing reading in a row of the same door."""

    state: str
    door: str
    _label: str
    _now: float
    _expires: float

    def __init__(self, settings: GateSettings | None = None) -> None:
        self._settings = settings or GateSettings()
        self._run: deque[float] = deque(maxlen=READINGS_TO_CONFIRM)
        self.reset()

    @property
    def count(self) -> int:
        """Agreeing readings in a row, up to three."""
        return len(self._run)

    @property
    def confirmed(self) -> bool:
        """Whether the last reading confirmed the state, for the first time or again."""
        return self.count == READINGS_TO_CONFIRM

    def update(self, label: str, time: float, *, door: str = "", sweep_period: float = 0.0) -> bool:
        """Count a reading, whose label is `unknown` if doubtful. True means: send an alert."""
        self.tick(time)
        if door != self.door:
            self.restart()
            self.door, self.state = door, UNKNOWN
        if label != self._label:
            self.restart()
            self._label = label
        if label in (UNKNOWN, NO_DOOR):
            return False

        self._run.append(time)
        max_gap = max(self._settings.max_gap, 2 * sweep_period)
        # Recheck earlier gaps too, since the estimate of the sweep period improves with time.
        while any(b - a > max_gap + _ROUNDING for a, b in pairwise(self._run)):
            self._run.popleft()
        if not self.confirmed:
            return False
        self._expires = time + max(self._settings.hold, max_gap)
        changed, self.state = self.state != label, label
        return changed

    def tick(self, time: float) -> None:
        if time < self._now:
            self.reset()
        elif time > self._expires:
            self.state = UNKNOWN
        self._now = time

    def restart(self) -> None:
        """Start counting again. The state stands until it expires."""
        self._run.clear()

    def reset(self) -> None:
        self.restart()
        self.state = self._label = UNKNOWN
        self.door = ""
        self._now = self._expires = -math.inf
