"""What the `doors` command does: propose or check a door map, and write its files."""

import shlex
from pathlib import Path
from typing import Any

from tc_perception.doors.door_map import Door, door_map_text, load_doors
from tc_perception.errors import SettingsError, StorageError
from tc_perception.offline.door_map.check import Check, check_doors
from tc_perception.offline.door_map.drawing import Drawing, check_own, picture_kind
from tc_perception.offline.door_map.map_file import read_map
from tc_perception.offline.door_map.proposals import propose_doors
from tc_perception.offline.door_map.walls import Walls
from tc_perception.storage.atomic import replacing


def map_doors(
    source: Path,
    door_file: Path,
    *,
    checking: bool,
    page: Path,
    picture: Path | None = None,
    topic: str | None = None,
) -> dict[str, Any]:
    """Check `door_file`, or else write the proposals to it. A refusal writes nothing."""
    files = [path.resolve() for path in (door_file, page, picture) if path]
    if len(set(files)) < len(files):
        raise SettingsError("The door map, --page and --picture need different names.")
    check_own(page, "--page")
    if picture:
        picture_kind(picture)
        check_own(picture, "--picture")
    listed = load_doors(door_file) if checking else []
    site_map, notes = read_map(source, topic)
    walls = Walls(site_map)
    proposals = propose_doors(walls)
    if checking:
        doors, check = listed, check_doors(listed, walls, proposals)
    else:
        doors, check = proposals, Check([], [], [])
        if proposals:
            _write_new(door_file, door_map_text(proposals).encode(), source)
    drawing = Drawing(site_map, doors, check)
    drawing.write_page(page, source.name, door_file.name)
    if picture:
        drawing.write_picture(picture)
    return {
        "map": str(source),
        "door_map": str(door_file) if doors else None,
        "checked": checking,
        "html": str(page),
        "picture": str(picture) if picture else None,
        "doors": [_described(door) for door in doors],
        "problems": [problem._asdict() for problem in check.problems],
        "corrections": [_described(door) for door in check.corrections],
        "unlisted": [{"jambs": door.jambs} for door in check.unlisted],
        "notes": notes,
    }


def _write_new(path: Path, content: bytes, source: Path) -> None:
    try:
        kept = path.is_file() and path.stat().st_size > 0
        same = kept and path.stat().st_size == len(content) and path.read_bytes() == content
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error
    if kept and not same:
        command = shlex.join(["tc-perception", "doors", str(source), "--check", str(path)])
        raise StorageError(
            f"{path} exists, so it was kept. Choose another --out, or check and edit it: {command}"
        )
    with replacing(path) as file:
        file.write(content)


def _described(door: Door) -> dict[str, Any]:
    return door._asdict() | {"width": round(door.width, 3)}
