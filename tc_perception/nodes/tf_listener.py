"""Subscriptions to TF that are emptied on demand, at under half the cost of callbacks."""

import os
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from tc_perception.doors.transforms import TF_TYPES
from tc_perception.nodes.subscriptions import message_class

DEPTH = 100
STATIC_QOS = QoSProfile(depth=DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DYNAMIC_QOS = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)


class TFListener:
    """Follows `node`'s remappings, on a hidden node that no executor spins.

    Raises ImportError without tf2_msgs.
    """

    def __init__(self, node: Node, on_tf: Callable[[Any, bool], None]) -> None:
        self._type, self._on_tf = message_class(TF_TYPES[0]), on_tf
        self._node = Node(
            f"_{node.get_name()}_tf_{os.getpid()}",
            namespace=node.get_namespace(),
            context=node.context,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._subscriptions = {
            static: self._node.create_subscription(
                self._type, node.resolve_topic_name(topic), lambda message: None, qos
            )
            for topic, qos, static in (
                ("/tf_static", STATIC_QOS, True),
                ("/tf", DYNAMIC_QOS, False),
            )
        }

    def drain(self) -> None:
        for static, subscription in self._subscriptions.items():
            with subscription.handle:
                for _ in range(DEPTH):
                    taken = subscription.handle.take_message(self._type, False)
                    if taken is None:
                        break
                    self._on_tf(taken[0], static)

    def close(self) -> None:
        self._node.destroy_node()
