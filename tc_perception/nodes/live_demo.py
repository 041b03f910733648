"""The demo through the real nodes, each in its own process, on this machine only."""

import json
import os
import random
import subprocess
import sys
import time
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, LaserScan

from tc_perception.errors import GraphError
from tc_perception.nodes.client import CollectorClient, connected, spin
from tc_perception.offline.bags import Bag
from tc_perception.offline.demo import DATA, DRIVE, MODEL, SPANS, TEACHING
from tc_perception.offline.ingest.spans import read_spans, span_at
from tc_perception.progress import Progress
from tc_perception.sensing.camera import stamp_of

TIMEOUT = 60.0
SECONDS_A_SNAPSHOT = 0.08
SCAN_FIELDS = ("angle_min", "angle_max", "angle_increment", "range_min", "range_max")


def keep_dds_private() -> None:
    """By default DDS multicasts to the subnet, where a demo's alerts could reach a real robot."""
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    others = [str(d) for d in range(60, 100) if str(d) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_DOMAIN_ID"] = random.choice(others)


def teach(folder: Path, progress: Progress) -> dict[str, Any]:
    """Record the teaching bag with snapshot_collector, and have it re-cluster."""
    files = {"data": folder / DATA, "model": folder / MODEL}
    with Bag(TEACHING) as bag, _robot("snapshot_collector", files) as robot:
        collector = CollectorClient(robot.node)
        spans = read_spans(SPANS, bag.start, bag.end)
        for offset, message in _messages(bag):
            span = span_at(spans, offset)
            if span and span.label != collector.status["label"]:
                spin(robot.node, 0.3)  # So that no view in flight takes the next label.
                collector.set("label", span.label)
            robot.publish(message)
            spin(robot.node, SECONDS_A_SNAPSHOT / 2)
            if not collector.status["recording"]:
                with suppress(GraphError):  # Until the first frame and sweep have arrived.
                    collector.call("start")
            progress("Collecting", round(offset), round(bag.end - bag.start))
        collector.call("stop")
        collector.call("recluster")
        spin(
            robot.node,
            TIMEOUT,
            lambda: collector.status["recluster"]["state"] in ("done", "failed"),
        )
        outcome = collector.status["recluster"]
    if "result" not in outcome:
        raise GraphError(f"Re-clustering failed. {outcome.get('error', 'It took too long.')}")
    return outcome["result"]


def drive(
    folder: Path, on_alert: Callable[[dict[str, Any]], None], progress: Progress
) -> dict[str, Any]:
    """Play the drive to door_classifier. Times are in seconds from the start of the drive."""
    result: dict[str, Any] = {"frames": 0, "readings": 0, "alerts": []}

    def alert(message: DiagnosticArray) -> None:
        values: dict[str, Any] = {pair.key: pair.value for pair in message.status[0].values}
        offset, confidence = round(stamp_of(message) - bag.start, 3), float(values["confidence"])
        result["alerts"].append(
            {
                "time": offset,
                "state": values["state"],
                "confidence": confidence,
                "door": values["door"],
            }
        )
        on_alert(result["alerts"][-1])

    def reading(message: DiagnosticArray) -> None:
        result["readings"] += 1

    with Bag(DRIVE) as bag, _robot("door_classifier", {"model": folder / MODEL}) as robot:
        robot.node.create_subscription(DiagnosticArray, "door/alert", alert, 10)
        robot.node.create_subscription(DiagnosticArray, "door/reading", reading, 10)
        spin(robot.node, 0.5)
        started = time.monotonic()
        for offset, message in _messages(bag):
            spin(robot.node, offset - (time.monotonic() - started))
            robot.publish(message)
            progress("Driving", round(offset), round(bag.end - bag.start))
            result["frames"] += isinstance(message, CompressedImage)
        spin(robot.node, 0.5)
    return result


class _Robot:
    """Stands in for the camera's and the sonar's drivers."""

    def __init__(self, node: Node) -> None:
        self.node = node
        kinds = {CompressedImage: "image", LaserScan: "sonar"}
        self._publishers: dict[Any, Any] = {
            kind: node.create_publisher(kind, topic, 5) for kind, topic in kinds.items()
        }

    def is_connected(self) -> bool:
        return all(publisher.get_subscription_count() for publisher in self._publishers.values())

    def publish(self, message: Any) -> None:
        self._publishers[type(message)].publish(message)


@contextmanager
def _robot(executable: str, files: dict[str, Path]) -> Iterator[_Robot]:
    command = [
        sys.executable,
        "-m",
        f"tc_perception.nodes.{executable}",
        "--ros-args",
        "--log-level",
        "fatal",
    ]
    for name, path in files.items():
        command += ["-p", f"{name}:={json.dumps(str(path), ensure_ascii=False)}"]
    with connected() as node, subprocess.Popen(command) as process:
        try:
            robot = _Robot(node)
            spin(node, TIMEOUT, lambda: robot.is_connected() or process.poll() is not None)
            if not robot.is_connected():
                raise GraphError(
                    f"{executable} did not start, or DDS cannot reach it on localhost."
                )
            yield robot
        finally:
            process.terminate()


def _messages(bag: Bag) -> Iterator[tuple[float, Any]]:
    """The recording's frames and scans as rclpy messages, with seconds from its start."""
    names = [t.name for t in bag.topics if t.type.endswith(("CompressedImage", "LaserScan"))]
    for _, bag_time, recorded in bag.messages(names):
        message: Any
        if hasattr(recorded, "ranges"):
            fields = {name: getattr(recorded, name) for name in SCAN_FIELDS}
            message = LaserScan(ranges=array("f", recorded.ranges.tobytes()), **fields)
        else:
            message = CompressedImage(
                format=recorded.format, data=array("B", recorded.data.tobytes())
            )
        stamp = recorded.header.stamp
        message.header.stamp.sec, message.header.stamp.nanosec = stamp.sec, stamp.nanosec
        yield bag_time - bag.start, message
