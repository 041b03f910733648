"""Messages to labelled snapshots, for the collector and for bag import."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tc_perception import reasons
from tc_perception.doors.door_map import Door
from tc_perception.doors.doorway import Doorway
from tc_perception.doors.locator import Locator
from tc_perception.errors import SensorError
from tc_perception.fault import Fault
from tc_perception.labels import CLOSE, CLOSED, DOOR_LABELS, NO_DOOR, name_key
from tc_perception.layout import Layout
from tc_perception.pipeline.flow import Flow
from tc_perception.pipeline.judges import NO_ANSWER, DoorwayJudge
from tc_perception.pipeline.model import Answer, Model
from tc_perception.pipeline.snapshots import Entry, snapshot_of
from tc_perception.pipeline.vectors import Vectoriser
from tc_perception.sensing.camera import SILENT_AFTER
from tc_perception.sensing.duplicates import DuplicateFilter
from tc_perception.sensing.frozen import MAX_BUFFERS
from tc_perception.sensing.pairing import Observation
from tc_perception.sensing.picture_check import MESSAGES, PictureCheck
from tc_perception.settings import DoorSettings, RecordSettings, SensorSettings, VectorSettings
from tc_perception.storage.snapshot import Session, Snapshot
from tc_perception.view import DOORWAY

if TYPE_CHECKING:
    from tc_perception.pipeline.experience import Experience

# An older observation may show a view that the operator has since turned away from.
FRESH_SECONDS = 1.0
# The snapshots that can still be withdrawn.
MAX_RECENT = 1000
FROZEN, TOO_EARLY = "from a frozen camera", "before TF and camera_info had placed the camera"
NOT_PLACED = "TF and camera_info have not placed the camera yet"
_OF_A_DOORWAY = {*DOOR_LABELS, CLOSE} - {NO_DOOR}


class Recorder(Flow[Entry]):
    """A `Flow` that, while `label` is set, returns a snapshot for each view that is new.

    `epoch` is added to the flow's time to give the time that is stored. An `experience`, if one is
    set, is shown each sound observation and each move.
    Once TF and camera_info place the camera, a door label is given only to a doorway in view.
    Until then it is given to the whole frame, unless `needs_doorways` is set.
    `on_withdrawn` is given the snapshots that turn out to be FROZEN or TOO_EARLY, and which.
    """

    def __init__(
        self,
        session: Session,
        sensors: SensorSettings,
        vectors: VectorSettings,
        record: RecordSettings,
        doors: DoorSettings,
        on_withdrawn: Callable[[list[Snapshot], str], None] = lambda snapshots, why: None,
    ) -> None:
        self.experience: Experience | None = None
        super().__init__(sensors, doors)
        self.session = session
        self.label = self._door = ""
        self.needs_doorways = False
        self.epoch = 0.0
        self.skipped = 0
        self.refused: Counter[str] = Counter()  # Frames without their doorway, by reason.
        self.duplicates = DuplicateFilter(record.min_change)
        self._vectors = Vectoriser(
            Layout.of(vectors.encoder, self.sensors.beams, vectors.max_range)
        )
        self._on_withdrawn = on_withdrawn
        self._pictures = PictureCheck()
        self._placement: Fault | None = None
        self._recent: deque[tuple[float, Snapshot]] = deque(maxlen=MAX_RECENT)

    def _record(self, observation: Observation) -> Entry | None:
        # Check while idle too, so that a bad picture is reported before a capture.
        if self._pictures.refusal(observation.grid, observation.time, self.label in ("", NO_DOOR)):
            return None
        if self.sensors.ring and self.sensors.ring.too_many_dead:
            return None
        can_teach = self.by_doorway or not self.needs_doorways
        if self.experience and can_teach and not self._pictures.defect(observation.grid):
            self.experience.see(observation)
        if not self.label:
            return None
        doorway, refusal = self._doorway_for(observation, self.label)
        if refusal:
            self.refused[refusal] += 1
            return None
        view = self._view(observation)
        if not self.duplicates.is_new((self.label, self.door), view):
            self.skipped += 1
            return None
        self.duplicates.keep((self.label, self.door), view)
        return self.entry(observation, self.label, doorway)

    def _process(self, observation: Observation | None) -> Entry | None:
        if self.sensors.freeze.frozen:
            self._withdraw_frozen_snapshots()
        if observation is None:
            return None
        try:
            return self._record(observation)
        except SensorError as error:
            self.sensors.report_unreadable(error, observation.time)
            return None

    def on_image(self, message: Any, time: float) -> Entry | None:
        if self.finder and not self.by_doorway:
            self._placement = self.finder.fault(message)
            if self._placement is None:
                self.use_doorways()
        return super().on_image(message, time)

    def use_doorways(self) -> None:
        """Whole frames of a door cannot be trained on with doorways, so they are withdrawn."""
        self.sensors.use_mounts, self.sensors.latest, self._placement = True, None, None
        self.duplicates.clear()
        early = [s for _, s in self._recent if not s.label or s.label in _OF_A_DOORWAY]
        self.reset()
        if early:
            self._on_withdrawn(early, TOO_EARLY)

    def set_doors(self, doors: Sequence[Door]) -> None:
        """An approach that is under way gives no labels."""
        super().set_doors(doors)
        self.door = self.door
        if self.experience:
            self.experience.clear()

    @property
    def _mapped_names(self) -> dict[str, str]:
        mapped = self.locator.doors if self.locator else []
        return {name_key(door.name): door.name for door in mapped}

    @property
    def by_doorway(self) -> bool:
        return self.sensors.use_mounts

    @property
    def _vectoriser(self) -> Vectoriser:
        """Follows the number of beams, which changes with `sensors.use_mounts`."""
        layout = self._vectors.layout
        if layout.beams != self.sensors.beams:
            self._vectors = Vectoriser(
                Layout.of(layout.encoder, self.sensors.beams, layout.max_range)
            )
        return self._vectors

    @property
    def door(self) -> str:
        """The door's name as the operator gave it, in the door map's spelling if it is there."""
        return self._door

    @door.setter
    def door(self, name: str) -> None:
        self._door = self._mapped_names.get(name_key(name), name)

    def current(self, time: float, label: str = "") -> Observation:
        """The latest observation, or a SensorError that says why it cannot be taught as `label`."""
        self.tick(time)
        if problems := [fault.message for fault in self.sensors.faults(time) if fault.serious]:
            raise SensorError(" ".join(problems))
        latest = self.sensors.latest
        if not latest or time - latest.time > max(FRESH_SECONDS, 1.2 * self.sensors.sweep_period):
            feeds = {"camera": self.sensors.camera, "sonar": self.sensors.ring}
            heard = {name: feed.heard for name, feed in feeds.items() if feed}
            stale = [name for name, t in heard.items() if t is None or time - t > FRESH_SECONDS / 2]
            raise SensorError(f"There is no fresh data from the {' or the '.join(stale or heard)}.")
        defect = self._pictures.defect(latest.grid)
        if defect and not (defect == reasons.BLANK and label == NO_DOOR):
            raise SensorError(MESSAGES[defect])
        return latest

    def capture(self, label: str, time: float) -> Entry:
        """A snapshot of the current view, even if it is a near-duplicate."""
        observation = self.current(time, label)
        with self.reading(observation):
            doorway, refusal = self._doorway_for(observation, label)
            if refusal:
                raise SensorError(f"The doorway cannot be taught from here: {refusal}.")
            entry = self.entry(observation, label, doorway)
        self.duplicates.keep((label, self.door), self._view(observation))
        return entry

    def opinion(self, model: Model, time: float) -> Answer:
        """What a model makes of the current view. Raises SensorError if there is none."""
        observation = self.current(time)
        with self.reading(observation):
            if model.view.kind != DOORWAY:
                vector = model.vectoriser.from_observation(observation)
                return model.classify_vector(vector, self.door_in_view())
            doorway, refusal = self._doorway_for(observation, CLOSED)
            if not (doorway and self.finder):
                return NO_ANSWER._replace(reason=refusal or reasons.NO_LENS)
            judge = DoorwayJudge(model, self.finder, self.sensors)
            return judge.judge_one(observation, doorway).answer

    def door_in_view(self) -> str:
        """The name that the operator gave or, failing that, the door map's."""
        seen = self.locator.door_in_view()[0] if self.locator else None
        return self.door or (seen.name if seen else "")

    def without_frozen(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Hold back this recorder's `entries` until they can no longer be withdrawn."""
        held: deque[Entry] = deque()

        def drop(withdrawn: list[Snapshot], why: str) -> None:
            while held and held[-1][0].time >= min(snapshot.time for snapshot in withdrawn):
                held.pop()

        self._on_withdrawn = drop
        for entry in entries:
            held.append(entry)
            since = self.epoch + self.sensors.freeze.picture_since
            while len(held) > MAX_BUFFERS and held[0][0].time < since:
                yield held.popleft()
        yield from held

    def faults(self, time: float) -> list[Fault]:
        faults = super().faults(time) + self._pictures.faults(time)
        if self.locator and self.door and self.door not in self._mapped_names.values():
            message = (
                f"The door {self.door!r} is not in the door map, so its snapshots teach no mapped "
                f"door. The map has: {', '.join(self._mapped_names.values())}."
            )
            faults.append(Fault("door", f"unmapped {self.door}", message, serious=False))
        if self._placement and self.needs_doorways:
            if self.sensors.uptime(time) > SILENT_AFTER:
                message = f"No door can be taught. {self._placement.message}"
                faults.append(Fault("camera", self._placement.code, message))
        elif self._placement and self.locator and self.locator.camera_info:
            message = f"Snapshots are of the whole frame. {self._placement.message}"
            faults.append(Fault("camera", self._placement.code, message, serious=False))
        return faults

    def _doorway_for(self, observation: Observation, label: str) -> tuple[Doorway | None, str]:
        """The doorway that a snapshot is of. The reason is given if its label needs one."""
        doorway, why_none = None, NOT_PLACED if self.needs_doorways else ""
        if self.finder and self.by_doorway and label != NO_DOOR:
            doorway, why_none = self.finder.find_one(observation, self.door)
        return doorway, why_none if label in _OF_A_DOORWAY else ""

    def _view(self, observation: Observation) -> np.ndarray:
        """The grid and the ranges, by which near-duplicates are found whatever the encoder."""
        return self._vectoriser.join(observation.grid, observation.ranges)

    def entry(
        self, observation: Observation, label: str, doorway: Doorway | None, door: str = ""
    ) -> Entry:
        """A snapshot of an observation. Call it within `reading`."""
        seen = None
        if doorway and self.finder:
            door, seen = doorway.door.name, self.finder.measure(observation, doorway).seen
        entry = snapshot_of(
            observation,
            self._vectoriser,
            self.session,
            reach=self.sensors.reach,
            mounted=self.by_doorway,
            doorway=seen,
            pose=self.pose,
            label=label,
            door="" if label == NO_DOOR else door or self.door_in_view(),
            time=self.epoch + observation.time,
        )
        self._recent.append((observation.time, entry[0]))
        return entry

    def _withdraw_frozen_snapshots(self) -> None:
        since, withdrawn = self.sensors.freeze.picture_since, []
        while self._recent and self._recent[-1][0] >= since:
            withdrawn.append(self._recent.pop()[1])
        if withdrawn:
            if self.experience:
                self.experience.forget(since)
            self.duplicates.clear()
            self._on_withdrawn(withdrawn, FROZEN)

    def tick(self, time: float) -> None:
        super().tick(time)
        if self.experience:
            self.experience.tick(time)

    def reset(self) -> None:
        self._recent.clear()
        if self.experience:
            self.experience.clear()

    def _on_move(self, locator: Locator, time: float) -> None:
        if self.experience:
            self.experience.move(time)
