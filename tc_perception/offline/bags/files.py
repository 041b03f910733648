"""From the path that the user gave to the bag's storage files."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

import yaml

from tc_perception.errors import BagError

METADATA = "metadata.yaml"
MAX_METADATA_BYTES = 2**24

_STORAGE_NAME = re.compile(r"[^.].*\.(db3|mcap|bag)(\.zstd|\.active)?")
_FILE_LIST = re.compile(rb"relative_file_paths:(.*?)(?=^ *\w+:|\Z)", re.DOTALL | re.MULTILINE)


def find_files(path: Path, notes: list[str]) -> list[Path]:
    """The storage files of a folder, of a metadata.yaml, or of one file by itself."""
    if not path.exists():
        raise BagError(f"There is no bag at {path}. Check the path.")
    if path.is_file() and path.name != METADATA:
        return [path]
    folder = path.parent if path.is_file() else path
    # In numeric order. The unpacked twin that playing a compressed file leaves is not used.
    entries = sorted(folder.iterdir(), key=lambda file: (len(file.name), file.name))
    stored = (file for file in entries if _STORAGE_NAME.fullmatch(file.name) and file.is_file())
    files = {file.name.removesuffix(".zstd"): file for file in stored}
    listed = _listed_names(folder / METADATA)
    if not listed and (folder / METADATA).exists():
        repair = f"To rebuild it, run: ros2 bag reindex {shlex.quote(str(folder))}"
        notes.append(f"{METADATA} is damaged and was ignored. {repair}")
    if present := [file for name, file in files.items() if name in listed]:
        if missing := listed - files.keys():
            notes.append(f"{METADATA} lists files that are missing: {_some(missing)}.")
        return present
    # The parts of one recording differ only in their numbers and dates.
    if len({re.sub(r"[\d_-]", "", name.partition(".")[0]) for name in files}) > 1:
        raise BagError(f"{folder} holds several bags. Name one: {_some(files.values())}")
    if files:
        return list(files.values())
    if listed:
        raise BagError(f"{folder} lacks its files: {_some(listed)}. Copy the whole folder.")
    if inner := [each.parent for each in folder.glob(f"*/{METADATA}")]:
        raise BagError(f"{folder} is not a bag, but holds some. Name one: {_some(inner)}")
    raise BagError(f"{folder} is not a bag: it has no .db3, .mcap or .bag file.")


def _listed_names(metadata: Path) -> set[str]:
    """The file names in metadata.yaml, if it is sound. Everything else is read from the files."""
    if not metadata.is_file() or metadata.stat().st_size > MAX_METADATA_BYTES:
        return set()
    try:
        # The rest can be megabytes of QoS profiles, which are slow to parse.
        found = _FILE_LIST.search(metadata.read_bytes())
        paths = yaml.load(found[1], yaml.BaseLoader) if found else []
        return {Path(path).name.removesuffix(".zstd") for path in paths}
    except (yaml.YAMLError, OSError, RecursionError, TypeError):
        return set()


def _some(names: Iterable[str | Path], limit: int = 10) -> str:
    ordered = sorted(shlex.quote(str(name)) for name in names)
    more = f" and {len(ordered) - limit} more" if len(ordered) > limit else ""
    return ", ".join(ordered[:limit]) + more
