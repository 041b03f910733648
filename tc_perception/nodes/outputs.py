"""What door_classifier publishes."""

from array import array
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import String

from tc_perception.labels import CLOSED
from tc_perception.nodes.diagnostics import status
from tc_perception.nodes.subscriptions import LATCHED, message_class
from tc_perception.pipeline.detector import Detector, Reading


class Outputs:
    """The state and the mask go out on change only. The rest is built only while subscribed."""

    def __init__(self, node: Node, detector: Detector) -> None:
        self._node, self._detector = node, detector
        self._publishers: dict[str, Any] = {
            "state": node.create_publisher(String, "door/state", LATCHED),
            "alert": node.create_publisher(DiagnosticArray, "door/alert", 10),
            "reading": node.create_publisher(DiagnosticArray, "door/reading", 10),
            "debug": node.create_publisher(Image, "door/debug_image", 1),
        }
        if detector.locator:
            for name, kind in (
                ("keepout_mask", "nav_msgs/msg/OccupancyGrid"),
                ("markers", "visualization_msgs/msg/MarkerArray"),
            ):
                self._publishers[name] = node.create_publisher(
                    message_class(kind), f"door/{name}", LATCHED
                )
        self._state = ""
        self._mask_version = 0
        self._markers: Any = None
        self.sync()

    def close(self) -> None:
        for name in self._publishers.keys() & {"state", "keepout_mask"}:
            self._publishers[name].wait_for_all_acked(Duration(seconds=2))
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def publish(self, reading: Reading) -> None:
        for each in reading.each:
            if each.alert:
                self._publishers["alert"].publish(_as_message(each, "door/alert"))
                at = f" at {each.door}" if each.door else ""
                self._node.get_logger().info(f"Alert: {each.label}{at} ({each.confidence:.0%}).")
            if self._subscribed("reading"):
                self._publishers["reading"].publish(_as_message(each, "door/reading"))
        self.sync()
        if self._subscribed("debug"):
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
            if self._subscribed("markers"):
                self._publish_markers()

    def _subscribed(self, name: str) -> bool:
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

    def _publish_markers(self) -> None:
        from tc_perception.nodes.markers import door_markers

        detector, locator = self._detector, self._detector.locator
        if locator:
            shown = locator.map_frame, dict(detector.door_states), detector.keepout.blocked
            if shown != self._markers:
                self._markers = shown
                self._publishers["markers"].publish(door_markers(locator.doors, *shown))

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
    values = {
        "state": reading.label,
        "confidence": f"{reading.confidence:.4f}",
        "door": reading.door,
        "guess": reading.guess,
        "count": reading.run,
        "reason": reading.reason,
    }
    level = DiagnosticStatus.WARN if reading.label == CLOSED else DiagnosticStatus.OK
    entry = status(name, reading.label, values, level)
    return DiagnosticArray(header=reading.observation.frame.header, status=[entry])
