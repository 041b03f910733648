"""The upper flow: messages to readings, a confirmed state, alerts and blocked doorways."""

from typing import Any, NamedTuple

import numpy as np

from tc_perception.doors.door_map import Door
from tc_perception.doors.gate import Gate
from tc_perception.doors.keepout import Keepout
from tc_perception.doors.viewpoints import Viewpoints
from tc_perception.errors import SensorError, StorageError
from tc_perception.fault import Fault
from tc_perception.labels import CLOSED, OPEN, UNKNOWN
from tc_perception.pipeline.flow import Flow
from tc_perception.pipeline.model import Model
from tc_perception.pipeline.vectors import Vectoriser
from tc_perception.sensing.pairing import Observation
from tc_perception.settings import DoorSettings, GateSettings, KeepoutSettings, SensorSettings


class Reading(NamedTuple):
    """One judged observation. `label` is `guess` where it counts, and else `unknown`, for `reason`.

    `doubtful` says that the model itself was unsure, `example` is the nearest one's row in
    `Model.grids`, `run` counts agreeing readings, and `alert` says that this one changed the state.
    """

    observation: Observation
    label: str
    guess: str
    confidence: float
    reason: str
    doubtful: bool
    door: str
    example: int
    run: int
    alert: bool


class Detector(Flow[Reading]):
    """The one object behind the live node and bag replay."""

    def __init__(
        self,
        model: Model | None,
        sensors: SensorSettings | None = None,
        gate: GateSettings | None = None,
        doors: DoorSettings | None = None,
        keepout: KeepoutSettings | None = None,
    ) -> None:
        self._doors = doors or DoorSettings()
        super().__init__(sensors or SensorSettings(), self._doors)
        self.gate = Gate(gate)
        self.keepout = Keepout(keepout or KeepoutSettings())
        self.door_states: dict[str, str] = {}
        self.model: Model | None = None
        self.sensor_mismatch = self.reason = ""
        self.sensors.use_sonar = False
        if model:
            self.set_model(model)

    @property
    def state(self) -> str:
        return self.gate.state

    def set_model(self, model: Model) -> None:
        """Use a new model, or raise and keep the old one if it does not fit the sensors."""
        ring = self.sensors.ring
        # At start-up a silent ring may yet come. Later, a working model is not given up for it.
        absent = ring is None or (ring.heard is None and self.model and not self.sensors.use_sonar)
        beams = 0 if absent else self.sensors.settings.beams
        sensor_mismatch = model.sensor_mismatch(beams, self.sensors.reach)
        if sensor_mismatch:
            raise StorageError(sensor_mismatch)
        self._vectoriser = Vectoriser(model.layout)
        self._viewpoints = {
            door.name: Viewpoints(model.expert(door.name).viewpoints, self._doors)
            for door in (self.locator.doors if self.locator else ())
        }
        self.model, self.sensor_mismatch = model, ""
        self.sensors.use_sonar = model.layout.beams > 0
        self.gate.restart()

    def on_pose(self, message: Any, time: float) -> None:
        super().on_pose(message, time)
        if pose := self.pose:
            self.keepout.lift_entered(pose)

    def on_map(self, message: Any, time: float) -> None:
        super().on_map(message, time)
        if self.locator and self.locator.floor:
            self.keepout.follow(self.locator.floor)

    def tick(self, time: float) -> None:
        super().tick(time)
        if self.sensors.camera.frozen:  # Its last readings were of a picture that is long past.
            self.gate.reset()
        self.gate.tick(time)
        self.keepout.tick(time)

    def clear(self) -> None:
        """Lift every block. A door still in view needs three new readings to be blocked again."""
        self.keepout.clear()
        self.gate.restart()
        self.door_states.clear()

    def interrupt(self) -> None:
        super().interrupt()
        self.gate.reset()

    def reset(self) -> None:
        self.clear()
        self.gate.reset()

    def faults(self, time: float) -> list[Fault]:
        sensor_mismatch = (
            [Fault("model", "sensor mismatch", self.sensor_mismatch)]
            if self.sensor_mismatch
            else []
        )
        return super().faults(time) + sensor_mismatch

    def _rewind(self) -> None:
        self.reset()

    def _use(self, observation: Observation) -> Reading | None:
        if self.model is None:
            return None
        if ring := self.sensors.ring_in_use:
            self.sensor_mismatch = self.model.sensor_mismatch(
                self.sensors.settings.beams, ring.reach
            )
            if self.sensor_mismatch:
                return None
        vector = self._vector(observation)
        door, not_counted = self.locator.door_in_view() if self.locator else (None, "")
        name = door.name if door else ""
        verdict = self.model.classify_vector(vector, name)
        if door and (pose := self.pose):
            viewpoints = self._viewpoints[name]
            not_counted = viewpoints.objection(door, pose, verdict.label, verdict.confidence)
        if ring and ring.too_many_dead:
            not_counted = "too many sonars are dead"
        counted = UNKNOWN if not_counted else verdict.label
        self.reason = not_counted or verdict.reason
        alert = self.gate.update(
            counted,
            observation.time,
            door=name or self.gate.door,
            camera_time=observation.camera_time,
            sweep_period=self.sensors.sweep_period,
        )
        if door and self.gate.confirmed:
            self._act(door, counted, observation.time)
        return Reading(
            observation,
            counted,
            guess=verdict.guess,
            confidence=verdict.confidence,
            reason=self.reason,
            doubtful=verdict.label == UNKNOWN and not not_counted,
            door=name,
            example=verdict.example,
            run=self.gate.count,
            alert=alert,
        )

    def _vector(self, observation: Observation) -> np.ndarray:
        try:
            return self._vectoriser.from_message(observation.frame, observation.ranges)
        except SensorError:
            self.gate.restart()
            raise

    def _act(self, door: Door, state: str, time: float) -> None:
        self.door_states[door.name] = state
        if state == OPEN:
            self.keepout.lift(door)
        elif state == CLOSED and (pose := self.pose):
            self.keepout.block(door, pose, time)
