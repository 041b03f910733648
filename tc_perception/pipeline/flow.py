"""What detecting and collecting share: messages in, one observation at a time out."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from tc_perception.doors.door_map import load_doors
from tc_perception.doors.locator import Locator
from tc_perception.doors.poses import Pose
from tc_perception.errors import SensorError
from tc_perception.fault import Fault
from tc_perception.sensing.camera import SILENT_AFTER
from tc_perception.sensing.pairing import Observation, Sensors
from tc_perception.settings import DoorSettings, SensorSettings

Result = TypeVar("Result")


class Flow(ABC, Generic[Result]):
    """Pairs the sensors and tracks the robot. A malformed message is a fault, never an error."""

    def __init__(self, sensors: SensorSettings, doors: DoorSettings) -> None:
        self.sensors = Sensors(sensors, on_rewind=self._rewind)
        self.locator = Locator(load_doors(doors.doors), doors) if doors.doors else None

    @property
    def pose(self) -> Pose | None:
        """The robot's pose, where there is a door map and the pose can be trusted."""
        return self.locator.pose if self.locator else None

    def on_image(self, message: Any, time: float) -> Result | None:
        self.tick(time)
        return self._observe(self.sensors.on_image(message, time))

    def on_sonar(self, message: Any, time: float, topic: str = "") -> Result | None:
        self.tick(time)
        return self._observe(self.sensors.on_sonar(message, time, topic))

    def on_pose(self, message: Any, time: float) -> None:
        self.tick(time)
        if self.locator:
            self.locator.tracker.on_pose(message)

    def on_odometry(self, message: Any, time: float) -> None:
        self.tick(time)
        if self.locator:
            self.locator.tracker.on_odometry(message)

    def on_map(self, message: Any, time: float) -> None:
        self.tick(time)
        if self.locator:
            self.locator.on_map(message)

    def tick(self, time: float) -> None:
        """Let time pass. Call it a few times a second, so that silence is noticed."""
        if self.sensors.tick(time) and self.locator:
            self.locator.tracker.reset()

    def interrupt(self) -> None:
        """Time has stopped, so what was last seen may no longer be true."""
        self.sensors.latest = None

    def faults(self, time: float) -> list[Fault]:
        navigation = self.locator.faults() if self.locator else []
        # A pose or a map that is merely a moment behind the start is no fault.
        settled = self.sensors.uptime(time) > SILENT_AFTER
        return self.sensors.faults(time) + [f for f in navigation if settled or f.code != "silent"]

    def _observe(self, observation: Observation | None) -> Result | None:
        if observation is None:
            return None
        try:
            return self._use(observation)
        except SensorError as error:
            self.sensors.report_unreadable(error, observation.time)
            return None

    @abstractmethod
    def _use(self, observation: Observation) -> Result | None:
        """Act on an observation. May raise SensorError if its frame cannot be decoded."""

    @abstractmethod
    def _rewind(self) -> None:
        """Forget what was learned from before time went backwards."""
