"""The doors on their map: a page on which to edit them, and a picture."""

import hashlib
import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from tc_perception.doors.door_map import DEFAULT_HEIGHT, HEIGHTS, WIDTHS, Door
from tc_perception.doors.occupancy_map import OCCUPIED, OccupancyMap
from tc_perception.errors import SettingsError, StorageError
from tc_perception.offline.door_map.check import Check
from tc_perception.offline.rendering.html_page import write_page
from tc_perception.storage.atomic import replacing

# Near the start of each page and picture. A file without it is never overwritten.
SIGNATURE = "tc-perception doors"
PICTURE_KINDS = ("png", "svg")
PICTURE_CELLS = 1500
GREYS = (255, 205, 40)  # Free, unknown and occupied.


class Drawing(NamedTuple):
    site_map: OccupancyMap
    doors: Sequence[Door]
    check: Check

    def write_page(self, path: Path, map_name: str, file_name: str) -> None:
        shades, corner = _known_part(self.site_map)
        image, file = Image.fromarray(shades), io.BytesIO()
        image.putpalette([grey for grey in GREYS for _ in "rgb"])
        image.save(file, "png", bits=2)
        problems: dict[str, list[str]] = {}
        for problem in self.check.problems:
            problems.setdefault(problem.door, []).append(problem.message)
        corrections = {door.name: door.jambs for door in self.check.corrections}
        doors = [
            door._asdict()
            | {"accepted": True, "problem": " ".join(problems.get(door.name, []))}
            | {"correction": corrections.get(door.name)}
            for door in self.doors
        ]
        doors += [door._asdict() | {"name": "", "accepted": False} for door in self.check.unlisted]
        data = {
            "doors": doors,
            "corner": corner,
            "yaw": self.site_map.origin.yaw,
            "size": [side * self.site_map.resolution for side in image.size],
            "fileName": file_name,
            "limits": {"widths": WIDTHS, "heights": HEIGHTS, "defaultHeight": DEFAULT_HEIGHT},
        }
        # The browser keeps edits under this key, so they never apply to another map or door map.
        data["key"] = hashlib.sha256(repr(data).encode() + file.getvalue()).hexdigest()
        write_page(
            path,
            "door_map/templates/doors.html",
            signature=SIGNATURE,
            map_name=map_name,
            image=file.getvalue(),
            problems=problems.get("", []),
            data=data,
        )

    def write_picture(self, path: Path) -> None:
        from matplotlib.transforms import Affine2D

        from tc_perception.offline.rendering import charts

        shades, corner = _known_part(self.site_map)
        depth, width = (side * self.site_map.resolution for side in shades.shape)
        placing = Affine2D().rotate(self.site_map.origin.yaw).translate(*corner)
        outline = placing.transform([(0, 0), (width, 0), (0, depth), (width, depth)])
        points = np.vstack([outline, *(door.jambs for door in self.doors)])
        (west, south), (east, north) = points.min(0) - 0.3, points.max(0) + 0.3
        size = np.array([east - west, north - south])
        size = np.maximum(size * np.clip(size.max() / 3, 9, 18) / size.max(), 3)
        faulty = {problem.door for problem in self.check.problems}
        groups = (
            ("door", charts.BLUE, "-", [d for d in self.doors if d.name not in faulty]),
            ("problem", charts.RED, "-", [d for d in self.doors if d.name in faulty]),
            ("correction", charts.GREEN, ":", self.check.corrections),
            ("not in the door map", charts.ORANGE, ":", self.check.unlisted),
        )
        with charts.drawing(size[0], size[1] + 0.4) as figure:
            axes = figure.subplots()
            axes.imshow(
                np.take(GREYS, _shrunk(shades)),
                cmap="gray",
                clim=(0, 255),
                extent=(0, width, 0, depth),
                transform=placing + axes.transData,
            )
            for label, colour, style, doors in (group for group in groups if group[3]):
                line = np.vstack([(*door.jambs, (math.nan, math.nan)) for door in doors])
                axes.plot(*line.T, style, color=colour, linewidth=2.5, label=label)
            for door in self.doors:
                leftward = door.centre[0] > east - (east - west) / 14
                axes.annotate(
                    charts.literal(door.name),
                    door.centre,
                    xytext=(-5 if leftward else 5, 5),
                    ha="right" if leftward else "left",
                    textcoords="offset points",
                    color=charts.RED if door.name in faulty else charts.BLUE,
                    bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1},
                    in_layout=False,
                )
            axes.set(xlim=(west, east), ylim=(south, north), xlabel="x (m)", ylabel="y (m)")
            if axes.lines:
                axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=len(groups))
            with replacing(path) as file:
                figure.savefig(file, format=picture_kind(path), metadata={"Title": SIGNATURE})


def picture_kind(path: Path) -> str:
    if (kind := path.suffix.lower().lstrip(".")) not in PICTURE_KINDS:
        raise SettingsError(f"Cannot draw {path}. End its name with .png or .svg.")
    return kind


def check_own(path: Path, option: str) -> None:
    """Refuse to overwrite anything but an earlier page or picture, such as the map's image."""
    try:
        if not path.is_file():
            return
        with path.open("rb") as file:
            head = file.read(1024)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error
    if head and SIGNATURE.encode() not in head:
        raise StorageError(f"{path} is another file, so it was kept. Choose another {option}.")


def _known_part(site_map: OccupancyMap) -> tuple[np.ndarray, tuple[float, float]]:
    """Indices into GREYS, top row first, without the unknown margin; and the lower left corner."""
    cells, margin = site_map.cells, round(1 / site_map.resolution)
    known = (cells >= 0) if (cells >= 0).any() else np.ones(cells.shape, bool)
    rows, columns = (np.flatnonzero(known.any(axis)) for axis in (1, 0))
    bottom, left = max(rows[0] - margin, 0), max(columns[0] - margin, 0)
    part = cells[bottom : rows[-1] + margin + 1, left : columns[-1] + margin + 1][::-1]
    x, y = site_map.centre_of(bottom - 0.5, left - 0.5)
    return (part < 0) + np.uint8(2) * (part >= OCCUPIED), (float(x), float(y))


def _shrunk(shades: np.ndarray) -> np.ndarray:
    """Small enough to draw quickly, without losing thin walls."""
    step = math.ceil(max(shades.shape) / PICTURE_CELLS)
    for axis in (0, 1):
        shades = np.maximum.reduceat(shades, np.arange(0, shades.shape[axis], step), axis)
    return shades
