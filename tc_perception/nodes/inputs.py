"""The inputs that both nodes share. Messages are taken when a reading needs them."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, cast

from rclpy.node import Node

from tc_perception.doors.camera_model import is_rectified
from tc_perception.fault import Fault
from tc_perception.nodes.executor import PollingExecutor
from tc_perception.nodes.flow_clock import FlowClock
from tc_perception.nodes.frame_timer import FrameTimer, retry_after
from tc_perception.nodes.navigation_inputs import NavigationInputs
from tc_perception.nodes.subscriptions import AdaptiveSubscription
from tc_perception.pipeline.flow import Flow, Result
from tc_perception.sensing.camera import IMAGE_TYPES
from tc_perception.sensing.sonar import MESSAGE_TYPES, RANGE, SCAN
from tc_perception.settings import LinkSettings

TICK, PAUSED_TICK, CHECK = 0.1, 0.2, 0.5
# A tick may be early or late by these seconds, to share a wake-up with a reading.
TICK_SLACK = 0.04
# A frame is taken this often even without a sweep, to tell that the camera works.
LONGEST_SKIP = 0.3


class Inputs(Generic[Result]):
    """Calls `on_result` with what the flow makes of an observation, and `on_tick` about ten times
    a second, with True every half second. Ticks come from the steady clock, since ROS time stalls
    without /clock. `latencies` are from a frame's arrival until `on_result` has returned.
    """

    def __init__(
        self,
        node: Node,
        flow: Flow[Result],
        qos: LinkSettings,
        on_result: Callable[[Result], None],
        on_tick: Callable[[bool], None],
    ) -> None:
        self._node, self._flow, self._on_result, self._on_tick = node, flow, on_result, on_tick
        self._clock = FlowClock(node)
        self.now = self._clock.now
        self.latencies: deque[float] = deque(maxlen=100)
        self._frames = FrameTimer(flow.sensors.settings.reading_period)
        self._ticked = self._checked = time.monotonic()
        self._camera = AdaptiveSubscription(node, "image", IMAGE_TYPES, qos=qos.image_qos)
        self._sonars = self._subscribe_to_sonar()
        self.navigation: NavigationInputs | None = None
        if flow.locator:
            flow.locator.rectified = is_rectified(self._camera.name)
            self.navigation = NavigationInputs(node, flow, self._camera.name)
        cast(PollingExecutor, node.executor).poll = self._poll

    @property
    def epoch(self) -> float:
        """What to add to the flow's time to get ROS time."""
        return self._node.get_clock().now().nanoseconds / 1e9 - self.now()

    @property
    def paused(self) -> bool:
        return self._camera.paused

    def pause(self, paused: bool) -> None:
        """Unsubscribe from the sensors, whose messages cost DDS even if none is taken.

        They stay subscribed until they have given an observation, and while one has a fault.
        """
        if paused == self.paused or (paused and not self._sensors_work()):
            return
        self._flow.sensors.pause(paused, self.now())
        info = [self.navigation.subscriptions["camera_info"]] if self.navigation else []
        for subscription in (self._camera, *self._sonars, *info):
            subscription.pause(paused)

    def close(self) -> None:
        cast(PollingExecutor, self._node.executor).poll = None
        self._flow.sensors.pause(False, self.now())
        self._clock.close()
        if self.navigation:
            self.navigation.close()
        for subscription in (self._camera, *self._sonars):
            subscription.close()

    def faults(self) -> list[Fault]:
        if self._clock.fault:
            return [self._clock.fault]
        return [
            self._subscription_of(fault.part).explain(fault) if fault.code == "silent" else fault
            for fault in self._flow.faults(self.now())
        ]

    def _subscription_of(self, part: str) -> AdaptiveSubscription:
        if self.navigation and part in self.navigation.subscriptions:
            return self.navigation.subscriptions[part]
        return self._sonars[0] if part == "sonar" else self._camera

    def _subscribe_to_sonar(self) -> list[AdaptiveSubscription]:
        settings = self._flow.sensors.settings
        if settings.sonar_type == "none":
            return []
        types = (RANGE, SCAN) if settings.sonar_topics else MESSAGE_TYPES[settings.sonar_type]
        shared = settings.sonar_type == "range" and not settings.sonar_topics
        depth = 4 * settings.beams if shared else 1
        return [
            AdaptiveSubscription(self._node, name, types, depth=depth, qos="best_effort")
            for name in settings.sonar_topics or ("sonar",)
        ]

    def _sensors_work(self) -> bool:
        faults = (fault for fault in self.faults() if fault.part in ("camera", "sonar", "clock"))
        return bool(self._flow.sensors.latest) and not any(fault.serious for fault in faults)

    def _poll(self) -> float:
        """Take what is due, and give the steady time at which more will be."""
        self._clock.update()
        steady, now = time.monotonic(), self.now()
        tick_due = steady >= self._ticked + (PAUSED_TICK if self.paused else TICK) - TICK_SLACK
        self._read(steady, now, tick_due)
        if tick_due:
            self._tick(steady, now)
        if self.paused:
            return self._ticked + PAUSED_TICK
        sweep_due = math.inf
        if self._flow.sensors.awaits_sweep(now) and not self._frames.fast:
            sweep_due = steady + retry_after(steady - self._frames.taken)
        return min(self._frames.due, sweep_due, self._ticked + TICK + TICK_SLACK)

    def _read(self, steady: float, now: float, tick_due: bool) -> None:
        """A slow camera's frame waits for its sweep. A fast camera's is not taken without one."""
        frames, sensors = self._frames, self._flow.sensors
        due, fast = steady >= frames.due and not self.paused, frames.fast
        frame = self._take_frame(steady) if due and not fast else None
        if not (tick_due or frame or (due and fast) or sensors.awaits_sweep(now)):
            return
        if self.navigation:
            self.navigation.drain(now)
        self._drain_sonar(now, tick_due)
        if due and fast:
            if sensors.has_sweep(now) or steady - frames.taken > LONGEST_SKIP:
                frame = self._take_frame(steady)
            else:
                frames.postpone(steady)
        if frame and not self._clock.fault:
            sensors.camera.received += self._camera.skipped
            self._deliver(self._flow.on_image(frame, now))

    def _take_frame(self, steady: float) -> Any:
        camera = self._camera
        if (frame := camera.take()) is None:
            self._frames.missed(steady)
            return None
        # Simulated time may run fast, and a cycle of old pictures shows only in all its frames.
        every_frame = self._clock.simulated or self._flow.sensors.freeze.frames_to_check > 0
        self._frames.took(steady, camera.age(), camera.sent, every_frame)
        return frame

    def _drain_sonar(self, now: float, tick_due: bool) -> None:
        """Between ticks, a ring of one topic a sensor is asked only for what its sweep lacks."""
        flow, ring = self._flow, self._flow.sensors.ring
        if ring is None:
            return
        every = tick_due or len(self._sonars) == 1
        for sonar in [each for n, each in enumerate(self._sonars) if every or ring.awaits(n)]:
            for message in sonar.take_all():
                if not self._clock.fault:
                    ring.received += sonar.skipped
                    self._deliver(flow.on_sonar(message, now, sonar.topic))

    def _deliver(self, result: Result | None) -> None:
        if result:
            self._on_result(result)
            self.latencies.append(time.monotonic() - self._frames.arrival)

    def _tick(self, steady: float, now: float) -> None:
        self._ticked = steady
        if self._clock.fault:
            self._flow.interrupt()
        self._flow.tick(now)
        self._camera.adapt()
        if check := steady >= self._checked + CHECK - TICK_SLACK:
            self._checked = steady
            for sonar in self._sonars:
                sonar.adapt()
            if self.navigation:
                self.navigation.adapt()
            if self.paused and not self._node.count_publishers(self._camera.name):
                self.pause(False)
        self._on_tick(check)
