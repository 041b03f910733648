"""Frames and sweeps to paced observations. Both nodes, import and replay use this."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tc_perception.errors import SensorError
from tc_perception.fault import Fault
from tc_perception.sensing.camera import SILENT_AFTER, Camera
from tc_perception.sensing.encoders import get_encoder
from tc_perception.sensing.frozen import FROZEN, FreezeDetector
from tc_perception.sensing.images import read_frame
from tc_perception.sensing.mounts import SECTORS, GetMount
from tc_perception.sensing.ring import Ring
from tc_perception.settings import SensorSettings

CROP_SOURCE_SIDE = 240

# A frame is due a little early, by this share of its own interval, so that a jittery camera at
# the reading rate keeps that rate, and a fast camera gives the frame nearest the due time.
SLACK = 0.45
STALLED_AFTER = 2.5


@dataclass(frozen=True, eq=False)
class Observation:
    """A new image message, with a new sweep in metres where sonar is in use."""

    frame: Any
    ranges: np.ndarray | None
    time: float

    @cached_property
    def grid(self) -> np.ndarray:
        """The frame's 300 grid values. Raises SensorError if it cannot be decoded."""
        return get_encoder("grid").from_message(self.frame)

    @cached_property
    def picture(self) -> np.ndarray:
        """The frame as RGB, at a size that is enough to crop a doorway from."""
        return read_frame(self.frame).reduced_rgb(CROP_SOURCE_SIDE)


class Sensors:
    """Pairs each due frame with a sweep in which every live sonar has reported anew.

    `on_rewind` is called when the node's or the bag's clock goes backwards. `get_pose` gives
    the robot's pose, if known, which helps to tell a frozen camera from a still scene.
    With `use_mounts`, ranges are 24 sectors round the robot's base, placed by `get_mount`.
    With `sonar_optional` in place of `use_sonar`, the ring is used only while it works.
    """

    latest: Observation | None
    _started: float | None
    _waiting: tuple[Any, float] | None
    _paced: float

    def __init__(
        self,
        settings: SensorSettings,
        on_rewind: Callable[[], None] = lambda: None,
        get_pose: Callable[[], Sequence[float] | None] = lambda: None,
    ) -> None:
        self.settings = settings
        self.camera = Camera(settings)
        self.freeze = FreezeDetector(settings.frozen_after)
        self.ring = None if settings.sonar_type == "none" else Ring(settings)
        self.use_sonar = True
        self.sonar_optional = self.use_mounts = False
        self.get_mount: GetMount = lambda frame: None
        self.observations = 0
        self._on_rewind, self._get_pose = on_rewind, get_pose
        self._now = -math.inf
        self._faults_when_paused: list[Fault] | None = None
        self._restart(None)

    @property
    def ring_in_use(self) -> Ring | None:
        ring = self.ring
        if self.use_sonar or (self.sonar_optional and ring and ring.works(self._now)):
            return ring
        return None

    @property
    def beams(self) -> int:
        """The length of an observation's ranges, or 0 without a ring."""
        return self.beams_with(self.use_mounts)

    def beams_with(self, use_mounts: bool) -> int:
        if self.ring is None:
            return 0
        return SECTORS if use_mounts else self.settings.beams

    @property
    def sweep_period(self) -> float:
        return ring.period if (ring := self.ring_in_use) else 0.0

    @property
    def reach(self) -> float:
        return self.ring.reach if self.ring else 0.0

    def tick(self, time: float) -> None:
        """Set the clock, before any message of that time."""
        if time < self._now:
            self._restart(time)
            self._on_rewind()
        elif self._started is None:
            self._started = time
        self._now = time

    def pause(self, paused: bool, time: float) -> None:
        """While paused, no messages are expected and the faults stay as they were."""
        if paused:
            self._faults_when_paused = self.faults(time)
        elif self._faults_when_paused is not None:
            self._faults_when_paused = None
            self._restart(time)

    def has_sweep(self, time: float) -> bool:
        """Whether a frame that came now would need no more from the sonar."""
        ring = self.ring_in_use
        return ring is None or ring.has_sweep(time)

    def awaits_sweep(self, time: float) -> bool:
        """Whether a frame would give an observation if its sweep came now."""
        return self._waiting is not None and time - self._waiting[1] <= self.settings.reading_period

    def on_image(self, message: Any, time: float) -> Observation | None:
        if not self.camera.accept(message, time):
            return None
        self.freeze.note_frame(message, time)
        due = time - self._paced >= self.settings.reading_period - SLACK * self.camera.interval
        self._waiting = (message, time) if due else None
        return self._pair(time)

    def on_sonar(self, message: Any, time: float, topic: str = "") -> Observation | None:
        if self.ring is None:
            return None
        self.ring.receive(message, time, topic)
        if not self.ring_in_use:
            # Measure its reach anyway, to tell whether a new model that needs it would fit.
            if self.ring.complete:
                self.ring.take_sweep(time)
            return None
        # A fast camera has a fresher frame on its way. A slow one's would otherwise be lost.
        if self.ring.complete and self.awaits_sweep(time):
            fast = 0 < self.camera.interval < self.settings.reading_period / 2
            return None if fast else self._pair(time)
        return None

    def report_unreadable(self, error: SensorError, time: float) -> None:
        """Report that an observation's frame could not be decoded."""
        self.camera.dropped["unreadable"] += 1
        self._unreadable = str(error), time

    def uptime(self, time: float) -> float:
        return 0.0 if self._started is None else time - self._started

    def faults(self, time: float) -> list[Fault]:
        if self._faults_when_paused is not None:
            return list(self._faults_when_paused)
        started = time - self.uptime(time)
        ring = self.ring_in_use
        error, error_time = self._unreadable
        camera = self.camera.fault(time, started) or (FROZEN if self.freeze.frozen else None)
        if camera is None and time - error_time < max(SILENT_AFTER, 2 * self.sweep_period):
            camera = Fault("camera", "unreadable", error)
        faults = [f for f in (camera, ring.fault(time, started) if ring else None) if f]
        stalled = time - (started if self.latest is None else self.latest.time)
        if stalled > max(STALLED_AFTER, 3 * self.sweep_period) and not faults:
            message = (
                f"Frames arrive, but none has given a reading for {stalled:.0f} s. "
                "Check that the camera and the sonar send at steady rates."
            )
            faults.append(Fault("camera", "stalled", message, serious=False))
        return faults

    def _pair(self, time: float) -> Observation | None:
        if self._waiting is None or not self.has_sweep(time):
            return None
        ring = self.ring_in_use
        (frame, self._paced), self._waiting = self._waiting, None
        get_mount = self.get_mount if self.use_mounts else None
        ranges = ring.take_sweep(time, get_mount) if ring else None
        if self.freeze.is_old(frame, self._paced, ranges, self._get_pose()):
            self.camera.dropped["frozen"] += 1
            return None
        self.observations += 1
        self.latest = Observation(frame, ranges, time)
        return self.latest

    def _restart(self, time: float | None) -> None:
        self.camera.reset()
        self.freeze.reset()
        if self.ring:
            self.ring.reset()
        self.latest = None
        self._started = time
        self._waiting = None
        self._paced = -math.inf
        self._unreadable = ("", -math.inf)
