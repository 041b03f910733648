"""The whole node over DDS. It takes turns with its peers, on the same messages."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray

from benchmarks.speed import common
from benchmarks.speed.drivers import PROCESSES, SONARS, driving
from tc_perception.nodes.client import connected, spin
from tc_perception.nodes.live_demo import keep_dds_private
from tc_perception.sensing.camera import stamp_of
from tc_perception.settings import DoorSettings

SETTLE, SECONDS = 3, 8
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
    with driving(frame, size):
        watcher.compare(f"{size[0]}x{size[1]}", _node(folder), ["sensors"])


def door_in_view(watcher, folder, frame, size):
    name, taken = f"{size[0]}x{size[1]}, TF, a door in view", ["sensors", "camera_info", "tf"]
    with driving(frame, size, PROCESSES.Value("d", 0.0)):
        watcher.compare(name, _node(folder, mapped=True), taken, door="lab")


def plain_node(watcher, folder, frame):
    plain = [sys.executable, Path(__file__).with_name("peer_node.py"), folder / "examples.npz"]
    with driving(frame, common.VGA):
        watcher.compare("A plain node, 640x480", plain, ["sensors"])


def no_door_near(watcher, folder, frame):
    back = PROCESSES.Value("d", FAR)
    with driving(frame, common.VGA, back):
        watcher.compare("No door near", _node(folder, mapped=True), ["tf"])
        common.header("From standby", "Until the first reading")
        with running(_node(folder, mapped=True)):
            watcher.wait_for_standby()
            back.value = 0.0
            common.row("A jump to the door", common.duration(watcher.wait_for_reading()))
            near, speed = DoorSettings().door_distance - frame.distance, 2.0
            back.value = near + 10
            watcher.wait_for_standby()
            started = time.monotonic()
            while back.value > near:
                back.value = near + 10 - speed * (time.monotonic() - started)
                spin(watcher.node, 0.02)
            late = common.duration(watcher.wait_for_reading())
            common.row(f"Driving within `door_distance` at {speed:g} m/s", late)


def _node(folder, mapped=False):
    parameters = {"model": folder / "door.tcm", "sonar_topics": json.dumps(SONARS)}
    if mapped:
        parameters |= {"model": folder / "doorway.tcm", "doors": folder / "doors.yaml"}
    return [*NODE, *(f for name, value in parameters.items() for f in ("-p", f"{name}:={value}"))]


@contextmanager
def running(command):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


class Watcher:
    """An alert goes out just before its reading, so the readings' latency is also the alerts'."""

    def __init__(self, node):
        self.node, self._delays, self._judged, self._diagnostics = node, {}, set(), {}
        node.create_subscription(DiagnosticArray, "door/reading", self._on_reading, 100)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)

    def wait_for_reading(self):
        self._delays, started = {}, time.monotonic()
        self._wait_for("reading", lambda: self._delays)
        return time.monotonic() - started

    def wait_for_standby(self):
        self._diagnostics = {}
        self._wait_for("standby", lambda: self._diagnostics.get("standby") == "True")

    def compare(self, name, command, taken, door=None):
        """They take turns, since a second subscriber makes Fast DDS lose large frames."""
        with running([*LISTENER, *taken]) as pid:
            peer, peer_memory = self._cost(pid)
        with running(command) as pid:
            if "sensors" in taken:
                self.wait_for_reading()
            else:
                self.wait_for_standby()
            cpu, memory = self._cost(pid)
            delays, worst = [*self._delays.values()], self._diagnostics.get("worst latency (ms)")
        if door and door not in self._judged:
            raise RuntimeError(f"The door {door} was not judged.")
        common.row(
            name,
            f"{cpu:.1%}",
            f"{peer:.1%}",
            f"{cpu / peer:.2f}x",
            f"{memory:.0f} / {peer_memory:.0f} MB",
            f"{len(delays) / SECONDS:.1f} Hz",
            common.duration(float(worst) / 1000) if worst and delays else "",
            " / ".join(map(common.duration, np.percentile(delays, [50, 99]))) if delays else "",
        )

    def _cost(self, pid):
        """The share of a core, and the peak memory."""
        spin(self.node, SETTLE)
        self._delays, self._judged, self._diagnostics = {}, set(), {}
        before = _cpu_seconds(pid)
        spin(self.node, SECONDS)
        return (_cpu_seconds(pid) - before) / SECONDS, common.memory(pid, "VmHWM")

    def _wait_for(self, what, condition):
        if not spin(self.node, 30, condition):
            raise RuntimeError(f"No {what} came.")

    def _on_reading(self, message):
        self._delays.setdefault(stamp_of(message), time.time() - stamp_of(message))
        values = {pair.key: pair.value for pair in message.status[0].values}
        if values.get("guess") != "unknown":
            self._judged.add(values.get("door"))

    def _on_diagnostics(self, message):
        self._diagnostics = {pair.key: pair.value for s in message.status for pair in s.values}


def _cpu_seconds(pid):
    """Of all its threads, those of DDS included."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
