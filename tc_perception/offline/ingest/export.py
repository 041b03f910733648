"""Writes snapshots as image folders, one a label, with a CSV of everything else."""

import csv
import math
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tc_perception.errors import StorageError
from tc_perception.offline.ingest.csv_table import as_text
from tc_perception.progress import Progress, quietly
from tc_perception.storage.snapshot import Snapshot
from tc_perception.storage.store import SnapshotStore

TABLE = "snapshots.csv"
COLUMNS = (
    "file",
    "label",
    "key",
    "session",
    "name",
    "time",
    "door",
    "x",
    "y",
    "yaw",
    "camera",
    "reach",
)
RANGE_WORDS = {"no_echo": math.inf, "too_close": -math.inf, "faulty": math.nan}


def export(data: str | Path, out: str | Path, progress: Progress = quietly) -> dict[str, Any]:
    """Write the usable snapshots to a new folder, which `import` reads back."""
    out = Path(out)
    with SnapshotStore(data) as store:
        snapshots = list(store.snapshots())
        beams = max((snapshot.profile.layout.beams for snapshot in snapshots), default=0)
        try:
            if out.exists() and any(out.iterdir()):
                raise StorageError(f"{out} is not empty. Export to a new folder.")
            out.mkdir(parents=True, exist_ok=True)
            with (out / TABLE).open("w", encoding="utf-8-sig", newline="") as file:
                table = csv.writer(file)
                table.writerow([*COLUMNS, *(f"range{beam}" for beam in range(beams))])
                for done, snapshot in enumerate(snapshots, 1):
                    name = Path(
                        _file_name(snapshot.label),
                        f"{snapshot.id:06}_{_file_name(snapshot.key[:8])}.jpg",
                    )
                    (out / name).parent.mkdir(exist_ok=True)
                    (out / name).write_bytes(store.picture(snapshot.id))
                    table.writerow(_row(name, snapshot))
                    progress("Exporting", done, len(snapshots))
        except OSError as error:
            raise StorageError(f"Cannot write to {out}: {error.strerror}.") from error
    return {"snapshots": len(snapshots), "folder": str(out), "table": str(out / TABLE)}


def _file_name(text: str) -> str:
    return re.sub(r"\W", lambda match: quote(match.group(), safe="").replace(".", "%2E"), text)


def _row(name: Path, snapshot: Snapshot) -> list[Any]:
    words = {str(value): word for word, value in RANGE_WORDS.items()}
    ranges = [] if snapshot.ranges is None else [words.get(str(r), str(r)) for r in snapshot.ranges]
    return [
        *map(as_text, (name.as_posix(), snapshot.label)),
        # Marked as text, or a spreadsheet would round a key that happens to look like a number.
        *(f"'{key}" for key in (snapshot.key, snapshot.session.key)),
        as_text(snapshot.session.name),
        snapshot.time,
        as_text(snapshot.door),
        *(snapshot.pose or ("", "", "")),
        as_text(snapshot.profile.camera),
        snapshot.profile.reach,
        *ranges,
    ]
