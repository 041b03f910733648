"""The timing of a sonar ring: who has reported, who is dead, and when a sweep is whole."""

from collections import deque
from statistics import median_low
from typing import Any

import numpy as np

from tc_perception.errors import SensorError
from tc_perception.fault import Fault
from tc_perception.layout import MAX_DEAD_SHARE
from tc_perception.sensing.camera import stamp_of
from tc_perception.sensing.sonar import source_for
from tc_perception.settings import SensorSettings

SLOWEST_SWEEP = 2.0
DEAD_AFTER_SWEEPS = 2.5
DEAD_AFTER_SECONDS = 0.5
SILENT_AFTER = 1.5


class _Sender:
    __slots__ = ("heard", "intervals", "message", "stamp")

    def __init__(self) -> None:
        self.message: Any = None
        self.heard: float | None = None
        self.stamp = 0.0
        self.intervals: deque[float] = deque(maxlen=5)

    def period(self, otherwise: float) -> float:
        return min(median_low(self.intervals), SLOWEST_SWEEP) if self.intervals else otherwise


class Ring:
    """Keeps each sender's latest message. Nothing is converted until a sweep is taken."""

    def __init__(self, settings: SensorSettings) -> None:
        self._source = source_for(settings)
        self._stamped = settings.sonar_type != "array"
        self.received = 0
        self.rejected = 0
        self.reset()

    def reset(self) -> None:
        self._senders = [_Sender() for _ in range(self._source.senders)]
        self._awaited = set(range(len(self._senders)))
        self._first_heard = 0.0
        self._error = ("", -np.inf)
        self._dead = np.empty(0, int)
        self.too_many_dead = False
        self.heard: float | None = None
        self.period = self.reach = 0.0

    def receive(self, message: Any, time: float, topic: str) -> None:
        self.received += 1
        try:
            index = self._source.sender(message, topic)
        except SensorError as error:
            return self._reject(str(error), time)
        if index is None:
            return None
        sender = self._senders[index]
        stamp = stamp_of(message) if self._stamped else 0.0
        if stamp and stamp == sender.stamp:
            return self._reject("The sonar repeats its stamp. Restart its driver.", time)
        if sender.heard is not None:
            sender.intervals.append(time - sender.heard)
        if self.heard is None:
            self._first_heard = time
        sender.message, sender.heard, sender.stamp, self.heard = message, time, stamp, time
        self._awaited.discard(index)
        return None

    @property
    def complete(self) -> bool:
        """Whether every sender has reported since the last sweep was taken."""
        return not self._awaited

    def has_sweep(self, time: float) -> bool:
        """Whether every live sender has reported since the last sweep was taken."""
        if len(self._awaited) == len(self._senders) or self.heard is None:
            return False
        if time - self.heard > max(DEAD_AFTER_SECONDS, self.period or SLOWEST_SWEEP / 2):
            return False
        return not any(self._is_live(self._senders[index], time) for index in self._awaited)

    def take_sweep(self, time: float) -> np.ndarray:
        """The ring in metres, with NaN for the dead."""
        live = [sender for sender in self._senders if self._is_live(sender, time)]
        self.period = max((sender.period(0.0) for sender in live), default=0.0)
        newest = max(self._senders, key=lambda s: -np.inf if s.heard is None else s.heard)
        latest = [s.message if s is newest or s in live else None for s in self._senders]
        ranges = self._source.ranges(latest)
        self.reach = max(self._source.reach(m) for m in latest if m is not None)
        covered = self._source.covered(newest.message)
        self._dead = np.flatnonzero(np.isnan(ranges) & covered)
        self.too_many_dead = self._dead.size > MAX_DEAD_SHARE * int(covered.sum())
        self._awaited = set(range(len(self._senders)))
        return ranges

    def fault(self, time: float, started: float) -> Fault | None:
        silence = time - (started if self.heard is None else self.heard)
        silent = silence > max(SILENT_AFTER, min(2 * self.period, 2.5))
        error, error_time = self._error
        if time - error_time < SILENT_AFTER:
            return Fault("sonar", "unreadable", error, serious=silent or self.heard is None)
        if silent:
            return Fault("sonar", "silent", f"The sonar is silent: no sweep for {silence:.0f} s.")
        return self._dead_beams()

    def _dead_beams(self) -> Fault | None:
        if not self._dead.size:
            return None
        text = f"Sonar beams {', '.join(map(str, self._dead))} are dead or faulty"
        if self.too_many_dead:
            return Fault("sonar", "many dead", f"{text}: too many. Check the ring's wiring.")
        return Fault("sonar", "dead", f"{text}, and are left out.", serious=False)

    def _reject(self, why: str, time: float) -> None:
        self.rejected += 1
        self._error = why, time

    def _is_live(self, sender: _Sender, time: float) -> bool:
        age = time - (self._first_heard if sender.heard is None else sender.heard)
        if age <= DEAD_AFTER_SECONDS:
            return True
        fellows = max(other.period(0.0) for other in self._senders) if not sender.intervals else 0
        return age <= DEAD_AFTER_SWEEPS * sender.period(fellows or SLOWEST_SWEEP)
