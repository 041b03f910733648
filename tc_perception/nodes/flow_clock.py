"""The time that a node hands to its flow: the steady clock's or, with use_sim_time, /clock's."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node

from tc_perception.fault import Fault
from tc_perception.nodes.executor import PolledGroup

STALLED_AFTER = 1.5
STALLED = Fault(
    "clock",
    "stalled",
    "use_sim_time is set, and /clock is missing or stands still. Play the bag with --clock, "
    "unpause the simulator, or set use_sim_time to false.",
)


def time_source(node: Node) -> Callable[[], float]:
    if node.get_parameter("use_sim_time").value:
        return lambda: node.get_clock().now().nanoseconds / 1e9
    return time.monotonic


class FlowClock:
    """A simulator may send /clock 1,000 times a second, so `update` takes only the newest."""

    def __init__(self, node: Node) -> None:
        self._node, self.now = node, time_source(node)
        self.simulated = self.now is not time.monotonic
        self.fault: Fault | None = None
        self._moved = self.now(), time.monotonic()
        topic = node.resolve_topic_name("/clock")
        self._subscriptions: list[Any] = [
            each for each in node.subscriptions if each.topic_name == topic
        ]
        self._move_to(PolledGroup())

    def update(self) -> None:
        if not self.simulated:
            return
        for subscription in self._subscriptions:
            # rclpy destroys it if use_sim_time is turned off.
            if subscription in self._node.subscriptions and (
                taken := subscription.handle.take_message(subscription.msg_type, False)
            ):
                subscription.callback(taken[0])
        now, steady = self.now(), time.monotonic()
        if now != self._moved[0]:
            self._moved = now, steady
        self.fault = STALLED if steady - self._moved[1] > STALLED_AFTER else None

    def close(self) -> None:
        self._move_to(self._node.default_callback_group)

    def _move_to(self, group: CallbackGroup) -> None:
        for subscription in self._subscriptions:
            for entity in (subscription, *subscription.event_handlers):
                entity.callback_group = group
