"""The export format: image folders, one a label, with a CSV of everything else."""

import csv
import filecmp
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from tc_perception.errors import SettingsError, StorageError
from tc_perception.offline.ingest.csv_table import as_text, number, read_table
from tc_perception.progress import Progress, quietly
from tc_perception.storage.snapshot import Session, Snapshot
from tc_perception.storage.store import SnapshotStore
from tc_perception.view import SeenDoorway

TABLE = "snapshots.csv"
HEADER = (
    "file,label,key,session,name,time,door,x,y,yaw,camera,reach,mounted,doorway,"
    "confirmed,self_labelled"
)
FLAG_WORDS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
RANGE_WORDS = {"no_echo": math.inf, "too_close": -math.inf, "faulty": math.nan}


class ExportRow(NamedTuple):
    """A row of the table. The defaults stand for empty cells and missing columns."""

    where: str = ""
    file: Path = Path()
    label: str = ""
    key: str = ""
    session: Session | None = None
    time: float | None = None
    door: str = ""
    pose: tuple[float, float, float] | None = None
    camera: str = ""
    reach: float = 0.0
    ranges: np.ndarray | None = None
    mounted: bool = False
    doorway: SeenDoorway | None = None
    confirmed: bool = False
    self_labelled: bool = False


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
                table.writerow([*HEADER.split(","), *(f"range{beam}" for beam in range(beams))])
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


def match_rows(folder: Path, images: Sequence[Path]) -> dict[Path, ExportRow]:
    """Each image's row in the table of an export: by path or, if it was moved, by file name."""
    rows = [_parse(folder, where, cells) for where, cells in read_table(folder / TABLE, ["file"])]
    by_path = {row.file: row for row in rows}
    by_name = defaultdict(list)
    for row in by_path.values():
        by_name[row.file.name].append(row)
    matched = {image: by_path[image] for image in images if image in by_path}
    for image in set(images) - matched.keys():
        found = [
            row
            for row in by_name[image.name]
            if not row.file.exists() or filecmp.cmp(row.file, image, shallow=False)
        ]
        if len(found) > 1:
            raise SettingsError(f"{image} fits several rows of {TABLE}. Give its path in its row.")
        if found:
            matched[image] = found[0]
    return matched


def _parse(folder: Path, where: str, cells: dict[str, str]) -> ExportRow:
    row = defaultdict(str, cells)
    values = {n: number(row[n], where) for n in ("time", "x", "y", "yaw", "reach") if row[n]}
    has_pose = values.keys() >= {"x", "y", "yaw"}
    session = row["session"] or row["name"]
    return ExportRow(
        where,
        folder / row["file"].replace("\\", "/"),
        row["label"],
        row["key"],
        Session(session, row["name"] or session) if session else None,
        values.get("time"),
        row["door"],
        (values["x"], values["y"], values["yaw"]) if has_pose else None,
        row["camera"],
        values.get("reach", 0.0),
        _ranges(cells, where),
        _flag(row, "mounted", where),
        _doorway(row["doorway"], where) if row["doorway"] else None,
        _flag(row, "confirmed", where),
        _flag(row, "self labelled", where),
    )


def _flag(row: dict[str, str], column: str, where: str) -> bool:
    word = row[column].lower() or "no"
    if word not in FLAG_WORDS:
        raise SettingsError(f"{where}: {column} must be yes, no or empty, not {row[column]!r}.")
    return FLAG_WORDS[word]


def _doorway(cell: str, where: str) -> SeenDoorway:
    try:
        return SeenDoorway.from_json(cell)
    except (KeyError, TypeError, ValueError) as error:
        raise SettingsError(
            f"{where} has a damaged doorway. Restore or empty that cell."
        ) from error


def _ranges(cells: dict[str, str], where: str) -> np.ndarray | None:
    beams = {
        int(match[1]): RANGE_WORDS[cell.lower()]
        if cell.lower() in RANGE_WORDS
        else number(cell, where)
        for name, cell in cells.items()
        if cell and (match := re.fullmatch(r"range ?(\d+)", name))
    }
    if missing := set(range(len(beams))) - beams.keys():
        raise SettingsError(f"{where} has no range{min(missing)}. Give every range, or none.")
    return np.array([beams[beam] for beam in sorted(beams)], np.float32) if beams else None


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
        "yes" if snapshot.profile.mounted else "",
        snapshot.doorway.to_json() if snapshot.doorway else "",
        "yes" if snapshot.confirmed else "",
        "yes" if snapshot.self_labelled else "",
        *ranges,
    ]
