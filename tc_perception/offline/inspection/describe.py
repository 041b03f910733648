"""What a bag, a data file or a model holds."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tc_perception.errors import StorageError
from tc_perception.offline.inspection.file_kind import kind_of


def describe(path: str | Path) -> dict[str, Any]:
    kind = kind_of(Path(path))
    if kind == "folder":
        raise StorageError(f"{path} is a folder with no bag in it. `import` reads image folders.")
    details = {"bag": _bag, "data": _data, "model": _model}[kind](Path(path))
    return {"kind": kind, "path": str(path), **details}


def _bag(path: Path) -> dict[str, Any]:
    from tc_perception.offline.bags import Bag

    with Bag(path) as bag:
        return {
            "start": bag.start,
            "duration": round(bag.end - bag.start, 6),
            "topics": [asdict(topic) for topic in bag.topics],
            "notes": bag.notes,
        }


def _data(path: Path) -> dict[str, Any]:
    from tc_perception.labels import NO_DOOR
    from tc_perception.offline.training.advice import advise
    from tc_perception.offline.training.coverage import Coverage
    from tc_perception.offline.training.dataset import sensor_profiles
    from tc_perception.storage.store import SnapshotStore
    from tc_perception.storage.tasks import DOOR

    with SnapshotStore(path) as store:
        snapshots, tallies, labels = list(store.snapshots()), store.tallies(), store.counts()
        sessions = Counter(snapshot.session for snapshot in snapshots)
        doorways = sum(snapshot.doorway is not None for snapshot in snapshots)
        task = DOOR.without(NO_DOOR) if doorways else DOOR
        doors = Coverage.of([s for s in snapshots if s.doorway or not doorways]).doors(task)
        return {
            "doorways": doorways,
            "format": store.format_version,
            "snapshots": len(snapshots),
            "pending": store.pending_count(),
            "deleted": sum(tally.number for tally in tallies if tally.deleted),
            "labels": labels,
            "doors": dict(Counter(snapshot.door for snapshot in snapshots if snapshot.door)),
            "without_door": sum(not snapshot.door for snapshot in snapshots),
            "coverage": [door.summary() for door in doors],
            "confirmed": sum(snapshot.confirmed for snapshot in snapshots),
            "self_labelled": sum(snapshot.self_labelled for snapshot in snapshots),
            "sessions": [{"name": s.name, "snapshots": count} for s, count in sessions.items()],
            "profiles": [{"sensors": s, "snapshots": n} for s, n in sensor_profiles(snapshots)],
            "advice": advise(tallies, task, doors) if labels.keys() & DOOR.classes.keys() else [],
        }


def _model(path: Path) -> dict[str, Any]:
    from tc_perception.pipeline.model_io import load_model

    model = load_model(path)
    return {"format": model.format_version, **model.summary, "layout": asdict(model.layout)}
