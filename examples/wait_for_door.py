"""Mission code at a door: wait for it to open, and report a failure to the collector.

    python3 wait_for_door.py lab --timeout 60 [--ros-args -r __ns:=/robot1]

Park facing the door first. The exit status is 0 once it is open, and 1 if time runs out.
"""

import argparse
import sys
import time

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.client import Client
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.utilities import remove_ros_args
from std_msgs.msg import String
from std_srvs.srv import Trigger


def values_of(message: DiagnosticArray) -> dict[str, str]:
    return {pair.key: pair.value for pair in message.status[0].values}


class DoorWatcher(Node):
    def __init__(self) -> None:
        super().__init__("wait_for_door")
        self._door, self._state = "", "unknown"
        self._in_view = ""
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(String, "door/state", self._on_state, latched)
        self.create_subscription(DiagnosticArray, "door/alert", self._on_alert, 10)
        # An alert from before we started is gone, but a confirming reading says the same.
        self.create_subscription(DiagnosticArray, "door/reading", self._on_reading, 1)
        self._blocked: Client = self.create_client(Trigger, "snapshot/blocked")

    def state_of(self, door: str) -> str:
        return self._state if door == self._door else "unknown"

    def wait_until_open(self, door: str, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while self.state_of(door) != "open" and time.monotonic() < deadline:
            rclpy.spin_once(self, timeout_sec=0.1)
        return self.state_of(door) == "open"

    def report_blocked(self, door: str) -> str:
        """Label the approach `closed`, for review. Also call this when driving through fails."""
        if door != self._in_view:  # The collector would label whichever door it saw last.
            return f"{door} is not in view, so nothing was labelled."
        if not self._blocked.wait_for_service(timeout_sec=2.0):
            return "No snapshot_collector is running."
        future = self._blocked.call_async(Trigger.Request())
        rclpy.spin_until_future_complete(self, future, timeout_sec=5.0)
        response = future.result()
        return response.message if response else "The collector does not answer."

    def _on_state(self, message: String) -> None:
        if message.data == "unknown":  # The last confirmation has lapsed.
            self._state = message.data

    def _on_alert(self, message: DiagnosticArray) -> None:
        values = values_of(message)
        self._door, self._state = values["door"], values["state"]

    def _on_reading(self, message: DiagnosticArray) -> None:
        values = values_of(message)
        self._in_view = values["door"]
        if values["count"] == "3":
            self._on_alert(message)


def main() -> int:
    parser = argparse.ArgumentParser(description="Wait for a named door to open.")
    parser.add_argument("door", help="its name in the door map")
    parser.add_argument("--timeout", type=float, default=60.0, help="seconds (default: 60)")
    options = parser.parse_args(remove_ros_args()[1:])
    rclpy.init()
    watcher = DoorWatcher()
    opened = watcher.wait_until_open(options.door, options.timeout)
    print(f"{options.door} is {watcher.state_of(options.door)}.")
    if not opened:
        print(watcher.report_blocked(options.door))
    rclpy.shutdown()
    return 0 if opened else 1


if __name__ == "__main__":
    sys.exit(main())
