"""Messages to readings, a confirmed state, alerts and blocked doorways."""

from collections import deque
from typing import Any, NamedTuple

from tc_perception import reasons
from tc_perception.doors.door_map import Door
from tc_perception.doors.gate import Gate
from tc_perception.doors.keepout import Keepout
from tc_perception.doors.locator import Locator
from tc_perception.doors.viewpoints import Viewpoints
from tc_perception.errors import SensorError, StorageError
from tc_perception.fault import Fault
from tc_perception.labels import CLOSED, NO_DOOR, OPEN, UNKNOWN
from tc_perception.pipeline.flow import Flow
from tc_perception.pipeline.model import Answer, Model
from tc_perception.pipeline.vectors import Vectoriser
from tc_perception.sensing.frozen import MAX_BUFFERS
from tc_perception.sensing.pairing import Observation
from tc_perception.sensing.picture_check import PictureCheck
from tc_perception.settings import DoorSettings, GateSettings, KeepoutSettings, SensorSettings


class Reading(NamedTuple):
    """One classified observation."""

    observation: Observation
    label: str  # `guess`, or `unknown` for `reason`.
    guess: str
    confidence: float
    reason: str
    doubtful: bool  # The model itself was unsure, so the frame is worth a review.
    door: str
    example: int  # The nearest example's row in `Model.grids`.
    run: int  # Agreeing readings in a row, up to three.
    alert: bool  # This reading changed the state.


class _Checkpoint(NamedTuple):
    """What was known of the doors before the picture of `time` was first read."""

    time: float
    door_states: dict[str, str]
    block_expiry: dict[Door, float]


class Detector(Flow[Reading]):
    """The `Flow` behind the live node and bag replay. `_read` takes a frame to its alert."""

    def __init__(
        self,
        model: Model | None,
        sensors: SensorSettings | None = None,
        gate: GateSettings | None = None,
        doors: DoorSettings | None = None,
        keepout: KeepoutSettings | None = None,
    ) -> None:
        self._door_settings = doors = doors or DoorSettings()
        super().__init__(sensors or SensorSettings(), doors)
        self.sensors.use_sonar = False
        self.gate = Gate(gate)
        self.keepout = Keepout(keepout or KeepoutSettings())
        self.door_states: dict[str, str] = {}
        self._checkpoints: deque[_Checkpoint] = deque(maxlen=MAX_BUFFERS + 1)
        self._pictures = PictureCheck()
        self.model: Model | None = None
        self.sensor_mismatch = self.reason = ""
        if model:
            self.set_model(model)

    def _read(self, observation: Observation, model: Model) -> Reading:
        door, why_no_door = self.locator.door_in_view() if self.locator else (None, "")
        name = door.name if door else ""
        answer = model.classify_vector(self._vectoriser.from_observation(observation), name)
        refusal = self._refusal(observation, answer, door, why_no_door)
        label = UNKNOWN if refusal else answer.label
        alert = self.gate.update(
            label,
            observation.time,
            door=name or self.gate.door,
            sweep_period=self.sensors.sweep_period,
        )
        if door and self.gate.confirmed:
            self._update_door(door, label, observation.time)
        self.reason = refusal or answer.reason
        return Reading(
            observation,
            label,
            guess=answer.guess,
            confidence=answer.confidence,
            reason=self.reason,
            doubtful=not refusal and answer.reason not in ("", reasons.FAULTY_SONARS),
            door=name,
            example=answer.example,
            run=self.gate.count,
            alert=alert,
        )

    def _refusal(
        self, observation: Observation, answer: Answer, door: Door | None, why_no_door: str
    ) -> str:
        """Why the model's answer does not count, or "". The reasons are listed in reasons.py."""
        wall_expected = why_no_door == reasons.NO_DOOR_IN_VIEW or (
            answer.guess == NO_DOOR and self._pictures.knows_plain_walls
        )
        if defect := self._pictures.refusal(observation.grid, observation.time, wall_expected):
            return defect
        if door and (pose := self.pose):
            return self._viewpoints[door.name].refusal(door, pose, answer.label, answer.confidence)
        return why_no_door

    def _update_door(self, door: Door, state: str, time: float) -> None:
        self.door_states[door.name] = state
        if state == OPEN:
            self.keepout.lift(door)
        elif state == CLOSED and self.locator and (pose := self.locator.tracker.pose):
            self.keepout.block(door, pose, time, self.locator.tracker.unreported_metres)

    def _on_move(self, locator: Locator, time: float) -> None:
        """Even an uncertain or stale pose will do, since Nav2 plans from that pose too."""
        tracker = locator.tracker
        if self.keepout.expiry and (pose := tracker.pose):
            self.keepout.lift_entered(pose, tracker.unreported_metres)

    def _process(self, observation: Observation | None) -> Reading | None:
        if self.sensors.freeze.frozen:
            self._undo_frozen_readings()
        if observation is None or self.model is None:
            return None
        if ring := self.sensors.ring_in_use:
            self.sensor_mismatch = self.model.sensor_mismatch(self.sensors.beams, ring.reach)
            if self.sensor_mismatch:
                return None
        self._save_checkpoint()
        try:
            return self._read(observation, self.model)
        except SensorError as error:
            self.sensors.report_unreadable(error, observation.time)
            self.gate.restart()
            return None

    def _save_checkpoint(self) -> None:
        since = self.sensors.freeze.picture_since
        if not self._checkpoints or self._checkpoints[-1].time < since:
            states, expiry = dict(self.door_states), dict(self.keepout.expiry)
            self._checkpoints.append(_Checkpoint(since, states, expiry))

    def _undo_frozen_readings(self) -> None:
        since = self.sensors.freeze.picture_since
        if before := next((c for c in self._checkpoints if c.time >= since), None):
            self.door_states = before.door_states
            self.keepout.restore(before.block_expiry, self.pose)
        self._checkpoints.clear()
        self.gate.reset()

    @property
    def state(self) -> str:
        return self.gate.state

    def set_model(self, model: Model) -> None:
        """Use a new model, or raise and keep the old one if it does not fit the sensors."""
        ring = self.sensors.ring
        # At start-up the sonar may still come. Later, do not swap a working camera-only model
        # for one that needs a sonar which has never been heard.
        absent = ring is None or (ring.heard is None and self.model and not self.sensors.use_sonar)
        beams = 0 if absent else self.sensors.beams
        if mismatch := model.sensor_mismatch(beams, self.sensors.reach):
            raise StorageError(mismatch)
        self._vectoriser = Vectoriser(model.layout)
        self._pictures = PictureCheck(model.grids)
        self._viewpoints = {
            door.name: Viewpoints(model.for_door(door.name).viewpoints, self._door_settings)
            for door in (self.locator.doors if self.locator else ())
        }
        self.model, self.sensor_mismatch = model, ""
        self.sensors.use_sonar = model.layout.beams > 0
        self.gate.restart()

    def on_map(self, message: Any, time: float) -> None:
        super().on_map(message, time)
        if self.locator and self.locator.map and self.keepout.set_map(self.locator.map):
            self.gate.reset()
            self.door_states.clear()
            self._checkpoints.clear()

    def tick(self, time: float) -> None:
        super().tick(time)
        self.gate.tick(time)
        self.keepout.tick(time)

    def faults(self, time: float) -> list[Fault]:
        faults = super().faults(time) + self._pictures.faults(time)
        if self.sensor_mismatch:
            faults.append(Fault("model", "sensor mismatch", self.sensor_mismatch))
        return faults

    def clear(self) -> None:
        """Lift every block. A door still in view needs three new readings to be blocked again."""
        self.keepout.clear()
        self.gate.restart()
        self.door_states.clear()
        self._checkpoints.clear()

    def interrupt(self) -> None:
        super().interrupt()
        self.gate.reset()

    def reset(self) -> None:
        self.clear()
        self.gate.reset()
