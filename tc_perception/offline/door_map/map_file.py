"""Reads the site's map: a Nav2 map file with its image, or the last map in a bag."""

import math
from collections import deque
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from typing import Any

import numpy as np
from PIL import Image

from tc_perception.doors.occupancy_map import OccupancyMap
from tc_perception.errors import BagError, SensorError, SettingsError
from tc_perception.yaml_file import read_yaml

MAX_CELLS = 64_000_000
IMAGE_SUFFIXES = (".pgm", ".pnm", ".png", ".bmp", ".jpg", ".jpeg")
MODES = ("trinary", "scale", "raw")
# What map_saver writes for unknown and free cells, in trinary mode.
SAVED_UNKNOWN, SAVED_FREE = 205, 254
DEFAULTS = {"mode": "trinary", "negate": "0", "occupied_thresh": "0.65", "free_thresh": "0.196"}
_NEGATE = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


def read_map(path: Path, topic: str | None = None) -> tuple[OccupancyMap, list[str]]:
    """The map, and notes on what could not be read."""
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        raise SettingsError(
            f"{path} is an image, which has no scale or origin. Give the map's YAML file, such as "
            f"{path.with_suffix('.yaml')}."
        )
    if suffix in (".yaml", ".yml") and path.name != "metadata.yaml":
        return _read_map_file(path), []
    return _read_bag(path, topic)


def map_of(cells: np.ndarray, resolution: float, x: float, y: float, yaw: float) -> OccupancyMap:
    """From cells as in an OccupancyGrid, and the pose of their first corner."""
    origin = SimpleNamespace(
        position=SimpleNamespace(x=x, y=y),
        orientation=SimpleNamespace(x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2)),
    )
    height, width = cells.shape
    info = SimpleNamespace(height=height, width=width, resolution=resolution, origin=origin)
    header = SimpleNamespace(frame_id="map")
    return OccupancyMap(SimpleNamespace(header=header, info=info, data=cells.ravel()))


def _read_bag(path: Path, wanted: str | None) -> tuple[OccupancyMap, list[str]]:
    from tc_perception.offline.bags import Bag
    from tc_perception.offline.inspection.topics import choose_map

    with Bag(path) as bag:
        topic = choose_map(bag, wanted)
        last = deque(bag.messages([topic]) if topic else [], maxlen=1)  # SLAM's map grows.
        if not last:
            raise BagError(f"{path} has no map. Record /map, or give Nav2's map file instead.")
        site_map = OccupancyMap(last[0][2])
        _check_size(path, site_map.cells.size)
        return site_map, bag.notes


def _read_map_file(path: Path) -> OccupancyMap:
    document = read_yaml(path)
    given = {k.lower(): v for k, v in document.items()} if isinstance(document, dict) else {}
    if "doors" in given:
        raise SettingsError(
            f"{path} is a door map. To check it, run: tc-perception doors MAP --check {path}"
        )
    if missing := [key for key in ("image", "resolution", "origin") if not given.get(key)]:
        raise SettingsError(
            f"{path} has no {' or '.join(missing)}. Give the file that Nav2's map_server loads."
        )
    values = DEFAULTS | given
    if not isinstance(values["origin"], list) or len(values["origin"]) != 3:
        raise SettingsError(f"{path}: write the origin as [x, y, yaw], with decimal points.")
    origin = [_number(path, "origin", value) for value in values["origin"]]
    resolution = _number(path, "resolution", values["resolution"])
    grey, opaque = _read_image(path, str(values["image"]))
    cells = _occupancy_table(path, values, bool((grey == SAVED_FREE).any()))[grey]
    cells[~opaque] = -1
    try:
        return map_of(cells[::-1], resolution, *origin)
    except SensorError as error:
        raise SettingsError(f"{path}: {error}") from error


def _occupancy_table(path: Path, values: dict[str, Any], from_map_saver: bool) -> np.ndarray:
    """The cell for each of the 256 grey levels, by map_server's rules."""
    mode, negate = (str(values[key]).lower() for key in ("mode", "negate"))
    free, occupied = (_number(path, key, values[key]) for key in ("free_thresh", "occupied_thresh"))
    if mode not in MODES:
        raise SettingsError(f"{path}: the mode is {mode!r}. Write one of {', '.join(MODES)}.")
    if negate not in _NEGATE:
        raise SettingsError(f"{path}: negate is {negate!r}. Write 0 or 1.")
    levels = np.arange(256)
    if mode == "raw":
        return np.where(levels <= 100, levels, -1).astype(np.int8)
    if not 0 <= free <= occupied <= 1:
        raise SettingsError(f"{path}: keep 0 <= free_thresh <= occupied_thresh <= 1.")
    darkness = levels / 255 if _NEGATE[negate] else 1 - levels / 255
    between = np.interp(darkness, (free, occupied), (0, 100)).round() if mode == "scale" else -1
    table = np.select([darkness <= free, darkness >= occupied], [0, 100], between)
    if mode == "trinary" and from_map_saver and table[SAVED_UNKNOWN] == 0:
        # map_saver's own free_thresh of 0.25 would turn the cells that it saved as unknown free.
        table[SAVED_UNKNOWN] = -1
    return table.astype(np.int8)


def _read_image(path: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The grey levels, top row first, and which pixels are opaque."""
    named = path.parent / Path(name).expanduser()
    # A map that was copied from the robot may still give the image's path there.
    beside = path.parent / PureWindowsPath(name).name
    file = next((file for file in (named, beside) if file.is_file()), None)
    if file is None:
        raise SettingsError(f"{path} names the image {named}, which is missing. Copy both files.")
    try:
        with Image.open(file) as image:
            _check_size(file, image.width * image.height)
            if image.mode.startswith("I"):  # 16 bits.
                grey = (np.asarray(image) >> 8).astype(np.uint8)
                return grey, np.ones(grey.shape, bool)
            pixels = np.asarray(image.convert("LA"))
    except SettingsError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise SettingsError(f"Cannot read the image {file}: {error}. Save it again.") from error
    return pixels[..., 0], pixels[..., 1] == 255


def _check_size(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise SettingsError(
            f"{path} has {cells:,} cells, and the limit is {MAX_CELLS:,}. Crop the map, or save it "
            "with larger cells."
        )


def _number(path: Path, key: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise SettingsError(f"{path}: {key} has {value!r:.40}; write a number such as 0.05.")
    return number
