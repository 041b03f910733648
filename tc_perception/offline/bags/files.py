"""From the path that the user gave to the bag's storage files."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import dropwhile, takewhile
from pathlib import Path, PurePath

import yaml

from tc_perception.errors import BagError
from tc_perception.offline.bags.part import quoted

METADATA = "metadata.yaml"
MAX_METADATA_BYTES = 2**24
MAX_METADATA_NESTING = 100

_STORAGE_NAME = re.compile(r"([^.].*)\.(db3|mcap|bag)(\.zstd|\.active)?")


def find_files(path: Path, notes: list[str]) -> list[Path]:
    """The storage files of a folder, of a metadata.yaml, or of one file by itself."""
    if not path.exists():
        raise BagError(f"There is no bag at {path}. Check the path.")
    if path.name == METADATA:
        path = path.parent
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise BagError(f"{path} is neither a file nor a folder, so it cannot be a bag.")
    files = _storage_files(path)
    listed = _listed_names(path / METADATA, notes)
    present = [file for file in files if file.name.removesuffix(".zstd") in listed]
    if present:
        if missing := listed - {file.name.removesuffix(".zstd") for file in present}:
            notes.append(f"{METADATA} lists files that are missing: {_some(missing)}.")
        return present
    if not files:
        raise BagError(_why_no_files(path, listed))
    # The parts of one recording differ only in their numbers and dates.
    if len({re.sub(r"[\d_-]", "", file.name.partition(".")[0]) for file in files}) > 1:
        raise BagError(f"{path} holds several bags. Name one: {_some(map(quoted, files))}")
    return files


def _storage_files(folder: Path) -> list[Path]:
    """In numeric order. Playing a compressed bag leaves an unpacked twin, which is left out."""
    files = {file for file in folder.iterdir() if _STORAGE_NAME.fullmatch(file.name)}
    files -= {file.with_suffix("") for file in files if file.suffix == ".zstd"}
    return sorted(filter(Path.is_file, files), key=lambda file: (len(file.name), file.name))


def _listed_names(metadata: Path, notes: list[str]) -> set[str]:
    """The file names in metadata.yaml. The files themselves tell everything else, and truly."""
    if not metadata.is_file():
        return set()
    try:
        if metadata.stat().st_size > MAX_METADATA_BYTES:
            raise yaml.YAMLError
        events = _shallow(yaml.parse(metadata.read_bytes(), yaml.CSafeLoader))
        rest = dropwhile(lambda e: getattr(e, "value", "") != "relative_file_paths", events)
        items = takewhile(lambda e: not isinstance(e, yaml.CollectionEndEvent), rest)
        paths = [each.value for each in items if isinstance(each, yaml.ScalarEvent)][1:]
    except (yaml.YAMLError, OSError):
        paths = []
    if not paths:
        notes.append(
            f"{METADATA} is damaged and was ignored. To rebuild it, run: "
            f"ros2 bag reindex {quoted(metadata.parent)}"
        )
    return {PurePath(each).name.removesuffix(".zstd") for each in paths}


def _shallow(events: Iterable[yaml.Event]) -> Iterable[yaml.Event]:
    depth = 0
    for event in events:
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_METADATA_NESTING:
            raise yaml.YAMLError
        yield event


def _why_no_files(folder: Path, listed: set[str]) -> str:
    if listed:
        return (
            f"{folder} lacks the .db3 or .mcap files that its {METADATA} lists: {_some(listed)}. "
            "Copy the whole folder."
        )
    if inner := [quoted(each.parent) for each in folder.glob(f"*/{METADATA}")]:
        return f"{folder} is not a bag, but holds some. Name one: {_some(inner)}"
    return f"{folder} is not a bag: it has no .db3, .mcap or .bag file."


def _some(names: Iterable[str], limit: int = 10) -> str:
    ordered = sorted(names)
    more = f" and {len(ordered) - limit} more" if len(ordered) > limit else ""
    return ", ".join(ordered[:limit]) + more
