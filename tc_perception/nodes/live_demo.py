"""Plays the demo's drive through a real door_classifier process, on this machine only."""

import os
import random
import subprocess
import sys
import time
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, LaserScan

from tc_perception.errors import GraphError
from tc_perception.nodes.client import connected, spin
from tc_perception.offline import topics
from tc_perception.offline.bags import Bag
from tc_perception.sensing.camera import stamp_of

START_WITHIN = 30.0
SCAN_FIELDS = ("angle_min", "angle_max", "angle_increment", "range_min", "range_max")


def play_live(
    drive: Path, model: Path, on_alert: Callable[[dict[str, Any]], None]
) -> dict[str, Any]:
    """The node's alerts, with times in seconds from the start of the drive."""
    _keep_dds_private()
    command = [sys.executable, "-m", "tc_perception.nodes.door_classifier"]
    arguments = ["--ros-args", "--log-level", "fatal", "-p", f"model:={model.resolve()}"]
    with Bag(drive) as bag, connected() as node, subprocess.Popen(command + arguments) as process:
        try:
            return _play(bag, node, on_alert)
        finally:
            process.terminate()


def _keep_dds_private() -> None:
    """By default DDS multicasts to the subnet, where a demo's alerts could reach a real robot."""
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    domains = [str(domain) for domain in range(60, 100)]
    os.environ["ROS_DOMAIN_ID"] = random.choice(
        [d for d in domains if d != os.environ.get("ROS_DOMAIN_ID")]
    )


def _play(bag: Bag, node: Node, on_alert: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    camera = topics.choose_camera(bag, None)
    sonar = next(topic.name for topic in bag.topics if topic.type.endswith("LaserScan"))
    images = node.create_publisher(CompressedImage, "image", 5)
    scans = node.create_publisher(LaserScan, "sonar", 5)
    result: dict[str, Any] = {"frames": 0, "readings": 0, "alerts": []}

    def alert(message: DiagnosticArray) -> None:
        values = {pair.key: pair.value for pair in message.status[0].values}
        time, confidence = round(stamp_of(message) - bag.start, 3), float(values["confidence"])
        result["alerts"].append(
            {
                "time": time,
                "state": values["state"],
                "confidence": confidence,
                "door": values["door"],
            }
        )
        on_alert(result["alerts"][-1])

    def reading(message: DiagnosticArray) -> None:
        result["readings"] += 1

    node.create_subscription(DiagnosticArray, "door/alert", alert, 10)
    node.create_subscription(DiagnosticArray, "door/reading", reading, 10)
    if not spin(
        node,
        START_WITHIN,
        lambda: images.get_subscription_count() and scans.get_subscription_count(),
    ):
        raise GraphError("door_classifier did not start, or DDS cannot reach it on localhost.")
    spin(node, 0.5)
    started = time.monotonic()
    for topic, bag_time, recorded in bag.messages([camera, sonar]):
        spin(node, bag_time - bag.start - (time.monotonic() - started))
        if topic == camera:
            result["frames"] += 1
            message = CompressedImage(
                format=recorded.format, data=array("B", recorded.data.tobytes())
            )
        else:
            fields = {name: getattr(recorded, name) for name in SCAN_FIELDS}
            message = LaserScan(ranges=array("f", recorded.ranges.tobytes()), **fields)
        stamp = recorded.header.stamp
        message.header.stamp.sec, message.header.stamp.nanosec = stamp.sec, stamp.nanosec
        (images if topic == camera else scans).publish(message)
    spin(node, 0.5)
    return result
