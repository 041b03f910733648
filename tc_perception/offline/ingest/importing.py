"""Adds snapshots to a data file from image folders, a bag, or another data file."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from tc_perception.errors import BagError, SensorError, SettingsError, StorageError
from tc_perception.labels import clean_label
from tc_perception.offline.bags import Bag
from tc_perception.offline.ingest.image_folders import ImageFolder
from tc_perception.offline.ingest.spans import Span, read_spans, span_at
from tc_perception.offline.inspection import topics
from tc_perception.offline.inspection.file_kind import kind_of
from tc_perception.offline.replay.playback import Playback
from tc_perception.pipeline.recorder import Recorder
from tc_perception.pipeline.snapshots import Entry
from tc_perception.progress import Progress, quietly
from tc_perception.settings import DoorSettings, RecordSettings, SensorSettings, VectorSettings
from tc_perception.storage.snapshot import Session
from tc_perception.storage.store import SnapshotStore

BATCH = 200


@dataclass(frozen=True)
class ImportOptions:
    """`label` is for the whole source. For a bag, `spans` names a CSV of labelled times instead."""

    label: str = ""
    spans: str | Path | None = None
    door: str = ""
    camera_only: bool = False
    topic_options: topics.TopicOptions = field(default_factory=topics.TopicOptions)
    vectors: VectorSettings = field(default_factory=VectorSettings)
    record: RecordSettings = field(default_factory=RecordSettings)
    doors: DoorSettings = field(default_factory=DoorSettings)


def import_source(
    source: str | Path,
    data: str | Path,
    options: ImportOptions | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """Add what is not there yet. The data file is made only once there is something to add."""
    return _Import(Path(source), Path(data), options or ImportOptions(), progress).run()


class _Import:
    def __init__(
        self, source: Path, data: Path, options: ImportOptions, progress: Progress
    ) -> None:
        self._source, self._data, self._options, self._progress = source, data, options, progress
        self._label = options.label and clean_label(options.label)
        self._session = Session.begin(
            f"import of {source.resolve().name}".encode(errors="replace").decode()
        )
        self._store: SnapshotStore | None = None
        self._skipped: Counter[str] = Counter()
        self._notes: list[str] = []

    def run(self) -> dict[str, Any]:
        kind = kind_of(self._source)
        if kind == "model":
            raise SettingsError(f"{self._source} is a model, which holds no snapshots to import.")
        if self._options.spans and kind != "bag":
            raise SettingsError(f"--spans is for a bag, and {self._source} is not one.")
        entries = {"folder": self._folder, "bag": self._bag, "data": self._other_data}[kind]()
        added = 0
        with ExitStack() as stack:
            if self._data.exists():
                self._store = stack.enter_context(SnapshotStore(self._data, create=True))
            while batch := list(islice(entries, BATCH)):
                self._store = self._store or stack.enter_context(
                    SnapshotStore(self._data, create=True)
                )
                new = len(self._store.add(batch))
                added += new
                self._skipped["already imported"] += len(batch) - new
            if self._store is None or not added + self._skipped["already imported"]:
                reasons = ", ".join(f"{n} {why}" for why, n in (+self._skipped).items())
                detail = " ".join([f"Skipped: {reasons}."] * bool(reasons) + self._notes[:3])
                raise SettingsError(f"{self._source} has nothing to import. {detail}".strip())
            counts = self._store.counts()
        return {
            "added": added,
            "skipped": dict(+self._skipped),
            "snapshots": sum(counts.values()),
            "labels": counts,
            "notes": self._notes,
        }

    def _folder(self) -> Iterator[Entry]:
        try:
            folder = ImageFolder(self._source, self._session, self._options.vectors)
        except OSError as error:
            raise StorageError(f"Cannot read {error.filename}: {error.strerror}.") from error
        self._skipped["stray files"] = folder.strays
        labels: dict[str, str] = {}
        for done, path in enumerate(folder.images):
            self._progress("Importing images", done, len(folder.images))
            try:
                label, key = self._label or folder.label(path), folder.key(path)
                if not label:
                    self._skipped["images outside a label's subfolder (give --label)"] += 1
                elif labels.setdefault(key, label) != label:
                    self._skipped["copies under a second label"] += 1
                    self._notes.append(f"{path} is also under {labels[key]}, which was kept.")
                elif self._store and self._store.has(key):
                    self._skipped["already imported"] += 1
                else:
                    yield folder.entry(path, key, label, self._options.door)
            except (SensorError, SettingsError, OSError) as error:
                self._skipped["unreadable images"] += 1
                self._notes.append(str(error) if str(path) in str(error) else f"{path}: {error}")

    def _bag(self) -> Iterator[Entry]:
        options = self._options
        with Bag(self._source) as bag:
            camera = topics.choose_camera(bag, options.topic_options.image_topic)
            spans = self._spans(bag)
            beams = options.topic_options.sensors.get("beams") or SensorSettings.beams
            sensors, sonar = topics.sensor_settings(
                bag, options.topic_options, 0 if options.camera_only else beams
            )
            self._notes.append(f"Camera: {camera}. Sonar: {sonar or 'none'}.")
            recorder = Recorder(
                self._session, sensors, options.vectors, options.record, options.doors
            )

            def set_label(time: float) -> None:
                span = span_at(spans, time)
                recorder.label, recorder.door = (
                    (span.label, span.door or options.door) if span else ("", "")
                )

            playback = Playback(bag, recorder, options.topic_options, camera, sonar)
            for offset, entry in playback.run(self._progress, before=set_label):
                if entry and (seen := recorder.sensors.latest):
                    content = hashlib.sha256(f"{seen.time:.6f}".encode())
                    content.update(seen.frame.data)
                    source = f"{self._source.name} at {offset:.2f} s"
                    yield replace(entry[0], key=content.hexdigest()[:32], source=source), entry[1]
            if not recorder.sensors.latest:
                raise BagError(f"{self._source} gave no snapshot. {playback.why_nothing()}")
            self._skipped["near-duplicates"] = recorder.skipped
            self._notes += bag.notes + [fault.message for _, fault in playback.faults.values()]

    def _spans(self, bag: Bag) -> list[Span]:
        if bool(self._label) == bool(self._options.spans):
            raise SettingsError("A bag needs either --label LABEL or --spans FILE.csv.")
        if self._options.spans:
            return read_spans(self._options.spans, bag.start, bag.end)
        return [Span(0.0, math.inf, self._label)]

    def _other_data(self) -> Iterator[Entry]:
        if self._label or self._options.door:
            raise SettingsError(
                "A data file brings its own labels and doors. Use `review` to change them."
            )
        with SnapshotStore(self._source) as other:
            total = sum(other.counts().values()) + other.pending_count()
            for done, snapshot in enumerate(other.snapshots(pending=True)):
                self._progress("Importing snapshots", done, total)
                yield snapshot, other.picture(snapshot.id)
