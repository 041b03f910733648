"""Polled subscriptions that adapt to their publishers, and can say why nothing arrives."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from tc_perception.fault import Fault
from tc_perception.nodes.executor import PolledGroup
from tc_perception.sensing.images import VIDEO_TYPES
from tc_perception.sensing.sonar import SONAR_TYPES

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks  # type: ignore[no-redef, unused-ignore]

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def message_class(name: str) -> Any:
    """The class of a type such as sensor_msgs/msg/Image."""
    module, _, short = name.rpartition("/")
    return getattr(import_module(module.replace("/", ".")), short)


class Endpoint(NamedTuple):
    """A message type and a QoS."""

    type: str
    reliable: bool
    latched: bool = False

    def qos(self, depth: int) -> QoSProfile:
        reliability = ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT
        durability = DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE
        return QoSProfile(depth=depth, reliability=reliability, durability=durability)

    @classmethod
    def offered(cls, publishers: Sequence[Any]) -> "Endpoint":
        """The strictest subscription that every one of the publishers can serve."""
        offers = [publisher.qos_profile for publisher in publishers]
        return cls(
            publishers[0].topic_type,
            all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers),
            all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers),
        )


class PolledSubscription:
    """Its newest `depth` messages wait in DDS until they are taken.

    `sent` counts the messages published between the last two taken, the later one included. It is
    0 where DDS does not number them, as on Humble.
    """

    _subscription: Any

    def __init__(self, node: Node, topic: str, endpoint: Endpoint, depth: int = 1) -> None:
        self._node, self.topic, self._endpoint, self._depth = node, topic, endpoint, depth
        self._received = False
        self._info: dict[str, Any] = {}
        self._number = self.sent = 0
        self._subscribe(endpoint)
        self.name: str = self._subscription.topic_name

    @property
    def skipped(self) -> int:
        """The messages that the last one taken replaced. A deep queue may mix publishers."""
        return self.sent - 1 if self.sent and self._depth == 1 else 0

    def take(self) -> Any:
        """The oldest message that waits, or None."""
        if self._subscription is None or (taken := self._take()) is None:
            return None
        message, self._info = taken
        before, self._number = self._number, self._info.get("publication_sequence_number") or 0
        self.sent = self._number - before if 0 < before < self._number else 0
        self._received = True
        return message

    def take_all(self) -> Iterator[Any]:
        for _ in range(self._depth):
            if (message := self.take()) is None:
                return
            yield message

    def age(self) -> float:
        """Seconds since the last message taken arrived. Some DDS say only when it was sent."""
        return (
            time.time() - (self._info["received_timestamp"] or self._info["source_timestamp"]) / 1e9
        )

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _subscribe(self, endpoint: Endpoint) -> None:
        kind, self._endpoint, self._number = message_class(endpoint.type), endpoint, 0
        self._subscription = self._node.create_subscription(
            kind,
            self.topic,
            lambda message: None,
            endpoint.qos(self._depth),
            callback_group=PolledGroup(),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )
        self._take = partial(self._subscription.handle.take_message, kind, False)


class AdaptiveSubscription(PolledSubscription):
    """No one QoS suits every driver: best effort loses large frames, and reliable gets nothing
    from a best-effort publisher. With `qos` at `auto`, `adapt` takes what is offered.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Sequence[str],
        *,
        depth: int = 1,
        qos: str = "auto",
        may_latch: bool = False,
    ) -> None:
        super().__init__(node, topic, Endpoint(types[0], reliable=qos != "best_effort"), depth)
        self._types, self._qos, self._may_latch = types, qos, may_latch
        self.paused = False

    def pause(self, paused: bool) -> None:
        """Unsubscribe, or subscribe again as before."""
        if paused:
            self.close()
        elif self.paused:
            self._subscribe(self._endpoint)
        self.paused = paused

    def adapt(self) -> None:
        """Subscribe anew if nothing has arrived since the last call, and the offer has changed."""
        if self._received or self.paused:
            self._received = False
            return
        publishers = [p for p in self._publishers() if p.topic_type in self._types]
        if not publishers:
            return
        offered = Endpoint.offered(
            sorted(publishers, key=lambda p: self._types.index(p.topic_type))
        )
        reliable = offered.reliable if self._qos == "auto" else self._endpoint.reliable
        endpoint = Endpoint(offered.type, reliable, offered.latched and self._may_latch)
        if endpoint != self._endpoint:
            self.close()
            self._subscribe(endpoint)

    def explain(self, fault: Fault) -> Fault:
        """A fault of silence, with the cause that the graph shows, and its remedy."""
        code, cause = self._cause(fault.part)
        return fault._replace(code=code, message=f"{fault.message} {cause}")

    def _cause(self, part: str) -> tuple[str, str]:
        publishers = self._publishers()
        fitting = [publisher for publisher in publishers if publisher.topic_type in self._types]
        if not publishers:
            return "silent", (
                f"Nothing publishes {self.name}. Start the driver, or remap `{self.topic}`; "
                "`tc-perception doctor` finds the topics."
            )
        if not fitting:
            actual, wanted = publishers[0].topic_type, " or ".join(self._types)
            remedy = VIDEO_TYPES.get(actual, f"Remap `{self.topic}`.")
            if part == "sonar" and actual in SONAR_TYPES:
                remedy = f"Set sonar_type to {SONAR_TYPES[actual]}."
            return "wrong type", f"{self.name} has the wrong type: {actual}, not {wanted}. {remedy}"
        if self._qos == "reliable" and not Endpoint.offered(fitting).reliable:
            return "qos", (
                f"QoS mismatch on {self.name}: the camera is best effort and image_qos is "
                "reliable. Set image_qos to auto."
            )
        if part == "camera" and not self._endpoint.reliable:
            forced = self._qos == "best_effort"
            remedy = "Set image_qos to auto" if forced else "Make the camera's QoS reliable"
            return "best effort", (
                f"{self.name} is received best effort, which loses large frames. {remedy}, or "
                "use compressed or smaller frames."
            )
        return "silent", f"{self.name} has a publisher that sends nothing. Check that driver."

    def _publishers(self) -> list[Any]:
        return self._node.get_publishers_info_by_topic(self.name)
