"""Reads image folders, one a label, and exports."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from tc_perception.labels import DOOR_LABELS, clean_label
from tc_perception.layout import Layout
from tc_perception.offline.ingest.csv_table import number, read_table
from tc_perception.offline.ingest.export import COLUMNS, RANGE_WORDS, TABLE
from tc_perception.pipeline.snapshots import Entry
from tc_perception.pipeline.vectors import Vectoriser
from tc_perception.sensing.pictures import keep_picture, read_image_file
from tc_perception.sensing.sonar import natural_order
from tc_perception.settings import VectorSettings
from tc_perception.storage.snapshot import Profile, Session, Snapshot

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")


class ImageFolder:
    """The images under a folder. If it is an export, its table gives their sessions and ranges."""

    def __init__(self, root: Path, session: Session, vectors: VectorSettings) -> None:
        self._root, self._session, self._vectors = root, session, vectors
        files = sorted(_walk(root, set()), key=lambda path: natural_order(str(path)))
        self.images = [path for path in files if self._is_image(path)]
        table = root / TABLE
        rows = read_table(table, COLUMNS) if table.is_file() else []
        self._exported = {Path(row["file"]).name: (where, row) for where, row in rows}
        self.strays = len(files) - len(self.images) - bool(rows)

    def label(self, path: Path) -> str:
        """The innermost folder that is a door label, or else the outermost. "" if there is none."""
        folders = [unquote(part) for part in path.relative_to(self._root).parts[:-1]]
        known = (f for f in reversed(folders) if re.sub(r"[ -]", "_", f.lower()) in DOOR_LABELS)
        return clean_label(next(known, folders[0])) if folders else ""

    def key(self, path: Path) -> str:
        if path.name in self._exported:
            return self._exported[path.name][1]["key"]
        return hashlib.sha256(path.read_bytes()).hexdigest()[:32]

    def entry(self, path: Path, key: str, label: str, door: str) -> Entry:
        rgb = read_image_file(path)
        details: dict[str, Any] = {
            "session": self._session,
            "time": path.stat().st_mtime,
            "door": door,
        }
        camera, reach, ranges = "", 0.0, None
        if path.name in self._exported:
            where, row = self._exported[path.name]
            camera, reach, ranges = row["camera"], number(row["reach"], where), _ranges(row, where)
            details = _details(row, where)
        beams = 0 if ranges is None else len(ranges)
        layout = Layout.of(self._vectors.encoder, beams, self._vectors.max_range)
        snapshot = Snapshot(
            key,
            label,
            profile=Profile(layout, camera, reach),
            vector=Vectoriser(layout).from_rgb(rgb, ranges),
            ranges=ranges,
            source=os.fsencode(path.relative_to(self._root)).decode(errors="replace"),
            **details,
        )
        return snapshot, keep_picture(rgb)

    def _is_image(self, path: Path) -> bool:
        hidden = any(p.startswith((".", "__MACOSX")) for p in path.relative_to(self._root).parts)
        return path.suffix.lower() in IMAGE_SUFFIXES and not hidden and path.is_file()


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Every file below, following links to folders but never in a circle."""
    seen.add(folder.resolve())
    for path in folder.iterdir():
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from _walk(path, seen)


def _details(row: dict[str, str], where: str) -> dict[str, Any]:
    pose = tuple(number(row[axis], where) for axis in ("x", "y", "yaw")) if row["x"] else None
    session = Session(row["session"], row["name"])
    return {
        "session": session,
        "time": number(row["time"], where),
        "door": row["door"],
        "pose": pose,
    }


def _ranges(row: dict[str, str], where: str) -> np.ndarray | None:
    cells = [cell for name, cell in row.items() if name.startswith("range") and cell]
    metres = [RANGE_WORDS[cell] if cell in RANGE_WORDS else number(cell, where) for cell in cells]
    return np.array(metres, np.float32) if metres else None
