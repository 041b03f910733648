"""The whole node beside a plain one, over DDS, with 30 fps and 24 Range topics at 10 Hz."""

import json
import multiprocessing
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Range

from benchmarks.speed import common
from tc_perception.nodes.client import connected, spin
from tc_perception.nodes.live_demo import keep_dds_private
from tc_perception.sensing.camera import stamp_of
from tc_perception.sensing.frozen import MAX_BUFFERS

NAMES = [f"sonar_{beam}" for beam in range(24)]
SECONDS, ROUNDS, STARTS = 12, 3, 11
NODE = (sys.executable, "-m", "tc_perception.nodes.door_classifier", "--ros-args")


def main():
    keep_dds_private()
    with TemporaryDirectory() as name, connected() as node:
        model, examples = common.write_model(Path(name)), Path(name, "examples.npz")
        np.savez(examples, **dict(zip("Xy", common.examples(), strict=False)))
        parameters = "-p", f"model:={model}", "-p", f"sonar_topics:={json.dumps(NAMES)}"
        commands = {
            "door_classifier": [*NODE, *parameters],
            "plain node": [sys.executable, Path(__file__).with_name("peer_node.py"), examples],
        }
        listener = _Listener(node)
        _costs(listener, commands)
        _starts(listener, commands)


def _costs(listener, commands):
    common.header(
        "Node", "CPU", "Peak memory", "Readings", "Publish to reading, p99", "In the node"
    )
    for width, height in (common.VGA, common.FULL_HD):
        with _drivers((width, height)):
            rounds = [[listener.cost(c) for c in commands.values()] for _ in range(ROUNDS)]
        for who, (cpu, memory, rate, *delays) in zip(commands, np.median(rounds, 0), strict=True):
            times = (common.duration(seconds) if seconds else "" for seconds in delays)
            common.row(
                f"{who}, {width}x{height}",
                f"{cpu:.1%}",
                f"{memory:.0f} MB",
                f"{rate:.1f} Hz",
                *times,
            )


def _starts(listener, commands):
    common.header("Start to first reading", "Least", "Median", "Most")
    with _drivers(common.VGA):
        rounds = [[listener.start(c) for c in commands.values()] for _ in range(STARTS)]
    for who, times in zip(commands, np.percentile(rounds, [0, 50, 100], axis=0).T, strict=True):
        common.row(who, *map(common.duration, times))


class _Listener:
    def __init__(self, node):
        self._node, self._delays, self._latency = node, [], 0.0
        node.create_subscription(DiagnosticArray, "door/reading", self._on_reading, 100)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)

    def start(self, command):
        started = time.monotonic()
        with self._running(command):
            return time.monotonic() - started

    def cost(self, command):
        with self._running(command) as pid:
            spin(self._node, 2)
            self._delays, self._latency, before = [], 0.0, _cpu_seconds(pid)
            spin(self._node, SECONDS)
            cpu, rate = (_cpu_seconds(pid) - before) / SECONDS, len(self._delays) / SECONDS
            memory = common.memory(pid, "VmHWM")
            return cpu, memory, rate, np.percentile(self._delays, 99), self._latency

    @contextmanager
    def _running(self, command):
        """From the node's first reading."""
        self._delays = []
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                if not spin(self._node, 30, lambda: self._delays):
                    raise RuntimeError(f"No reading came from {command}")
                yield process.pid
            finally:
                process.terminate()
        spin(self._node, 2)

    def _on_reading(self, message):
        self._delays.append(time.time() - stamp_of(message))

    def _on_diagnostics(self, message):
        for pair in (pair for status in message.status for pair in status.values):
            if "latency" in pair.key:
                self._latency = float(pair.value) / 1000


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
    # A shorter cycle of pictures would be taken for a frozen camera.
    pictures = common.frames(size)[: MAX_BUFFERS + 1]
    work = (_camera, pictures), (_ring, common.drive()[0].ranges)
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
