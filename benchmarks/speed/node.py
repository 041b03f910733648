"""The whole node over DDS. It runs at the same time as its peers, on the same messages."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray

from benchmarks.speed import common
from benchmarks.speed.drivers import PROCESSES, SONARS, driving
from tc_perception.nodes.client import connected, spin
from tc_perception.nodes.live_demo import keep_dds_private
from tc_perception.sensing.camera import stamp_of

SECONDS = 12
NODE = (sys.executable, "-m", "tc_perception.nodes.door_classifier", "--ros-args")
LISTENER = (sys.executable, "-m", "benchmarks.speed.peer_listener")
FAR = 20.0  # Metres behind the start of the drive.

COLUMNS = (
    "Node",
    "CPU",
    "Listener's CPU",
    "Ratio",
    "Peak memory / listener's",
    "Readings",
    "Arrival to alert, worst",
    "Stamp to subscriber, median / p99",
)


def main():
    keep_dds_private()
    with TemporaryDirectory() as name, connected() as node:
        folder, watcher = Path(name), Watcher(node)
        common.write_model(folder)
        common.write_doorway_model(folder)
        np.savez(folder / "examples.npz", **dict(zip("Xy", common.examples(), strict=False)))
        frame = common.drive()[0]
        common.header(*COLUMNS)
        for size in (common.VGA, common.FULL_HD):
            whole_frame(watcher, folder, frame, size)
            door_in_view(watcher, folder, frame, size)
        plain_node(watcher, folder, frame)
        no_door_near(watcher, folder, frame)


def whole_frame(watcher, folder, frame, size):
    with driving(frame, size), running(_node(folder), [*LISTENER, "sensors"]) as pids:
        watcher.measure(f"{size[0]}x{size[1]}", *pids)


def door_in_view(watcher, folder, frame, size):
    commands = _node(folder, mapped=True), [*LISTENER, "sensors", "camera_info", "tf"]
    with driving(frame, size, PROCESSES.Value("d", 0.0)), running(*commands) as pids:
        watcher.measure(f"{size[0]}x{size[1]}, TF, a door in view", *pids, door="lab")


def plain_node(watcher, folder, frame):
    plain = [sys.executable, Path(__file__).with_name("peer_node.py"), folder / "examples.npz"]
    with driving(frame, common.VGA), running(plain, [*LISTENER, "sensors"]) as pids:
        watcher.measure("A plain node, 640x480", *pids)


def no_door_near(watcher, folder, frame):
    back, commands = PROCESSES.Value("d", FAR), (_node(folder, mapped=True), [*LISTENER, "tf"])
    with driving(frame, common.VGA, back), running(*commands) as pids:
        watcher.measure("No door near", *pids, settle=5)
        common.header("From standby to the first reading", "Time")
        back.value = 0.0
        common.row("After a jump to the door", common.duration(watcher.wait_for_reading()))
        near, speed = 6.0 - frame.distance, 2.0
        back.value = near + 10
        spin(watcher.node, 4)
        started = time.monotonic()
        while back.value > near:
            back.value = near + 10 - speed * (time.monotonic() - started)
            spin(watcher.node, 0.02)
        late = common.duration(watcher.wait_for_reading())
        common.row(f"After driving within `door_distance` at {speed:g} m/s", late)


def _node(folder, mapped=False):
    parameters = {"model": folder / "door.tcm", "sonar_topics": json.dumps(SONARS)}
    if mapped:
        parameters |= {"model": folder / "doorway.tcm", "doors": folder / "doors.yaml"}
    return [*NODE, *(f for name, value in parameters.items() for f in ("-p", f"{name}:={value}"))]


@contextmanager
def running(*commands):
    with ExitStack() as stack:
        processes = [
            stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            for command in commands
        ]
        for process in processes:
            stack.callback(process.terminate)
        yield [process.pid for process in processes]


class Watcher:
    """An alert goes out just before its reading, so the readings' latency is also the alerts'."""

    def __init__(self, node):
        self.node, self._delays, self._latencies, self._judged = node, {}, [], set()
        node.create_subscription(DiagnosticArray, "door/reading", self._on_reading, 100)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)

    def wait_for_reading(self):
        self._delays, started = {}, time.monotonic()
        if not spin(self.node, 30, lambda: self._delays):
            raise RuntimeError("No reading came.")
        return time.monotonic() - started

    def measure(self, name, pid, listener, door=None, settle=3):
        spin(self.node, 0.5)
        self.wait_for_reading()
        spin(self.node, settle)
        self._delays, self._latencies, self._judged = {}, [0.0], set()
        before = np.array([_cpu_seconds(pid), _cpu_seconds(listener)])
        spin(self.node, SECONDS)
        cpu, peer = ([_cpu_seconds(pid), _cpu_seconds(listener)] - before) / SECONDS
        if door and door not in self._judged:
            raise RuntimeError(f"The door {door} was not judged.")
        delays, worst = list(self._delays.values()), self._latencies[-1]
        common.row(
            name,
            f"{cpu:.1%}",
            f"{peer:.1%}",
            f"{cpu / peer:.2f}x",
            f"{common.memory(pid, 'VmHWM'):.0f} / {common.memory(listener, 'VmHWM'):.0f} MB",
            f"{len(delays) / SECONDS:.1f} Hz",
            common.duration(worst) if worst and delays else "",
            " / ".join(map(common.duration, np.percentile(delays, [50, 99]))) if delays else "",
        )

    def _on_reading(self, message):
        self._delays.setdefault(stamp_of(message), time.time() - stamp_of(message))
        values = {pair.key: pair.value for pair in message.status[0].values}
        if values.get("guess") != "unknown":
            self._judged.add(values.get("door"))

    def _on_diagnostics(self, message):
        for pair in (pair for status in message.status for pair in status.values):
            if "latency" in pair.key:
                self._latencies.append(float(pair.value) / 1000)


def _cpu_seconds(pid):
    """Of all its threads, those of DDS included."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
