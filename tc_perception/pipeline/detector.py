"""Messages to readings, a confirmed state, alerts and blocked doorways."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tc_perception import reasons
from tc_perception.doors.door_map import Door
from tc_perception.doors.gate import Gate
from tc_perception.doors.keepout import Keepout
from tc_perception.doors.locator import Locator
from tc_perception.errors import SensorError, StorageError
from tc_perception.fault import Fault
from tc_perception.labels import CLOSED, NO_DOOR, OPEN, UNKNOWN
from tc_perception.pipeline.flow import Flow
from tc_perception.pipeline.judges import DoorwayJudge, FrameJudge, Judgement
from tc_perception.pipeline.model import Model
from tc_perception.sensing.camera import SILENT_AFTER
from tc_perception.sensing.frozen import MAX_BUFFERS
from tc_perception.sensing.pairing import Observation
from tc_perception.sensing.picture_check import PictureCheck
from tc_perception.settings import DoorSettings, GateSettings, KeepoutSettings, SensorSettings
from tc_perception.view import DOORWAY, SeenDoorway

# Seconds within which two reports from another classifier are of the same confirmation.
SAME_TIME = 0.05


class Reading(NamedTuple):
    """One classified observation, for its nearest door. `others` are for the other doors in it."""

    observation: Observation
    label: str  # `guess`, or `unknown` for `reason`.
    guess: str
    confidence: float
    reason: str
    doubtful: bool  # The model itself was unsure, so the frame is worth a review.
    door: str
    example: int  # The nearest example's row in `Model.grids`, or -1.
    run: int  # Agreeing readings in a row, up to three.
    alert: bool  # This reading changed the state.
    doorway: SeenDoorway | None = None
    others: tuple[Reading, ...] = ()

    @property
    def each(self) -> tuple[Reading, ...]:
        return self, *self.others

    @property
    def key_values(self) -> dict[str, str]:
        """As `door/reading` and `door/alert` give them."""
        return {
            "state": self.label,
            "confidence": f"{self.confidence:.4f}",
            "door": self.door,
            "guess": self.guess,
            "count": str(self.run),
            "reason": self.reason,
        }


class Confirmation(NamedTuple):
    """A door's last confirmed state. `source` names another camera's classifier, or is empty."""

    state: str
    time: float
    source: str = ""


class _Checkpoint(NamedTuple):
    """What was known of the doors before the picture of `time` was first read."""

    time: float
    confirmations: dict[str, Confirmation]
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
        self._gates: defaultdict[str, Gate] = defaultdict(lambda: Gate(gate))
        self.gate = self._gates[""]  # That of the door which `state` is of.
        self.keepout = Keepout(keepout or KeepoutSettings())
        self.confirmations: dict[str, Confirmation] = {}
        self._now = self._cleared = -math.inf
        self._checkpoints: deque[_Checkpoint] = deque(maxlen=MAX_BUFFERS + 1)
        self._pictures = PictureCheck()
        self.model: Model | None = None
        self._judge: FrameJudge | DoorwayJudge
        self.sensor_mismatch = self.reason = ""
        if model:
            self.set_model(model)

    def _read(self, observation: Observation) -> Reading:
        judgements = self._judge.judge(observation)
        defect = self._picture_defect(observation, judgements[0])
        gates = [self._gate_for(judgement) for judgement in judgements]
        for gate in self._gates.values():
            if gate not in gates:
                gate.restart()
        first, *others = (
            self._count(observation, judgement, defect or judgement.refusal, gate)
            for judgement, gate in zip(judgements, gates, strict=True)
        )
        self.gate, self.reason = gates[0], first.reason
        return first._replace(others=tuple(others))

    def _picture_defect(self, observation: Observation, judgement: Judgement) -> str:
        wall_expected = judgement.refusal == reasons.NO_DOOR_IN_VIEW or (
            judgement.answer.guess == NO_DOOR and self._pictures.knows_plain_walls
        )
        return self._pictures.refusal(observation.grid, observation.time, wall_expected)

    def _gate_for(self, judgement: Judgement) -> Gate:
        """Each doorway has its own. A whole frame is of one door at a time."""
        door = judgement.door
        return self._gates[door.name] if door and judgement.doorway else self.gate

    def _count(
        self, observation: Observation, judgement: Judgement, refusal: str, gate: Gate
    ) -> Reading:
        """`refusal` is one of reasons.py, or empty if the model's answer counts."""
        answer, _, door, doorway = judgement
        name, label = door.name if door else "", UNKNOWN if refusal else answer.label
        period = self.sensors.sweep_period
        alert = gate.update(label, observation.time, door=name or gate.door, sweep_period=period)
        if door and gate.confirmed:
            self._update_door(door, Confirmation(label, observation.time))
        return Reading(
            observation,
            label,
            guess=answer.guess,
            confidence=answer.confidence,
            reason=refusal or answer.reason,
            doubtful=not refusal and answer.reason not in ("", reasons.FAULTY_SONARS),
            door=name,
            example=answer.example,
            run=gate.count,
            alert=alert,
            doorway=doorway,
        )

    def _restart_counts(self) -> None:
        for gate in self._gates.values():
            gate.restart()

    def _reset_gates(self) -> None:
        for gate in self._gates.values():
            gate.reset()

    def _update_door(self, door: Door, confirmation: Confirmation) -> None:
        state, time, _ = self.confirmations[door.name] = confirmation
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
            return self._read(observation)
        except SensorError as error:
            self.sensors.report_unreadable(error, observation.time)
            self._restart_counts()
            return None

    def _save_checkpoint(self) -> None:
        since = self.sensors.freeze.picture_since
        if not self._checkpoints or self._checkpoints[-1].time < since:
            states, expiry = dict(self.confirmations), dict(self.keepout.expiry)
            self._checkpoints.append(_Checkpoint(since, states, expiry))

    def _undo_frozen_readings(self) -> None:
        since = self.sensors.freeze.picture_since
        if before := next((c for c in self._checkpoints if c.time >= since), None):
            self.confirmations = before.confirmations
            self.keepout.restore(before.block_expiry, self.pose)
        self._checkpoints.clear()
        self._reset_gates()

    @property
    def state(self) -> str:
        return self.gate.state

    @property
    def door_states(self) -> dict[str, str]:
        return {name: confirmation.state for name, confirmation in self.confirmations.items()}

    def set_doors(self, doors: Sequence[Door]) -> None:
        """A door that is gone or has moved loses its state and its block. The others keep them."""
        gone = (
            {door.name for door in self.locator.doors if door not in doors} if self.locator else ()
        )
        super().set_doors(doors)
        self.keepout.set_doors(doors)
        for name in gone:
            self._gates.pop(name, None)
            self.confirmations.pop(name, None)
            for checkpoint in self._checkpoints:
                checkpoint.confirmations.pop(name, None)
        if self.gate.door in gone:
            self.gate = self._gates[""]
            self.gate.reset()
        if self.model:
            self._judge = self._judge_for(self.model)

    def on_other_camera(self, source: str, reported: Mapping[str, Confirmation]) -> None:
        """Take another classifier's newer confirmations, and drop those that it takes back."""
        if not (self.locator and self.locator.map and self.locator.tracker.pose):
            return
        for door in self.locator.doors:
            new, known = reported.get(door.name), self.confirmations.get(door.name)
            if known and known.source == source and not (new and new.time > known.time - SAME_TIME):
                del self.confirmations[door.name]
                self.keepout.lift(door)
                known = None
            if new and new.time > (known.time if known else self._cleared) + SAME_TIME:
                self._update_door(door, new)

    def set_model(self, model: Model) -> None:
        """Use a new model, or raise and keep the old one if it does not fit the sensors."""
        ring = self.sensors.ring
        # At start-up the sonar may still come. Later, do not swap a working camera-only model
        # for one that needs a sonar which has never been heard.
        absent = ring is None or (ring.heard is None and self.model and not self.sensors.use_sonar)
        beams = 0 if absent else self.sensors.beams_with(model.mounted)
        if mismatch := model.sensor_mismatch(beams, self.sensors.reach):
            raise StorageError(mismatch)
        self._judge = self._judge_for(model)
        self._pictures = PictureCheck(model.grids)
        self.model, self.sensor_mismatch = model, ""
        self.sensors.use_sonar, self.sensors.sonar_optional = (
            model.layout.beams > 0,
            model.optional_sonar,
        )
        self.sensors.use_mounts = model.mounted or model.optional_sonar
        self._restart_counts()

    def _judge_for(self, model: Model) -> FrameJudge | DoorwayJudge:
        if model.view.kind != DOORWAY:
            return FrameJudge(model, self.locator, self._door_settings)
        if self.finder:
            return DoorwayJudge(model, self.finder, self.sensors)
        raise StorageError(
            "The model looks at mapped doorways, so it needs the door map. Give `doors`, or "
            "train with --view frame."
        )

    def on_map(self, message: Any, time: float) -> None:
        super().on_map(message, time)
        if self.locator and self.locator.map and self.keepout.set_map(self.locator.map):
            self._reset_gates()
            self._forget_states()

    def on_footprint(self, message: Any, time: float) -> None:
        super().on_footprint(message, time)
        self.keepout.set_footprint(message)

    def tick(self, time: float) -> None:
        self._now = time
        super().tick(time)
        self.gate.tick(time)
        self.keepout.tick(time)

    def faults(self, time: float) -> list[Fault]:
        faults = super().faults(time) + self._pictures.faults(time)
        if self.sensor_mismatch:
            faults.append(Fault("model", "sensor mismatch", self.sensor_mismatch))
        latest, started = self.sensors.latest, self.sensors.uptime(time) > SILENT_AFTER
        if self.finder and self.model and self.model.view.kind == DOORWAY and latest and started:
            faults += filter(None, [self.finder.fault(latest.frame)])
        return faults

    def clear(self) -> None:
        """Lift every block. A door still in view needs three new readings to be blocked again."""
        self.keepout.clear()
        self._restart_counts()
        self._forget_states()

    def _forget_states(self) -> None:
        self._cleared = self._now
        self.confirmations.clear()
        self._checkpoints.clear()

    def interrupt(self) -> None:
        super().interrupt()
        self._reset_gates()

    def reset(self) -> None:
        self.clear()
        self._reset_gates()
