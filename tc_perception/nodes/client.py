"""What the command needs of a live graph: the collector, and a short sample of the sensors."""

import json
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import Trigger

from tc_perception.doors.occupancy_map import MAP_TYPE
from tc_perception.doors.poses import POSE_TYPES
from tc_perception.doors.transforms import TF_TYPES
from tc_perception.errors import GraphError
from tc_perception.nodes.subscriptions import LATCHED, Endpoint, message_class
from tc_perception.offline.bags import Topic
from tc_perception.sensing.camera import CAMERA_INFO_TYPE, IMAGE_TYPES
from tc_perception.sensing.sonar import CLOUDS, SONAR_TYPES

TIMEOUT = 5.0
DISCOVERY_SECONDS = 1.0
RESEND_SECONDS = 1.0
ANSWER_SECONDS = 10.0
NO_ANSWER = "The collector does not answer. Press the key again when it is back."


@contextmanager
def connected(namespace: str = "") -> Iterator[Node]:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        try:
            node = Node(f"tc_perception_{os.getpid()}", namespace="/" + namespace.strip("/"))
        except rclpy.exceptions.InvalidNamespaceException as error:
            raise GraphError(f"{namespace!r} is not a valid ROS namespace.") from error
        yield node
        node.destroy_node()
    finally:
        rclpy.try_shutdown()


def spin(node: Node, seconds: float, until: Callable[[], Any] = lambda: False) -> bool:
    """Handle messages for `seconds`, or until the condition holds. Gives whether it does."""
    deadline = time.monotonic() + seconds
    while not until() and (left := deadline - time.monotonic()) > 0:
        rclpy.spin_once(node, timeout_sec=min(left, 0.05))
    return bool(until())


class CollectorClient:
    """`status` is the collector's latest snapshot/status.

    Just after a client or the collector starts, DDS can drop a request or its answer, even though
    the service looks ready. Setting parameters can safely be repeated, and an action cannot. So
    each action is sent once, after an empty parameter request has been answered. That client is
    made last, and DDS announces endpoints in order, so the collector then knows the others too.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self.status: dict[str, Any] = {}
        self._status_time = 0.0
        subscription = node.create_subscription(String, "snapshot/status", self._on_status, LATCHED)
        if not spin(node, TIMEOUT, lambda: self.status):
            raise GraphError(
                f"No snapshot_collector publishes {subscription.topic_name}. Start one with "
                "`ros2 launch tc_perception snapshot_collector.launch.py data:=door.db`, and check "
                "--namespace and ROS_DOMAIN_ID."
            )
        names = ("capture", "start", "stop", "undo", "recluster")
        self._clients: dict[str, Any] = {
            name: node.create_client(Trigger, f"snapshot/{name}") for name in names
        }
        self._parameters: Any = node.create_client(
            SetParameters, f"{self.status['node']}/set_parameters"
        )

    @property
    def alive(self) -> bool:
        return time.monotonic() - self._status_time < TIMEOUT / 2

    def listen(self, seconds: float) -> None:
        spin(self._node, seconds)

    def call(self, action: str) -> str:
        """The collector's answer. Its refusal is a GraphError."""
        client = self._clients[action]
        if not spin(self._node, TIMEOUT, client.service_is_ready):
            raise GraphError(NO_ANSWER)
        self._set_parameters([])
        future = client.call_async(Trigger.Request())
        if not spin(self._node, ANSWER_SECONDS, future.done):
            raise GraphError(
                "The collector has not answered yet, and may still do it. Check the counts before "
                "you press the key again."
            )
        response = future.result()
        if not response.success:
            raise GraphError(response.message)
        if action in ("start", "stop", "undo"):
            self.status["recording"] = action == "start"
        elif action == "recluster":
            self.status["recluster"] = {
                "state": "running",
                "stage": "Starting",
                "done": 0,
                "total": 1,
            }
        return response.message

    def set(self, name: str, value: str) -> None:
        result = self._set_parameters([Parameter(name, value=value).to_parameter_msg()])[0]
        if not result.successful:
            raise GraphError(result.reason)
        self.status[name] = value

    def _set_parameters(self, parameters: list[Any]) -> list[Any]:
        """The results. The request is repeated until one of its copies is answered."""
        request, futures = SetParameters.Request(parameters=parameters), []
        for _ in range(round(TIMEOUT / RESEND_SECONDS)):
            futures.append(self._parameters.call_async(request))
            if spin(self._node, RESEND_SECONDS, lambda: any(each.done() for each in futures)):
                return next(each for each in futures if each.done()).result().results
        raise GraphError(NO_ANSWER)

    def _on_status(self, message: String) -> None:
        self.status, self._status_time = json.loads(message.data), time.monotonic()


def _has_camera(node: Node) -> bool:
    return any(kinds[0] in IMAGE_TYPES for _, kinds in node.get_topic_names_and_types())


class GraphSample:
    """A few seconds of every topic that could be an input, to be read like a bag."""

    def __init__(self, node: Node, seconds: float) -> None:
        spin(node, TIMEOUT, lambda: _has_camera(node))
        spin(node, DISCOVERY_SECONDS)
        self._kept: defaultdict[str, list[tuple[str, float, Any]]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        self.best_effort: set[str] = set()
        self.notes: list[str] = []
        types = {name: kinds[0] for name, kinds in node.get_topic_names_and_types()}
        wanted: tuple[str, ...] = (
            *IMAGE_TYPES,
            *SONAR_TYPES,
            *POSE_TYPES,
            MAP_TYPE,
            CAMERA_INFO_TYPE,
        )
        wanted += TF_TYPES[:1] if find_spec("tf2_msgs") else ()
        published = {
            name: found for name in types if (found := node.get_publishers_info_by_topic(name))
        }
        for name, publishers in published.items():
            offer = Endpoint.offered(publishers)
            if offer.type in wanted and not name.endswith("door/debug_image"):
                large = offer.type in (*IMAGE_TYPES, *CLOUDS, MAP_TYPE)
                limit, depth = (10, 1) if large else (2000, 100)
                callback = partial(self._keep, name, limit)
                node.create_subscription(
                    message_class(offer.type), name, callback, offer.qos(depth)
                )
                if not offer.reliable:
                    self.best_effort.add(name)
        spin(node, seconds)
        self.topics = [Topic(name, types[name], self._counts[name]) for name in sorted(published)]

    def messages(self, names: list[str]) -> Iterator[tuple[str, float, Any]]:
        return iter(sorted((m for name in names for m in self._kept[name]), key=lambda m: m[1]))

    def _keep(self, name: str, limit: int, message: Any) -> None:
        self._counts[name] += 1
        if self._counts[name] <= limit:
            self._kept[name].append((name, time.monotonic(), message))
