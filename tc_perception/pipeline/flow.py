"""What a Detector and a Recorder share: the inputs through which a node or a bag drives them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Generic, TypeVar

from tc_perception.doors.door_map import Door, load_doors
from tc_perception.doors.locator import Locator
from tc_perception.doors.poses import Pose
from tc_perception.fault import Fault
from tc_perception.pipeline.doorways import DoorwayFinder
from tc_perception.sensing.camera import SILENT_AFTER
from tc_perception.sensing.pairing import Observation, Sensors
from tc_perception.settings import DoorSettings, SensorSettings

Result = TypeVar("Result", covariant=True)


class Flow(ABC, Generic[Result]):
    """`time` is the node's or the bag's clock. A malformed message is a fault, never an error."""

    def __init__(self, sensors: SensorSettings, doors: DoorSettings) -> None:
        self.locator = Locator(load_doors(doors.doors), doors) if doors.doors else None
        self.sensors = Sensors(sensors, self.reset, lambda: self.pose)
        self.finder = DoorwayFinder(self.locator, self.sensors, doors) if self.locator else None
        if self.locator:
            self.sensors.get_mount = self.locator.mount

    @abstractmethod
    def _process(self, observation: Observation | None) -> Result | None:
        """Called for each frame and sweep, with None unless it completes an observation."""

    @abstractmethod
    def _on_move(self, locator: Locator, time: float) -> None:
        """The robot's pose may have changed."""

    @abstractmethod
    def reset(self) -> None:
        """Forget what was seen, as when the clock goes backwards."""

    @property
    def pose(self) -> Pose | None:
        return self.locator.pose if self.locator else None

    def reading(self, observation: Observation | None) -> AbstractContextManager[None]:
        """Within this context, poses are those at the stamp of the observation's frame."""
        if self.locator and observation:
            return self.locator.reading(observation.frame)
        return nullcontext()

    def set_doors(self, doors: Sequence[Door]) -> None:
        """Replace the doors of a flow that was made with a door map."""
        if self.locator:
            self.locator.doors = list(doors)

    def on_image(self, message: Any, time: float) -> Result | None:
        self.tick(time)
        with self.reading(observation := self.sensors.on_image(message, time)):
            return self._process(observation)

    def on_sonar(self, message: Any, time: float, topic: str = "") -> Result | None:
        self.tick(time)
        if observation := self.sensors.on_sonar(message, time, topic):
            with self.reading(observation):
                return self._process(observation)
        return self._process(None)

    def on_pose(self, message: Any, time: float) -> None:
        self.tick(time)
        if self.locator:
            self.locator.tracker.on_pose(message)
            self._on_move(self.locator, time)

    def on_odometry(self, message: Any, time: float) -> None:
        self.tick(time)
        if self.locator:
            self.locator.tracker.on_odometry(message)
            self._on_move(self.locator, time)

    def on_tf(self, message: Any, time: float, static: bool = False) -> None:
        self.tick(time)
        if self.locator:
            self.locator.tracker.transforms.add(message, time, static)
            self._on_move(self.locator, time)

    def on_map(self, message: Any, time: float) -> None:
        self.tick(time)
        if self.locator:
            self.locator.on_map(message)

    def on_footprint(self, message: Any, time: float) -> None:
        self.tick(time)

    def on_camera_info(self, message: Any, time: float) -> None:
        self.tick(time)
        if self.locator:
            self.locator.camera_info = message

    def tick(self, time: float) -> None:
        """Advance the clock. Call it a few times a second, so that silence is noticed."""
        self.sensors.tick(time)
        if self.locator:
            self.locator.tracker.tick(time)

    def interrupt(self) -> None:
        """The clock has stopped, so the last observation may be out of date."""
        self.sensors.latest = None

    def faults(self, time: float) -> list[Fault]:
        """Just after start-up, a missing pose or map is not yet a fault."""
        navigation = self.locator.faults() if self.locator else []
        if self.sensors.uptime(time) <= SILENT_AFTER:
            navigation = [f for f in navigation if f.code not in ("silent", "missing link")]
        return self.sensors.faults(time) + navigation
