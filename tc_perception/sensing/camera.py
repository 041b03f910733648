"""The timing of a camera's frames: which are new, which are late, and whether it has frozen."""

from collections import Counter
from enum import Enum, auto
from typing import Any

from tc_perception.fault import Fault
from tc_perception.settings import SensorSettings

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
SILENT_AFTER = 1.5
# Frames that stay late for this long have a new delay: a paused bag, or a clock that was set.
NEW_DELAY_AFTER = 1.0


def stamp_of(message: Any) -> float:
    """The header's stamp in seconds."""
    stamp = message.header.stamp
    return stamp.sec + stamp.nanosec * 1e-9


class Arrival(Enum):
    NEW = auto()
    DROPPED = auto()
    REWOUND = auto()  # New, and the first of a fresh start, as when a bag loops.


class Camera:
    """Judges frames by their stamps and arrival times, without decoding them.

    `clock` is the newest frame's time. It moves by the stamps' differences where they advance,
    and by arrival time otherwise, so stamps that are hours off or zero do no harm.
    """

    def __init__(self, settings: SensorSettings) -> None:
        self._settings = settings
        self.received = 0
        self.dropped: Counter[str] = Counter()
        self.clock = 0.0
        self.interval = 0.0
        self.reset()

    def reset(self) -> None:
        self.heard: float | None = None
        self._accepted: float | None = None
        self._stamp = self._first_stamp = self._stray_stamp = 0.0
        self._late_since: float | None = None
        self._dropped_for = ""
        self._content: memoryview | None = None
        self._content_since = 0.0
        self.frozen = False

    def receive(self, message: Any, time: float) -> Arrival:
        self.received += 1
        self.heard = time
        stamp = stamp_of(message)
        arrival = Arrival.NEW
        step = 0.0 if self._accepted is None else time - self._accepted
        if stamp and self._stamp:
            if stamp == self._stamp:
                return self._drop("repeated")
            if stamp < self._stamp:
                if not self._has_rewound(stamp):
                    return self._drop("late")
                arrival, self._first_stamp = Arrival.REWOUND, stamp
            elif self._is_late(step - (stamp - self._stamp), time):
                return self._drop("late")
            else:
                step = stamp - self._stamp
        self.clock += step
        self.interval = step
        self._accepted, self._stamp, self._first_stamp = time, stamp, self._first_stamp or stamp
        self._stray_stamp, self._late_since = 0.0, None
        return arrival

    def is_frozen(self, message: Any, time: float) -> bool:
        """Whether the picture has stood still to the last bit, which sensor noise never allows."""
        if not self._settings.frozen_after:
            return False
        content = memoryview(message.data)
        if content != self._content:
            self._content, self._content_since = content, time
        self.frozen = time - self._content_since > self._settings.frozen_after
        self.dropped["frozen"] += self.frozen
        return self.frozen

    def fault(self, time: float, started: float) -> Fault | None:
        silence = time - (started if self.heard is None else self.heard)
        if silence > SILENT_AFTER:
            message = f"The camera is silent: no frame for {silence:.0f} s."
            return Fault("camera", "silent", message)
        stuck = self._accepted is not None and time - self._accepted > SILENT_AFTER
        if stuck and self._dropped_for == "repeated":
            message = "The camera is frozen: every frame has the same stamp. Restart its driver."
            return Fault("camera", "frozen", message)
        if self.frozen:
            message = (
                "The camera is frozen: its frames are identical. Restart its driver, or, in a "
                "simulator without noise, set frozen_after to 0."
            )
            return Fault("camera", "frozen", message)
        return None

    def _drop(self, reason: str) -> Arrival:
        self.dropped[reason] += 1
        self._dropped_for = reason
        return Arrival.DROPPED

    def _has_rewound(self, stamp: float) -> bool:
        """An older stamp is a stray, unless it is back at the start or follows another."""
        stray, self._stray_stamp = self._stray_stamp, stamp
        return stamp <= self._first_stamp or 0 < stray < stamp

    def _is_late(self, extra_delay: float, time: float) -> bool:
        if extra_delay <= self._settings.max_lateness:
            return False
        if self._late_since is None:
            self._late_since = time
        return time - self._late_since < NEW_DELAY_AFTER
