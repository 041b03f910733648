"""20,000 frames through the real node, with publisher restarts and model swaps."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, LaserScan

from benchmarks.speed import common
from benchmarks.speed.node import NODE
from tc_perception.nodes.client import connected, spin
from tc_perception.nodes.live_demo import keep_dds_private

FRAMES, LAP = 20_000, 1_000
PERIOD_NS = 10**8


def main():
    from graph import to_ros
    from image_messages import image_message
    from world import scan

    keep_dds_private()
    images = [to_ros(image_message(rgb)) for rgb in common.frames((320, 240))]
    pairs = list(zip((to_ros(scan(frame.ranges)) for frame in common.drive()), images, strict=True))
    with TemporaryDirectory() as name, connected() as node, Path(name, "log").open("w+") as log:
        model, live = common.write_model(Path(name)), Path(name, "live.tcm")
        shutil.copy(model, live)
        command = [*NODE, "-p", f"model:={live}", "-p", "use_sim_time:=true"]
        with subprocess.Popen(command, stderr=log) as process:
            try:
                laps = []
                for first in range(0, FRAMES, LAP):
                    laps.append((_lap(node, pairs, first), common.memory(process.pid, "RssAnon")))
                    shutil.copy(model, live.with_suffix(".new")).replace(live)
            finally:
                process.terminate()
        swaps = Path(name, "log").read_text().count("Using the model") - 1
    readings, memory = zip(*laps, strict=True)
    common.header(
        "Frames", "Readings", "Publisher restarts", "Model swaps", "Own memory after each lap"
    )
    common.row(
        f"{FRAMES:,}",
        f"{sum(readings):,}",
        len(laps) - 1,
        swaps,
        f"{min(memory):.1f} to {max(memory):.1f} MB",
    )


def _lap(node, pairs, first):
    """New publishers send a lap of frames, each once the last is answered.

    The node paces readings by its clock, so /clock advances by one reading period for each frame.
    """
    heard = []
    subscription = node.create_subscription(DiagnosticArray, "door/reading", heard.append, 10)
    publishers = (
        node.create_publisher(LaserScan, "sonar", 1),
        node.create_publisher(Image, "image", 1),
    )
    clock = node.create_publisher(Clock, "/clock", 1)
    spin(node, 30, lambda: all(one.get_subscription_count() for one in (clock, *publishers)))
    spin(node, 0.3)
    for number in range(first, first + LAP):
        before, now = len(heard), Time(seconds=1000, nanoseconds=number * PERIOD_NS).to_msg()
        clock.publish(Clock(clock=now))
        for publisher, message in zip(publishers, pairs[number % len(pairs)], strict=True):
            message.header.stamp = now
            publisher.publish(message)
        spin(node, 0.1, lambda before=before: len(heard) > before)
    node.destroy_subscription(subscription)
    for publisher in (clock, *publishers):
        node.destroy_publisher(publisher)
    return len(heard)
