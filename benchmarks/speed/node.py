"""The whole node beside a plain one, over DDS, with 30 fps and 24 Range topics at 10 Hz."""

import json
import multiprocessing
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Range

from benchmarks.speed import common
from tc_perception.nodes.client import connected, spin
from tc_perception.nodes.live_demo import keep_dds_private
from tc_perception.sensing.camera import stamp_of

NAMES = [f"sonar_{beam}" for beam in range(24)]
SECONDS, ROUNDS = 12, 3
NODE = (sys.executable, "-m", "tc_perception.nodes.door_classifier", "--ros-args")


def main():
    keep_dds_private()
    with TemporaryDirectory() as name:
        model, examples = common.write_model(Path(name)), Path(name, "examples.npz")
        np.savez(examples, **dict(zip("Xy", common.examples(), strict=False)))
        commands = {
            "door_classifier": [
                *NODE,
                "-p",
                f"model:={model}",
                "-p",
                f"sonar_topics:={json.dumps(NAMES)}",
            ],
            "plain node": [sys.executable, Path(__file__).with_name("peer_node.py"), examples],
        }
        columns = (
            "CPU",
            "Memory",
            "Readings",
            "Start to first reading",
            "Publish to reading, p99",
            "In the node, worst of 100",
        )
        common.header("Node", *columns)
        for size in (common.VGA, common.FULL_HD):
            results = defaultdict(list)
            with connected() as node, _drivers(size):
                heard = []
                for topic in ("door/reading", "/diagnostics"):
                    node.create_subscription(
                        DiagnosticArray,
                        topic,
                        lambda m, t=topic, h=heard: h.append((t, time.time(), m)),
                        100,
                    )
                for _ in range(ROUNDS):
                    for who, command in commands.items():
                        results[who].append(_measure(node, command, heard))
            for who, rounds in results.items():
                cpu, memory, rate, start, delay, inside = map(median, zip(*rounds, strict=True))
                times = (
                    common.duration(seconds) if seconds else ""
                    for seconds in (start, delay, inside)
                )
                common.row(
                    f"{who}, {size[0]}x{size[1]}",
                    f"{cpu:.1%}",
                    f"{memory:.0f} MB",
                    f"{rate:.1f} Hz",
                    *times,
                )


def _measure(node, command, heard):
    def readings():
        return [(at, message) for topic, at, message in heard if topic == "door/reading"]

    heard.clear()
    started = time.time()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            if not spin(node, 30, readings):
                raise RuntimeError(f"No reading came from {command}")
            start = readings()[0][0] - started
            spin(node, 2)
            heard.clear()
            before = _cpu_seconds(process.pid)
            spin(node, SECONDS)
            cpu, memory = (
                (_cpu_seconds(process.pid) - before) / SECONDS,
                common.memory(process.pid, "VmHWM"),
            )
            delays = [at - stamp_of(message) for at, message in readings()]
            values = (v for _, _, message in heard for s in message.status for v in s.values)
            inside = [float(value.value) / 1000 for value in values if "latency" in value.key]
        finally:
            process.terminate()
    spin(node, 1)
    return (
        cpu,
        memory,
        len(delays) / SECONDS,
        start,
        np.percentile(delays, 99),
        inside[-1] if inside else 0,
    )


def _cpu_seconds(pid):
    """Of all its threads, those of DDS included."""
    return (
        sum(int(f.read_text().split()[0]) for f in Path(f"/proc/{pid}/task").glob("*/schedstat"))
        / 1e9
    )


@contextmanager
def _drivers(size):
    """The camera and the ring each have a process, as on a robot."""
    context = multiprocessing.get_context("spawn")
    stop = context.Event()
    work = (_camera, common.frames(size)[:7]), (_ring, common.drive()[0].ranges)
    processes = [context.Process(target=driver, args=(data, stop)) for driver, data in work]
    for process in processes:
        process.start()
    time.sleep(3)
    try:
        yield
    finally:
        stop.set()
        for process in processes:
            process.join()


def _camera(pictures, stop):
    from graph import to_ros
    from image_messages import image_message

    _publish(30, ["image"], [to_ros(image_message(rgb)) for rgb in pictures], stop)


def _ring(ranges, stop):
    _publish(
        240, NAMES, [Range(range=float(r), min_range=0.1, max_range=5.0) for r in ranges], stop
    )


def _publish(rate, topics, messages, stop):
    with connected() as node:
        publishers = [node.create_publisher(type(messages[0]), topic, 10) for topic in topics]
        first = time.monotonic()
        for number in count():
            if stop.wait(max(first + number / rate - time.monotonic(), 0)):
                return
            message = messages[number % len(messages)]
            message.header.stamp = node.get_clock().now().to_msg()
            publishers[number % len(publishers)].publish(message)
