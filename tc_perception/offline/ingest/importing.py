"""Adds snapshots to a data file from image folders, a video, a bag, or another data file."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from tc_perception.errors import SettingsError, StorageError
from tc_perception.labels import clean_label, stored_label
from tc_perception.offline.ingest.bag_source import BagSource
from tc_perception.offline.ingest.image_folders import FolderSource
from tc_perception.offline.ingest.merge import resolve
from tc_perception.offline.ingest.source import ImportOptions, Source
from tc_perception.offline.ingest.spans import door_namer
from tc_perception.offline.ingest.video_source import VideoSource
from tc_perception.offline.inspection.file_kind import kind_of
from tc_perception.offline.video.reader import is_video
from tc_perception.pipeline.snapshots import Entry
from tc_perception.progress import Progress, quietly
from tc_perception.storage.snapshot import Snapshot
from tc_perception.storage.store import SnapshotStore

# Snapshots a transaction, so that a running collector never waits long.
BATCH = 200
READERS: dict[str, type[Source]] = {"bag": BagSource, "video": VideoSource, "folder": FolderSource}


class _Spool:
    """Keeps a source's pictures out of memory, until the data file has been checked."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._offsets = file, [0]

    def add(self, entries: Iterable[Entry]) -> list[Snapshot]:
        """The first snapshot of each key, with an id for `picture`."""
        snapshots: dict[str, Snapshot] = {}
        for snapshot, picture in entries:
            if snapshot.key not in snapshots:
                snapshots[snapshot.key] = replace(snapshot, id=len(snapshots))
                try:
                    self._offsets.append(self._offsets[-1] + self._file.write(picture))
                except OSError as error:
                    raise StorageError(
                        f"Cannot write a temporary file: {error.strerror}. Set TMPDIR to a "
                        "folder with room for the pictures."
                    ) from error
        return list(snapshots.values())

    def picture(self, snapshot_id: int) -> bytes:
        start, end = self._offsets[snapshot_id : snapshot_id + 2]
        self._file.seek(start)
        return self._file.read(end - start)


def import_source(
    source: str | Path,
    data: str | Path,
    options: ImportOptions | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """Read the whole source, compare it with the data file, and only then write."""
    source, data = Path(source).expanduser(), Path(data).expanduser()
    options, kind = options or ImportOptions(), "video" if is_video(source) else kind_of(source)
    _check_options(source, kind, options)
    mapped = door_namer(options.doors)
    label = options.label and clean_label(options.label)
    options = replace(options, label=label, door=mapped(options.door.strip()))
    skipped: Counter[str] = Counter()
    notes: list[str] = []
    with ExitStack() as stack:
        store = stack.enter_context(SnapshotStore(data, create=True)) if data.exists() else None
        stored = {s.key: s for s in store.snapshots(pending=True, deleted=True)} if store else {}
        other: SnapshotStore | _Spool
        if kind == "data":
            other = stack.enter_context(SnapshotStore(source))
            found = list(other.snapshots(pending=True, deleted=True))
        else:
            other = _Spool(stack.enter_context(TemporaryFile()))
            reader = READERS[kind](source, options, store, stored, skipped, notes, progress)
            found = other.add(reader.entries())
        known, labels = {s.label for s in stored.values()}, {s.label for s in found}
        spelling = {label: stored_label(label, known, labels) for label in labels}
        incoming = [
            replace(snapshot, label=spelling[snapshot.label], door=mapped(snapshot.door))
            for snapshot in found
            if snapshot.key in stored or not snapshot.deleted
        ]
        if not incoming:
            reasons = [f"Skipped: {count} {why}." for why, count in (+skipped).items()]
            raise SettingsError(
                " ".join([f"{source} has nothing to import.", *reasons, *notes[:3]])
            )
        pairs = [
            (stored[snapshot.key], snapshot) for snapshot in incoming if snapshot.key in stored
        ]
        updates = resolve(pairs, options.on_conflict, skipped, notes)
        if unplaced := sum(bool(new.doorway and not old.doorway) for old, new in pairs):
            notes.append(
                f"{unplaced} snapshots were stored earlier without their doorway, and stay so. "
                "For a doorway model, import into a new data file."
            )
        store = store or stack.enter_context(SnapshotStore(data, create=True))
        store.overwrite(updates)
        new = [snapshot for snapshot in incoming if snapshot.key not in stored]

        def entries() -> Iterable[Entry]:
            for done, snapshot in enumerate(new):
                progress("Storing snapshots", done, len(new))
                yield snapshot, other.picture(snapshot.id)

        added, counts = _add(store, entries()), store.counts()
    return {
        "added": added,
        "changed": len(updates),
        "skipped": dict(+skipped),
        "snapshots": sum(counts.values()),
        "labels": counts,
        "notes": notes,
    }


def _check_options(source: Path, kind: str, options: ImportOptions) -> None:
    if kind == "model":
        raise SettingsError(f"{source} is a model, which holds no snapshots to import.")
    if options.spans and kind not in ("bag", "video"):
        raise SettingsError(f"--spans is for a bag or a video, and {source} is neither.")
    if kind == "data" and (options.label or options.door):
        raise SettingsError("A data file brings its own labels and doors. `review` changes labels.")


def _add(store: SnapshotStore, entries: Iterable[Entry]) -> int:
    added, remaining = 0, iter(entries)
    while batch := list(islice(remaining, BATCH)):
        added += len(store.add(batch))
    return added
