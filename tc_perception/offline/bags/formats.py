"""Opens a storage file by what it holds, whatever it is called. Nothing is written beside it."""

import shlex
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard

from tc_perception.errors import BagError
from tc_perception.offline.bags.mcap import MAGIC, open_mcap
from tc_perception.offline.bags.part import Part, Record
from tc_perception.offline.bags.ros1 import open_ros1
from tc_perception.offline.bags.sqlite import open_sqlite

# By a file's first eight bytes: its reader, and the command that repairs it.
_FORMATS = {
    MAGIC: (open_mcap, "mcap recover {} -o recovered.mcap"),
    b"SQLite f": (open_sqlite, "sqlite3 {} .recover | sqlite3 recovered.db3"),
    b"#ROSBAG ": (open_ros1, "rosbag reindex {}"),
}


def open_part(source: Path, cleanup: ExitStack, notes: list[str]) -> Part:
    """Read a file's index. If a temporary copy is needed, closing `cleanup` deletes it."""
    try:
        path = _readable_file(source, cleanup, notes)
        magic = _magic(path)
    except OSError as error:
        raise BagError(f"Cannot read {source}: {error.strerror}.") from error
    if not magic:
        cause = "empty: nothing was recorded to it" if path == source else "damaged. Copy it again"
        raise BagError(f"{source} is {cause}.")
    if magic not in _FORMATS:
        raise BagError(
            f"{source} is not a bag: it is neither MCAP, sqlite3 nor ROS 1. Name a bag's folder, "
            "or its .mcap, .db3 or .bag file. For a video, use `classify`."
        )
    open_format, command = _FORMATS[magic]
    repair = f"To repair it, run: {command.format(shlex.quote(str(source)))}"

    def note_damage(damage: str) -> None:
        if (note := f"{source.name} {damage}. {repair}") not in notes:
            notes.append(note)

    def records(ids: set[int]) -> Iterator[Record]:
        try:
            yield from part.records(ids)
        except Exception as error:
            note_damage(f"is damaged, and was read up to that point ({error})")

    try:
        part = open_format(path, note_damage)
    except BagError:
        raise
    except Exception as error:  # On damaged input, a reader raises whatever its parsing runs into.
        cause = str(error).rstrip(".") or type(error).__name__
        raise BagError(f"{source} is cut short or damaged ({cause}). {repair}") from error
    return Part(part.channels, part.times, records)


def _readable_file(source: Path, cleanup: ExitStack, notes: list[str]) -> Path:
    """The file itself, or a copy if it is compressed or SQLite left a journal beside it."""
    journals = [Path(f"{source}{suffix}") for suffix in ("-wal", "-journal")]
    journals = [file for file in journals if file.is_file() and file.stat().st_size]
    if not journals and not _magic(source).startswith(zstandard.FRAME_HEADER):
        return source
    folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="tc_perception_")))
    copy = folder / source.name
    try:
        if journals:
            notes.append(f"{source.name} was not closed, and is read with {journals[0].name}.")
            for file in (source, *journals):
                shutil.copyfile(file, folder / file.name)
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(copy)) as database:
                database.execute("PRAGMA journal_mode = DELETE")  # Replays the journal.
        else:
            with source.open("rb") as packed, copy.open("wb") as unpacked:
                zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
    except zstandard.ZstdError:
        notes.append(f"{source.name} is damaged, and is unpacked as far as it goes.")
    except OSError as error:
        remedy = "Set TMPDIR to a folder with room for it."
        raise BagError(f"Cannot copy {source} to {folder}: {error.strerror}. {remedy}") from error
    return copy


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)
