"""Feeds a flow from the ROS graph. Both nodes sense through this."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Generic

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from tc_perception.doors.occupancy_map import MAP_TYPE
from tc_perception.doors.poses import POSE_TYPES
from tc_perception.fault import Fault
from tc_perception.nodes.subscriptions import Input
from tc_perception.pipeline.flow import Flow, Result
from tc_perception.sensing.camera import IMAGE_TYPES
from tc_perception.sensing.sonar import MESSAGE_TYPES
from tc_perception.settings import LinkSettings

TICK = 0.1
TICKS_A_CHECK = 5
CLOCK_STALLED_AFTER = 1.5


class Feed(Generic[Result]):
    """Calls `on_result` with what the flow makes of an observation, and `on_tick` ten times a
    second, with True every half second. Ticks come from a steady clock, since ROS timers stall
    without /clock.
    """

    def __init__(
        self,
        node: Node,
        flow: Flow[Result],
        link: LinkSettings,
        on_result: Callable[[Result], None],
        on_tick: Callable[[bool], None],
    ) -> None:
        self._node, self._flow, self._on_result, self._on_tick = node, flow, on_result, on_tick
        simulated = node.get_parameter("use_sim_time").value
        self.now: Callable[[], float] = self._ros_time if simulated else time.monotonic
        self.latencies: deque[float] = deque(maxlen=100)
        self._clock_moved = (self.now(), time.monotonic())
        self._clock_stalled = False
        self._ticks = self._frames = 0
        on_image = partial(self._sensor, flow.on_image)
        self._inputs = {"camera": Input(node, "image", IMAGE_TYPES, on_image, qos=link.image_qos)}
        self._sonars = self._subscribe_to_sonar()
        if flow.locator:
            self._subscribe_to_navigation()
        self._timer = node.create_timer(
            TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    @property
    def epoch(self) -> float:
        """What to add to the flow's time to get ROS time."""
        return self._ros_time() - self.now()

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        for subscription in (*self._inputs.values(), *self._sonars):
            subscription.close()

    def faults(self) -> list[Fault]:
        if self._clock_stalled:
            message = (
                "use_sim_time is set, and /clock is missing or stands still. Play the bag with "
                "--clock, unpause the simulator, or set use_sim_time to false."
            )
            return [Fault("clock", "stalled", message)]
        inputs = {**self._inputs, "sonar": self._sonars[0]} if self._sonars else self._inputs
        faults = self._flow.faults(self.now())
        return [inputs[f.part].explain(f) if f.code == "silent" else f for f in faults]

    def _subscribe_to_sonar(self) -> list[Input]:
        settings = self._flow.sensors.settings
        if settings.sonar_type == "none":
            return []
        types = [MESSAGE_TYPES[settings.sonar_type]]
        shared = settings.sonar_type == "range" and not settings.sonar_topics
        depth = 4 * settings.beams if shared else 1
        inputs = []
        for name in settings.sonar_topics or ("sonar",):
            callback = partial(self._sensor, partial(self._flow.on_sonar, topic=name))
            inputs.append(Input(self._node, name, types, callback, depth=depth, qos="best_effort"))
        return inputs

    def _subscribe_to_navigation(self) -> None:
        flow = self._flow
        for part, topic, types, handler in (
            ("pose", "pose", POSE_TYPES, flow.on_pose),
            ("odometry", "odom", POSE_TYPES[1:], flow.on_odometry),
            ("map", "map", [MAP_TYPE], flow.on_map),
        ):
            callback = partial(self._navigation, handler)
            self._inputs[part] = Input(self._node, topic, types, callback, may_latch=True)

    def _sensor(self, handler: Callable[[Any, float], Result | None], message: Any) -> None:
        if not self._clock_stalled:
            started = time.perf_counter()
            if result := handler(message, self.now()):
                self._on_result(result)
                self.latencies.append(time.perf_counter() - started)

    def _navigation(self, handler: Callable[[Any, float], None], message: Any) -> None:
        handler(message, self.now())
        self._on_tick(False)

    def _tick(self) -> None:
        now, steady = self.now(), time.monotonic()
        if now != self._clock_moved[0]:
            self._clock_moved = now, steady
        self._clock_stalled = steady - self._clock_moved[1] > CLOCK_STALLED_AFTER
        if self._clock_stalled:
            self._flow.interrupt()
        self._flow.tick(now)
        self._ticks += 1
        check = self._ticks % TICKS_A_CHECK == 0
        frames = self._flow.sensors.camera.received
        camera_quiet, self._frames = frames == self._frames, frames
        for part, subscription in self._inputs.items():
            if camera_quiet if part == "camera" else check:
                subscription.follow()
        self._on_tick(check)

    def _ros_time(self) -> float:
        return self._node.get_clock().now().nanoseconds / 1e9
