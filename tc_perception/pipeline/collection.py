"""One collection session: what the collector's services do."""

from contextlib import suppress
from typing import Any

from tc_perception.errors import SettingsError, StorageError
from tc_perception.fault import Fault
from tc_perception.labels import clean_label
from tc_perception.pipeline.experience import OutcomeExperience
from tc_perception.pipeline.recorder import MAX_RECENT, Recorder
from tc_perception.pipeline.self_teacher import SelfTeacher, SelfTeaching
from tc_perception.pipeline.snapshots import Entry
from tc_perception.pipeline.witnessed import WitnessedExperience
from tc_perception.settings import DoorSettings, RecordSettings, SensorSettings, VectorSettings
from tc_perception.storage.snapshot import Session, Snapshot
from tc_perception.storage.store import SnapshotStore


class Collection:
    """Each action gives a sentence for the operator, or raises a TCError that says why not."""

    def __init__(
        self,
        store: SnapshotStore,
        sensors: SensorSettings,
        vectors: VectorSettings,
        record: RecordSettings,
        doors: DoorSettings,
        experience: bool = False,
        teaching: SelfTeaching | None = None,
    ) -> None:
        if (experience or teaching) and not doors.doors:
            name = "self_teach" if teaching else "experience"
            raise SettingsError(f"`{name}` needs a door map: set `doors`.")
        self.store, session = store, Session.begin("collector")
        self.recorder = Recorder(session, sensors, vectors, record, doors, self._withdraw)
        self.recorder.needs_doorways = bool(teaching or (doors.doors and store.has_doorways()))
        self.teacher = SelfTeacher(store, self.recorder, teaching) if teaching else None
        if self.teacher:
            self.recorder.experience = WitnessedExperience(
                self.recorder, self._keep_experience, self.teacher.ask_starter
            )
        elif experience:
            self.recorder.experience = OutcomeExperience(self.recorder, self._keep_experience)
        self.label = ""
        self.faults: list[Fault] = []
        # The ids that each capture or recording added, for `undo`.
        self._batches: list[list[int]] = []
        self._ids_by_key: dict[str, int] = {}

    @property
    def recording(self) -> bool:
        return bool(self.recorder.label)

    @property
    def self_teaching(self) -> dict[str, Any] | None:
        """The self-made labels in the file, and this run's approaches that gave none, by reason."""
        experience = self.recorder.experience
        if not (self.teacher and experience):
            return None
        return {**self.teacher.counts, "unlabelled": dict(experience.unlabelled)}

    def set_label(self, text: str) -> None:
        """A recording goes on under the new label, and `undo` treats that part separately."""
        label = text and clean_label(text)
        if self.recording and label != self.label:
            self.recorder.label = label
            self._batches.append([])
        self.label = label

    def capture(self, time: float) -> str:
        ids = self._write([self.recorder.capture(self._required_label(), time)])
        if self.recording:
            self._batches[-1] += ids
        else:
            self._batches.append(ids)
        return f"Saved snapshot {ids[0]} as {self.label}."

    def start(self, time: float) -> str:
        label = self._required_label()
        self.recorder.current(time, label)
        if not self.recording:
            self.recorder.label = label
            self._batches.append([])
        return f"Recording {label}."

    def stop(self, time: float) -> str:
        if not self.recording:
            return "Not recording."
        self.recorder.label = ""
        return f"Stopped after {len(self._batches[-1])} snapshots."

    def undo(self, time: float) -> str:
        """Set aside the last capture, or the whole of the last recording."""
        self.stop(time)
        self._batches = [batch for batch in self._batches if batch]
        if not self._batches:
            raise SettingsError("There is nothing to undo in this session.")
        self.store.delete(self._batches[-1])
        self.recorder.duplicates.clear()
        count = len(self._batches.pop())
        noun = "snapshot" if count == 1 else "snapshots"
        return f"Removed {count} {noun}. `review` can restore."

    def blocked(self, time: float) -> str:
        if not self.recorder.experience:
            raise SettingsError("Labels from experience are off. Set `experience` and `doors`.")
        entries = self.recorder.experience.blocked(time)
        if not entries:
            raise SettingsError("No mapped door has been in view lately, so nothing was labelled.")
        if self.faults:
            raise StorageError(self.faults[0].message)
        first = entries[0][0]
        fate = "wait in `review`" if first.pending else "are in use"
        return f"{len(entries)} views of {first.door} {fate} as closed."

    def keep(self, entry: Entry) -> None:
        """Store a snapshot of the recording, which stops if that fails."""
        try:
            self._batches[-1] += self._write([entry])
        except StorageError:
            self.recorder.label = ""

    def _keep_experience(self, entries: list[Entry]) -> None:
        with suppress(StorageError):
            self._write(entries)

    def _write(self, entries: list[Entry]) -> list[int]:
        try:
            with self.store.transaction():
                ids = self.store.add(entries)
                if self.teacher and entries[0][0].self_labelled:
                    self.teacher.note(entries)
        except StorageError as error:
            self.faults = [Fault("data", "unwritable", str(error))]
            self.recorder.duplicates.clear()
            raise
        self.faults = []
        self._ids_by_key.update(zip((snapshot.key for snapshot, _ in entries), ids, strict=True))
        for key in list(self._ids_by_key)[:-MAX_RECENT]:
            del self._ids_by_key[key]
        return ids

    def _withdraw(self, snapshots: list[Snapshot], why: str) -> None:
        ids = sorted(self._ids_by_key[s.key] for s in snapshots if s.key in self._ids_by_key)
        if not ids:
            return
        named = f"Snapshots {ids[0]} to {ids[-1]}" if len(ids) > 1 else f"Snapshot {ids[0]}"
        try:
            self.store.delete(ids)
            outcome = "Set aside; `review` can restore."
        except StorageError as error:
            outcome = f"Delete with `review`. {error}"
        self._batches = [[i for i in batch if i not in ids] for batch in self._batches]
        message = f"{named} came {why}. {outcome}"
        self.faults = [Fault("data", "withdrawn", message, serious=False)]

    def _required_label(self) -> str:
        if not self.label:
            raise SettingsError("There is no label yet. Set the parameter `label`.")
        return self.label
