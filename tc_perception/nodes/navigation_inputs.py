"""The subscriptions that a door map needs: TF, the pose, odometry, the map and camera_info."""

import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from rclpy.node import Node

from tc_perception.doors.keepout import FOOTPRINT_TOPIC, FOOTPRINT_TYPE
from tc_perception.doors.occupancy_map import MAP_TYPE
from tc_perception.doors.poses import POSE_TYPES
from tc_perception.doors.transforms import TF_TYPES
from tc_perception.nodes.subscriptions import AdaptiveSubscription, Endpoint, PolledSubscription
from tc_perception.pipeline.flow import Flow
from tc_perception.sensing.camera import CAMERA_INFO_TYPE, info_topic_of

TF_DEPTH, POSE_DEPTH = 100, 20

Handler = Callable[[Any, float], None]


class NavigationInputs:
    """`subscriptions` are by the part that their faults name. TF's are not among them."""

    def __init__(self, node: Node, flow: Flow[Any], image_topic: str) -> None:
        self._node, self._flow = node, flow
        self._tf: dict[bool, PolledSubscription] = {}
        try:
            for topic, static in (("/tf_static", True), ("/tf", False)):
                endpoint = Endpoint(TF_TYPES[0], reliable=static, latched=static)
                self._tf[static] = PolledSubscription(node, topic, endpoint, TF_DEPTH)
        except ImportError:
            node.get_logger().warning("tf2_msgs is not installed, so TF is not read. Remap `pose`.")
        self.subscriptions: dict[str, AdaptiveSubscription] = {}
        self._handlers: dict[str, Handler] = {}
        # A pose is placed among the odometry before it, so that is taken first.
        self.follow("odometry", "odom", POSE_TYPES[1:], flow.on_odometry, POSE_DEPTH)
        self.follow("pose", "pose", POSE_TYPES, flow.on_pose, POSE_DEPTH)
        self.follow("map", "map", (MAP_TYPE,), flow.on_map)
        self.follow("footprint", FOOTPRINT_TOPIC, (FOOTPRINT_TYPE,), flow.on_footprint)
        info = _info_topic(node, image_topic)
        self.follow("camera_info", info, (CAMERA_INFO_TYPE,), flow.on_camera_info)

    def follow(
        self, part: str, topic: str, types: tuple[str, ...], handler: Handler, depth: int = 1
    ) -> None:
        self._handlers[part] = handler
        self.subscriptions[part] = AdaptiveSubscription(
            self._node, topic, types, depth=depth, may_latch=True
        )

    def drain(self, time: float) -> None:
        for static, tf in self._tf.items():
            if transforms := [each for message in tf.take_all() for each in message.transforms]:
                self._flow.on_tf(SimpleNamespace(transforms=transforms), time, static)
        for part, subscription in self.subscriptions.items():
            for message in subscription.take_all():
                self._handlers[part](message, time)

    def adapt(self) -> None:
        """Odometry is not received while TF gives the pose."""
        locator = self._flow.locator
        self.subscriptions["odometry"].pause(bool(locator and locator.tracker.uses_tf))
        for subscription in self.subscriptions.values():
            subscription.adapt()

    def close(self) -> None:
        for subscription in (*self._tf.values(), *self.subscriptions.values()):
            subscription.close()


def _info_topic(node: Node, image_topic: str) -> str:
    """The one beside the image's, unless it is remapped."""
    name = "camera_info"
    # A rule that maps the name to itself shows only in the arguments.
    named = any(argument.startswith(f"{name}:=") for argument in sys.argv)
    remapped = node.resolve_topic_name(name) != node.resolve_topic_name(name, only_expand=True)
    return name if named or remapped else info_topic_of(image_topic)
