"""Adds snapshots to a data file from image folders, a bag, or another data file."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tc_perception.errors import SettingsError
from tc_perception.labels import clean_label, stored_label
from tc_perception.offline.ingest.bag_source import BagSource
from tc_perception.offline.ingest.image_folders import FolderSource
from tc_perception.offline.ingest.merge import resolve
from tc_perception.offline.ingest.source import ImportOptions
from tc_perception.offline.ingest.spans import door_namer
from tc_perception.offline.inspection.file_kind import kind_of
from tc_perception.pipeline.snapshots import Entry
from tc_perception.progress import Progress, quietly
from tc_perception.storage.snapshot import Snapshot
from tc_perception.storage.store import SnapshotStore

# Snapshots a transaction, so that a running collector never waits long.
BATCH = 200


def import_source(
    source: str | Path,
    data: str | Path,
    options: ImportOptions | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """Read the whole source, compare it with the data file, and only then write."""
    source, data = Path(source).expanduser(), Path(data).expanduser()
    options, kind = options or ImportOptions(), kind_of(source)
    _check_options(source, kind, options)
    mapped = door_namer(options.doors)
    label = options.label and clean_label(options.label)
    options = replace(options, label=label, door=mapped(options.door.strip()))
    skipped: Counter[str] = Counter()
    notes: list[str] = []
    with ExitStack() as stack:
        store = stack.enter_context(SnapshotStore(data, create=True)) if data.exists() else None
        stored = {s.key: s for s in store.snapshots(pending=True, deleted=True)} if store else {}
        again: dict[str, Snapshot] = {}
        if kind == "data":
            other = stack.enter_context(SnapshotStore(source))
        else:  # It is read into a temporary data file, which keeps the pictures out of memory.
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="tc_perception_")))
            other = stack.enter_context(SnapshotStore(scratch / "import.db", create=True))
            reader = BagSource if kind == "bag" else FolderSource
            read = reader(source, options, store, stored, skipped, notes, progress).entries()
            _add(other, _only_new(read, stored, again))
        found = [*again.values(), *other.snapshots(pending=True, deleted=True)]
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
    if options.spans and kind != "bag":
        raise SettingsError(f"--spans is for a bag, and {source} is not one.")
    if kind == "data" and (options.label or options.door):
        raise SettingsError("A data file brings its own labels and doors. `review` changes labels.")


def _only_new(
    entries: Iterable[Entry], stored: Container[str], again: dict[str, Snapshot]
) -> Iterator[Entry]:
    """The entries whose key is not `stored`. The others need no picture, and go into `again`."""
    for snapshot, picture in entries:
        if snapshot.key in stored:
            again.setdefault(snapshot.key, snapshot)
        else:
            yield snapshot, picture


def _add(store: SnapshotStore, entries: Iterable[Entry]) -> int:
    added, remaining = 0, iter(entries)
    while batch := list(islice(remaining, BATCH)):
        added += len(store.add(batch))
    return added
