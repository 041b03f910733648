"""The interface through which a node or a bag drives a Detector or a Recorder."""

from typing import Any, Protocol, TypeVar

from tc_perception.doors.locator import Locator
from tc_perception.fault import Fault
from tc_perception.sensing.camera import SILENT_AFTER
from tc_perception.sensing.pairing import Sensors

Result = TypeVar("Result", covariant=True)


class Flow(Protocol[Result]):
    """`time` is the node's or the bag's clock. A malformed message is a fault, never an error."""

    sensors: Sensors
    locator: Locator | None

    def on_image(self, message: Any, time: float) -> Result | None: ...

    def on_sonar(self, message: Any, time: float, topic: str = "") -> Result | None: ...

    def on_pose(self, message: Any, time: float) -> None: ...

    def on_odometry(self, message: Any, time: float) -> None: ...

    def on_map(self, message: Any, time: float) -> None: ...

    def tick(self, time: float) -> None:
        """Advance the clock. Call it a few times a second, so that silence is noticed."""

    def interrupt(self) -> None:
        """The clock has stopped, so the last observation may be out of date."""

    def faults(self, time: float) -> list[Fault]: ...


def input_faults(sensors: Sensors, locator: Locator | None, time: float) -> list[Fault]:
    """The faults of all inputs. Just after start-up, a missing pose or map is not yet one."""
    navigation = locator.faults() if locator else []
    if sensors.uptime(time) <= SILENT_AFTER:
        navigation = [fault for fault in navigation if fault.code != "silent"]
    return sensors.faults(time) + navigation
