"""door/states: every mapped door's last confirmed state, as a message and back."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import isfinite

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.time import Time

from tc_perception.labels import CLOSED, UNKNOWN
from tc_perception.nodes.diagnostics import status
from tc_perception.pipeline.detector import Confirmation
from tc_perception.sensing.camera import stamp_of

STATES_TYPE = "diagnostic_msgs/msg/DiagnosticArray"


def states_message(
    names: Sequence[str],
    confirmations: Mapping[str, Confirmation],
    blocked: Sequence[str],
    now: float,
    stamp: Time,
) -> DiagnosticArray:
    """One status a door. `now` is the detector's time at `stamp`, from which the ages count."""
    message = DiagnosticArray()
    message.header.stamp = stamp.to_msg()
    for name in names:
        state, time, _ = confirmations.get(name, (UNKNOWN, float("-inf"), ""))
        values = {
            "door": name,
            "state": state,
            "age": f"{max(now - time, 0):.3f}",
            "blocked": str(name in blocked).lower(),
        }
        level = DiagnosticStatus.WARN if state == CLOSED else DiagnosticStatus.OK
        message.status.append(status(name, state, values, level))
    return message


def confirmations_in(
    message: DiagnosticArray, source: str, epoch: float
) -> dict[str, Confirmation]:
    """`epoch` is ROS time less the detector's. A status without a finite age is left out."""
    confirmations = {}
    for entry in message.status:
        with suppress(KeyError, ValueError):
            age = float({pair.key: pair.value for pair in entry.values}["age"])
            if isfinite(age):
                time = stamp_of(message) - age - epoch
                confirmations[entry.name] = Confirmation(entry.message, time, source)
    return confirmations
