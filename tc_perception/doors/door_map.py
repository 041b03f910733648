"""Named doors and their geometry, in metres in the map frame."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from tc_perception.errors import SettingsError
from tc_perception.labels import name_key
from tc_perception.yaml_file import read_section

Point = tuple[float, float]

EXAMPLE = "doors: {lab: {jambs: [[1.0, 2.0], [1.9, 2.0]]}}"
WIDTHS = (0.3, 10.0)
HEIGHTS = (0.5, 10.0)
DEFAULT_HEIGHT = 2.05


class Door(NamedTuple):
    name: str
    jambs: tuple[Point, Point]
    height: float = DEFAULT_HEIGHT

    @property
    def centre(self) -> Point:
        (ax, ay), (bx, by) = self.jambs
        return (ax + bx) / 2, (ay + by) / 2

    @property
    def width(self) -> float:
        return math.dist(*self.jambs)

    def offsets(self, x: Any, y: Any) -> tuple[Any, Any]:
        """From the centre to a point, or to arrays of them: along the doorway, and out from it."""
        (ax, ay), (bx, by) = self.jambs
        ux, uy = (bx - ax) / self.width, (by - ay) / self.width
        dx, dy = x - self.centre[0], y - self.centre[1]
        return dx * ux + dy * uy, dy * ux - dx * uy

    def distance(self, x: float, y: float) -> float:
        """From a point to the nearest part of the line between the jambs."""
        along, out = self.offsets(x, y)
        return math.hypot(max(abs(along) - self.width / 2, 0.0), out)

    def crossed_by(self, start: Point, end: Point) -> bool:
        """Whether the straight line from one point to the other passes through the doorway."""
        (along_0, out_0), (along_1, out_1) = self.offsets(*start), self.offsets(*end)
        if (out_0 > 0) == (out_1 > 0):
            return False
        return abs(along_0 + (along_1 - along_0) * out_0 / (out_0 - out_1)) <= self.width / 2


def load_doors(path: str | Path) -> list[Door]:
    entries = read_section(path, "doors", EXAMPLE)
    doors = [_door(path, name.strip(), entry) for name, entry in entries.items()]
    names: dict[str, Door] = {}
    places: dict[Any, str] = {}
    for door in doors:
        if (first := names.setdefault(name_key(door.name), door)) is not door:
            raise SettingsError(
                f"{path}: two doors are named {first.name!r} and {door.name!r}, which count as "
                "the same name. Rename one."
            )
        other = places.setdefault(frozenset(door.jambs), door.name)
        if other != door.name:
            raise SettingsError(f"{path}: the doors {other!r} and {door.name!r} have equal jambs.")
    return doors


def door_map_text(doors: Iterable[Door]) -> str:
    """What `load_doors` reads, to the millimetre."""
    lines = ["doors:"]
    for door in doors:
        name = yaml.safe_dump(door.name, default_style='"', allow_unicode=True, width=math.inf)
        jambs = [[round(float(value), 3) for value in jamb] for jamb in door.jambs]
        lines += [f"  {name.strip()}:", f"    jambs: {jambs}"]
        if door.height != DEFAULT_HEIGHT:
            lines.append(f"    height: {door.height}")
    return "\n".join(lines) + "\n"


def _door(path: str | Path, name: str, entry: Any) -> Door:
    if not name:
        raise SettingsError(f"{path}: a door has no name.")
    values = {key.lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    jambs, height = values.pop("jambs", None), values.pop("height", DEFAULT_HEIGHT)
    pairs = isinstance(jambs, list) and [isinstance(j, list) and len(j) for j in jambs] == [2, 2]
    if not pairs or values:
        raise SettingsError(
            f"{path}: the door {name!r} needs `jambs`, two points of two numbers each, written "
            f"with decimal points. It may have a `height`, and nothing else. For example: {EXAMPLE}"
        )
    (ax, ay), (bx, by) = ((_metres(path, name, value) for value in jamb) for jamb in jambs)
    door = Door(name, ((ax, ay), (bx, by)), _metres(path, name, height))
    if not HEIGHTS[0] <= door.height <= HEIGHTS[1]:
        raise SettingsError(
            f"{path}: the height of {name!r} is {door.height:g}. A door is {HEIGHTS[0]:g} to "
            f"{HEIGHTS[1]:g} m high; give metres."
        )
    if not WIDTHS[0] <= door.width <= WIDTHS[1]:
        raise SettingsError(
            f"{path}: the jambs of {name!r} are {door.width:.3g} m apart. A door is "
            f"{WIDTHS[0]:g} to {WIDTHS[1]:g} m wide; give metres in the map frame."
        )
    return door


def _metres(path: str | Path, name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        shown = repr(value) if isinstance(value, str) else "a list or mapping"
        raise SettingsError(f"{path}: the door {name!r} has {shown}; write a number such as 1.5.")
    return number
