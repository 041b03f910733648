"""What door_classifier publishes."""

import time
from array import array
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import String

from tc_perception.labels import CLOSED
from tc_perception.nodes.diagnostics import status
from tc_perception.nodes.door_states import STATES_TYPE, states_message
from tc_perception.nodes.subscriptions import LATCHED, message_class
from tc_perception.pipeline.detector import Detector, Reading

STATES_PERIOD = 0.9


class Outputs:
    """The state and the mask go out on change only, and door/states each second as well.

    The rest is built only while subscribed. `now` gives the detector's time.
    """

    def __init__(self, node: Node, detector: Detector, now: Callable[[], float]) -> None:
        self._node, self._detector, self._now = node, detector, now
        self._publishers: dict[str, Any] = {
            "state": node.create_publisher(String, "door/state", LATCHED),
            "alert": node.create_publisher(DiagnosticArray, "door/alert", 10),
            "reading": node.create_publisher(DiagnosticArray, "door/reading", 10),
            "debug": node.create_publisher(Image, "door/debug_image", 1),
        }
        if detector.locator:
            for name, kind in (
                ("keepout_mask", "nav_msgs/msg/OccupancyGrid"),
                ("states", STATES_TYPE),
                ("markers", "visualization_msgs/msg/MarkerArray"),
            ):
                self._publishers[name] = node.create_publisher(
                    message_class(kind), f"door/{name}", LATCHED
                )
        self._state = ""
        self._mask_version = 0
        self._markers: Any = None
        self._states: Any = None
        self._states_due = 0.0
        self.sync()

    def close(self) -> None:
        for name in self._publishers.keys() & {"state", "states", "keepout_mask"}:
            self._publishers[name].wait_for_all_acked(Duration(seconds=2))
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def publish(self, reading: Reading) -> None:
        for each in reading.each:
            if each.alert:
                self._publishers["alert"].publish(_as_message(each, "door/alert"))
                at = f" at {each.door}" if each.door else ""
                self._node.get_logger().info(f"Alert: {each.label}{at} ({each.confidence:.0%}).")
            if self.subscribed("reading"):
                self._publishers["reading"].publish(_as_message(each, "door/reading"))
        self.sync()
        if self.subscribed("debug"):
            self._publish_debug_image(reading)

    def sync(self) -> None:
        detector = self._detector
        if detector.state != self._state:
            self._state = detector.state
            self._publishers["state"].publish(String(data=self._state))
        if detector.locator:
            if detector.keepout.version != self._mask_version:
                self._mask_version = detector.keepout.version
                self._publish_mask()
            doors = detector.locator.doors
            states = doors, detector.door_states, detector.keepout.blocked
            if states != self._states or time.monotonic() >= self._states_due:
                self._states, self._states_due = states, time.monotonic() + STATES_PERIOD
                self._publish_states([door.name for door in doors])
                if self.subscribed("markers"):
                    self._publish_markers(detector.locator.map_frame)

    def subscribed(self, name: str) -> bool:
        return self._publishers[name].get_subscription_count() > 0

    def _publish_mask(self) -> None:
        site_map = self._detector.locator and self._detector.locator.map
        mask = self._detector.keepout.mask()
        if not site_map or mask is None:
            return
        publisher = self._publishers["keepout_mask"]
        message = publisher.msg_type(info=site_map.info, data=array("b"))
        message.data.frombytes(mask.data)
        message.header.frame_id = site_map.frame_id
        message.header.stamp = self._node.get_clock().now().to_msg()
        publisher.publish(message)

    def _publish_states(self, names: list[str]) -> None:
        detector, stamp = self._detector, self._node.get_clock().now()
        self._publishers["states"].publish(
            states_message(
                names, detector.confirmations, detector.keepout.blocked, self._now(), stamp
            )
        )

    def _publish_markers(self, frame: str) -> None:
        from tc_perception.nodes.markers import door_markers

        doors, states, blocked = self._states
        if (shown := (frame, doors, states, blocked)) != self._markers:
            earlier_doors = len(self._markers[1]) if self._markers else 0
            self._markers = shown
            self._publishers["markers"].publish(door_markers(*shown, earlier_doors))

    def _publish_debug_image(self, reading: Reading) -> None:
        from tc_perception.pipeline.debug_image import draw_reading

        if model := self._detector.model:
            rgb = draw_reading(reading, model, self._detector.state)
            height, width, _ = rgb.shape
            header, data = reading.observation.frame.header, array("B", rgb.tobytes())
            image = Image(
                header=header,
                height=height,
                width=width,
                encoding="rgb8",
                step=3 * width,
                data=data,
            )
            self._publishers["debug"].publish(image)


def _as_message(reading: Reading, name: str) -> DiagnosticArray:
    level = DiagnosticStatus.WARN if reading.label == CLOSED else DiagnosticStatus.OK
    entry = status(name, reading.label, reading.key_values, level)
    return DiagnosticArray(header=reading.observation.frame.header, status=[entry])
