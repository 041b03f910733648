"""A subscription that follows its publishers' type and QoS, and can say why it hears nothing."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from tc_perception.fault import Fault
from tc_perception.sensing.sonar import MESSAGE_TYPES

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks  # type: ignore[no-redef, unused-ignore]

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def message_class(name: str) -> Any:
    """The class of a type such as sensor_msgs/msg/Image."""
    module, _, short = name.rpartition("/")
    return getattr(import_module(module.replace("/", ".")), short)


class Link(NamedTuple):
    type: str
    reliable: bool
    latched: bool = False

    def qos(self, depth: int) -> QoSProfile:
        return QoSProfile(
            depth=depth,
            reliability=ReliabilityPolicy.RELIABLE
            if self.reliable
            else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL
            if self.latched
            else DurabilityPolicy.VOLATILE,
        )

    @classmethod
    def offered(cls, publishers: Sequence[Any]) -> "Link":
        """The strongest link that every one of the publishers can serve."""
        offers = [publisher.qos_profile for publisher in publishers]
        return cls(
            publishers[0].topic_type,
            all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers),
            all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers),
        )


class Input:
    """No one QoS suits every driver: best effort loses large frames, and reliable hears nothing
    from a best-effort publisher. With `qos` at `auto`, `follow` takes what is offered.
    """

    _subscription: Any

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Sequence[str],
        callback: Callable[[Any], None],
        *,
        depth: int = 1,
        qos: str = "auto",
        may_latch: bool = False,
    ) -> None:
        self._node, self._topic, self._types, self._callback = node, topic, types, callback
        self._depth, self._qos, self._may_latch = depth, qos, may_latch
        self._subscribe(Link(types[0], reliable=qos != "best_effort"))
        self.name: str = self._subscription.topic_name

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def follow(self) -> None:
        publishers = [p for p in self._publishers() if p.topic_type in self._types]
        if not publishers:
            return
        offered = Link.offered(sorted(publishers, key=lambda p: self._types.index(p.topic_type)))
        reliable = offered.reliable if self._qos == "auto" else self._link.reliable
        link = Link(offered.type, reliable, offered.latched and self._may_latch)
        if self._subscription and link.type != self._link.type:
            # DDS allows a topic one type at a time, and frees the old one only after this callback.
            self.close()
        elif link != self._link or not self._subscription:
            self.close()
            self._subscribe(link)

    def explain(self, fault: Fault) -> Fault:
        """A fault of silence, with the cause that the graph shows, and its remedy."""
        code, cause = self._cause(fault.part)
        return fault._replace(code=code, message=f"{fault.message} {cause}")

    def _cause(self, part: str) -> tuple[str, str]:
        publishers = self._publishers()
        fitting = [publisher for publisher in publishers if publisher.topic_type in self._types]
        if not publishers:
            return "silent", (
                f"Nothing publishes {self.name}. Start the driver, or remap `{self._topic}`; "
                "`tc-perception doctor` finds the topics."
            )
        if not fitting:
            actual, wanted = publishers[0].topic_type, " or ".join(self._types)
            kinds = [k for k, name in MESSAGE_TYPES.items() if name == actual and part == "sonar"]
            remedy = f"Set sonar_type to {kinds[0]}" if kinds else f"Remap `{self._topic}`"
            return "wrong type", (
                f"{self.name} has the wrong type: {actual}, not {wanted}. {remedy}."
            )
        if self._qos == "reliable" and not Link.offered(fitting).reliable:
            return "qos", (
                f"QoS mismatch on {self.name}: the camera is best effort and image_qos is "
                "reliable. Set image_qos to auto."
            )
        if part == "camera" and not self._link.reliable:
            forced = self._qos == "best_effort"
            remedy = "Set image_qos to auto" if forced else "Make the camera's QoS reliable"
            return "best effort", (
                f"{self.name} is received best effort, which loses large frames. {remedy}, or "
                "use compressed or smaller frames."
            )
        return "silent", f"{self.name} has a publisher that sends nothing. Check that driver."

    def _publishers(self) -> list[Any]:
        return self._node.get_publishers_info_by_topic(self.name)

    def _subscribe(self, link: Link) -> None:
        self._link = link
        self._subscription = self._node.create_subscription(
            message_class(link.type),
            self._topic,
            self._callback,
            link.qos(self._depth),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )
