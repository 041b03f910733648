"""Opening a storage file by what it holds, whatever it is called. Nothing is written beside it."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from tc_perception.errors import BagError
from tc_perception.offline.bags import mcap, ros1, sqlite
from tc_perception.offline.bags.part import MAX_RECORD_BYTES, Part

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_FORMATS: dict[bytes, type[Part]] = {
    mcap.MAGIC: mcap.McapPart,
    sqlite.MAGIC: sqlite.SqlitePart,
    ros1.MAGIC: ros1.Ros1Part,
}


def open_part(source: Path, new_scratch: Callable[[], Path], notes: list[str]) -> Part:
    """Read a file's catalogue. `new_scratch` gives an empty folder, if a copy must be made."""
    path = source
    try:
        if _head(source).startswith(ZSTD_MAGIC):
            path = _unpack_file(source, new_scratch(), notes)
        elif journals := _journals(source):
            scratch = new_scratch()
            for file in (source, *journals):
                shutil.copyfile(file, scratch / file.name)
            path = scratch / source.name
            notes.append(f"{source.name} was not closed, and is read with {journals[0].name}.")
        head = _head(path)
    except OSError as error:
        raise BagError(f"Cannot read {source}: {error.strerror}.") from error
    if not head:
        raise BagError(f"{source} is empty: nothing was recorded to it.")
    kind = next((kind for magic, kind in _FORMATS.items() if head.startswith(magic)), None)
    if kind is None:
        raise BagError(
            f"{source} is not a bag: it is neither MCAP, sqlite3 nor ROS 1. Name a bag's folder, "
            "or its .mcap, .db3 or .bag file."
        )
    try:
        return kind(source, path, notes)
    except BagError:
        raise
    except Exception as error:  # On damaged input rosbags raises whatever its parsing runs into.
        raise BagError(
            f"{source} is cut short or damaged ({str(error).rstrip('.') or type(error).__name__}). "
            f"To repair it, run: {kind.repair_command(source)}"
        ) from error


def unpack_message(data: bytes | memoryview) -> bytes:
    """A message that was compressed by itself. One past the limit comes back incomplete."""
    return zstd.ZstdDecompressor().decompress(data, MAX_RECORD_BYTES // 4)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def _journals(database: Path) -> list[Path]:
    """What SQLite had not yet moved into the database when the recorder stopped."""
    files = (database.with_name(database.name + suffix) for suffix in ("-wal", "-journal"))
    return [file for file in files if file.is_file() and file.stat().st_size]


def _unpack_file(source: Path, scratch: Path, notes: list[str]) -> Path:
    path = scratch / "unpacked"
    try:
        with zstd.open(source) as packed, path.open("wb") as unpacked:
            while piece := packed.read1(2**20):
                unpacked.write(piece)
    except (EOFError, zstd.ZstdError) as error:
        if not path.stat().st_size:
            raise BagError(f"{source} is cut short or damaged. Copy it again.") from error
        notes.append(f"{source.name} is cut short or damaged, and is unpacked as far as it goes.")
    except OSError as error:
        raise BagError(
            f"Cannot unpack {source} into {scratch.parent}: {error.strerror}. "
            "Set TMPDIR to a folder with room for it."
        ) from error
    return path
