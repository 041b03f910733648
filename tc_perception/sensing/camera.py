"""The timing of a camera's frames: which are new, and which are repeated or late."""

from collections import Counter
from typing import Any

from tc_perception.fault import Fault
from tc_perception.settings import SensorSettings

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"
SILENT_AFTER = 1.5
# Frames that arrive within this share of their stamps' spacing are a backlog being sent.
BACKLOG_SPACING = 0.75


def stamp_of(message: Any) -> float:
    """The header's stamp in seconds."""
    stamp = message.header.stamp
    return stamp.sec + stamp.nanosec * 1e-9


def info_topic_of(image_topic: str) -> str:
    """Where image_transport puts a camera's CameraInfo."""
    namespace, slash, _ = image_topic.removesuffix("/compressed").rpartition("/")
    return f"{namespace}{slash}camera_info"


class Camera:
    """Drops frames that their stamps show to be old, without decoding them.

    Arrival time is the only clock. A stamp is compared with nothing but the one before it, so
    stamps that are zero, offset, stepped or in the wrong unit do no harm.
    """

    def __init__(self, settings: SensorSettings) -> None:
        self._settings = settings
        self.received = 0
        self.dropped: Counter[str] = Counter()
        self.reset()

    def reset(self) -> None:
        self.heard: float | None = None
        self.interval = 0.0
        self._stamp = self._stamp_since = self._lateness = 0.0
        self._stamps_advance = False
        self._data = memoryview(b"")

    def accept(self, message: Any, time: float) -> bool:
        """Note a frame's arrival. False means that it is dropped."""
        stamp, data = stamp_of(message), memoryview(message.data)
        waited = 0.0 if self.heard is None else time - self.heard
        self._lateness = self._lateness_after(waited, stamp - self._stamp)
        repeated = bool(stamp) and stamp == self._stamp
        if not repeated:
            self._stamps_advance = self.heard is not None
            self._stamp, self._stamp_since = stamp, time
        previous, self._data = self._data, data
        self.received += 1
        self.heard, self.interval = time, waited

        # Coarse stamps, such as whole seconds, repeat for a while on frames that are new.
        if repeated and (not self._stamps_advance or self._stamp_stuck() or data == previous):
            self.dropped["repeated"] += 1
            return False
        if self._lateness > self._settings.max_lateness:
            self.dropped["late"] += 1
            return False
        return True

    def fault(self, time: float, started: float) -> Fault | None:
        silence = time - (started if self.heard is None else self.heard)
        if silence > SILENT_AFTER:
            message = f"The camera is silent: no frame for {silence:.0f} s."
            return Fault("camera", "silent", message)
        if self._stamp_stuck():
            message = "The camera is frozen: every frame has the same stamp. Restart its driver."
            return Fault("camera", "frozen", message)
        return None

    def _stamp_stuck(self) -> bool:
        return self.heard is not None and self.heard - self._stamp_since > SILENT_AFTER

    def _lateness_after(self, waited: float, stamp_step: float) -> float:
        """Lateness starts with a pause that the stamps lack, and falls as the backlog is sent."""
        if stamp_step <= 0:
            return 0.0
        if waited < BACKLOG_SPACING * stamp_step:
            return max(self._lateness - (stamp_step - waited), 0.0)
        return waited - max(stamp_step, self.interval)
