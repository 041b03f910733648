"""One collection session: what the collector's services do."""

from contextlib import suppress

from tc_perception.errors import SettingsError, StorageError
from tc_perception.fault import Fault
from tc_perception.labels import clean_label
from tc_perception.pipeline.recorder import Recorder
from tc_perception.pipeline.snapshots import Entry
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
    ) -> None:
        if experience and not doors.doors:
            raise SettingsError("`experience` needs a door map: set `doors`.")
        self.store, self._experience = store, experience
        on_experience = self._keep_experience if experience else None
        session = Session.begin("collector")
        self.recorder = Recorder(
            session, sensors, vectors, record, doors, on_experience, self._withdraw
        )
        self.label = ""
        self.faults: list[Fault] = []
        # The ids that each capture or recording added, for `undo`.
        self._batches: list[list[int]] = []
        self._ids_by_key: dict[str, int] = {}

    @property
    def recording(self) -> bool:
        return bool(self.recorder.label)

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
        if not self._experience:
            raise SettingsError("Labels from experience are off. Set `experience` and `doors`.")
        entries = self.recorder.blocked(time)
        if not entries:
            raise SettingsError("No mapped door has been in view lately, so nothing was labelled.")
        if self.faults:
            raise StorageError(self.faults[0].message)
        return f"{len(entries)} views of {entries[0][0].door} wait in `review` as closed."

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
            ids = self.store.add(entries)
        except StorageError as error:
            self.faults = [Fault("data", "unwritable", str(error))]
            self.recorder.duplicates.clear()
            raise
        self.faults = []
        self._ids_by_key.update(zip((snapshot.key for snapshot, _ in entries), ids, strict=True))
        return ids

    def _withdraw(self, snapshots: list[Snapshot]) -> None:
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
        message = f"{named} came from a frozen camera. {outcome}"
        self.faults = [Fault("data", "withdrawn", message, serious=False)]

    def _required_label(self) -> str:
        if not self.label:
            raise SettingsError("There is no label yet. Set the parameter `label`.")
        return self.label
