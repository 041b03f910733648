"""The subscriptions and the timer that both nodes share."""

import sys
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any, Generic

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from tc_perception.doors.camera_model import is_rectified
from tc_perception.doors.keepout import FOOTPRINT_TYPE
from tc_perception.doors.occupancy_map import MAP_TYPE
from tc_perception.doors.poses import POSE_TYPES
from tc_perception.fault import Fault
from tc_perception.nodes.subscriptions import AdaptiveSubscription
from tc_perception.nodes.tf_listener import TFListener
from tc_perception.pipeline.flow import Flow, Result
from tc_perception.sensing.camera import CAMERA_INFO_TYPE, IMAGE_TYPES, info_topic_of
from tc_perception.sensing.sonar import MESSAGE_TYPES, RANGE, SCAN
from tc_perception.settings import LinkSettings

FOOTPRINT_TOPIC = "global_costmap/published_footprint"
TICK = 0.1
TICKS_PER_CHECK = 5
CLOCK_STALLED_AFTER = 1.5


def flow_clock(node: Node) -> Callable[[], float]:
    """What gives a flow its time: /clock with use_sim_time, and else the steady clock."""
    if node.get_parameter("use_sim_time").value:
        return lambda: node.get_clock().now().nanoseconds / 1e9
    return time.monotonic


class Inputs(Generic[Result]):
    """Calls `on_result` with what the flow makes of an observation, and `on_tick` ten times a
    second, with True every half second. Ticks come from a steady clock, since ROS timers stall
    without /clock.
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
        self.now = flow_clock(node)
        self.latencies: deque[float] = deque(maxlen=100)
        self._clock_moved = (self.now(), time.monotonic())
        self._clock_stalled = False
        self._ticks = 0
        self._tf: TFListener | None = None
        camera = AdaptiveSubscription(node, "image", IMAGE_TYPES, self._on_image, qos=qos.image_qos)
        self._subscriptions = {"camera": [camera], "sonar": self._subscribe_to_sonar()}
        if flow.locator:
            flow.locator.rectified = is_rectified(camera.name)
            self._subscribe_to_navigation(camera.name)
        self._timer = node.create_timer(
            TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    @property
    def epoch(self) -> float:
        """What to add to the flow's time to get ROS time."""
        return self._node.get_clock().now().nanoseconds / 1e9 - self.now()

    def follow(self, topic: str, kind: str, handler: Callable[[Any, float], None]) -> None:
        """Give `handler` the newest message of one more topic, with the flow's time."""
        callback = partial(self._on_navigation, handler)
        subscription = AdaptiveSubscription(self._node, topic, [kind], callback, may_latch=True)
        self._subscriptions[topic] = [subscription]

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        if self._tf:
            self._tf.close()
        for subscription in chain(*self._subscriptions.values()):
            subscription.close()

    def faults(self) -> list[Fault]:
        if self._clock_stalled:
            message = (
                "use_sim_time is set, and /clock is missing or stands still. Play the bag with "
                "--clock, unpause the simulator, or set use_sim_time to false."
            )
            return [Fault("clock", "stalled", message)]
        return [
            self._subscriptions[fault.part][0].explain(fault) if fault.code == "silent" else fault
            for fault in self._flow.faults(self.now())
        ]

    def _subscribe_to_sonar(self) -> list[AdaptiveSubscription]:
        settings = self._flow.sensors.settings
        if settings.sonar_type == "none":
            return []
        types = (RANGE, SCAN) if settings.sonar_topics else MESSAGE_TYPES[settings.sonar_type]
        shared = settings.sonar_type == "range" and not settings.sonar_topics
        depth = 4 * settings.beams if shared else 1
        subscribe = partial(AdaptiveSubscription, self._node, depth=depth, qos="best_effort")
        subscriptions = []
        for name in settings.sonar_topics or ("sonar",):
            callback = partial(self._on_sensor, partial(self._flow.on_sonar, topic=name))
            subscriptions.append(subscribe(name, types, callback))
        return subscriptions

    def _subscribe_to_navigation(self, image_topic: str) -> None:
        flow, node, info = self._flow, self._node, "camera_info"
        # A rule that maps the name to itself shows only in the arguments.
        named = any(argument.startswith(f"{info}:=") for argument in sys.argv)
        if not named and node.resolve_topic_name(info) == node.resolve_topic_name(
            info, only_expand=True
        ):
            info = info_topic_of(image_topic)
        try:
            self._tf = TFListener(node, lambda tf, static: flow.on_tf(tf, self.now(), static))
        except ImportError:
            node.get_logger().warning("tf2_msgs is not installed, so TF is not read. Remap `pose`.")
        for part, topic, types, handler in (
            ("pose", "pose", POSE_TYPES, flow.on_pose),
            ("odometry", "odom", POSE_TYPES[1:], flow.on_odometry),
            ("map", "map", [MAP_TYPE], flow.on_map),
            ("footprint", FOOTPRINT_TOPIC, [FOOTPRINT_TYPE], flow.on_footprint),
            ("camera_info", info, [CAMERA_INFO_TYPE], flow.on_camera_info),
        ):
            callback = partial(self._on_navigation, handler)
            subscription = AdaptiveSubscription(self._node, topic, types, callback, may_latch=True)
            self._subscriptions[part] = [subscription]

    def _on_image(self, message: Any) -> None:
        if self._tf:
            self._tf.drain()
        self._on_sensor(self._flow.on_image, message)

    def _on_sensor(self, handler: Callable[[Any, float], Result | None], message: Any) -> None:
        if not self._clock_stalled:
            started = time.perf_counter()
            if result := handler(message, self.now()):
                self._on_result(result)
                self.latencies.append(time.perf_counter() - started)

    def _on_navigation(self, handler: Callable[[Any, float], None], message: Any) -> None:
        handler(message, self.now())
        self._on_tick(False)

    def _tick(self) -> None:
        if self._tf:
            self._tf.drain()
        now, steady = self.now(), time.monotonic()
        if now != self._clock_moved[0]:
            self._clock_moved = now, steady
        self._clock_stalled = steady - self._clock_moved[1] > CLOCK_STALLED_AFTER
        if self._clock_stalled:
            self._flow.interrupt()
        self._flow.tick(now)
        self._ticks += 1
        check = self._ticks % TICKS_PER_CHECK == 0
        due = chain(*self._subscriptions.values()) if check else self._subscriptions["camera"]
        for subscription in due:
            subscription.adapt()
        self._on_tick(check)
