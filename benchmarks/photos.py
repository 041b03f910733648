"""What the accuracy benchmarks share: the public photos, few-shot draws and intervals."""

from __future__ import annotations

import csv
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np

from tc_perception import encode

SHARED = Path("../shared")


class Photos(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray

    def where(self, mask: np.ndarray) -> Photos:
        return Photos(*(column[mask] for column in self))


@cache
def load_photos(name: str, encoder: str = "grid", box: tuple[float, ...] = (0, 0, 1, 1)) -> Photos:
    """A set under ../shared/data, less the half-open doors, which have no label of ours.

    `box` is the part of each photo to use: x0, y0, x1, y1 as shares of its width and height.
    """
    return _load(name, lambda rgb, row: encode(_cropped(rgb, box), encoder=encoder))


@cache
def load_doorways(encoder: str = "grid") -> Photos:
    """The photos of `room_doors`, each cropped to its doorway's box."""

    def vector(rgb: np.ndarray, row: dict[str, str]) -> np.ndarray:
        x0, y0, x1, y1 = (float(row[key]) for key in ("x0", "y0", "x1", "y1"))
        return encode(rgb, encoder=encoder, region=(x0, y0, x1, y1))

    return _load("doors/room_doors", vector)


def _load(name: str, vector: Callable[[np.ndarray, dict[str, str]], np.ndarray]) -> Photos:
    folder = SHARED / "data" / name
    if not folder.is_dir():
        raise click.ClickException(f"{folder} is missing. Run from the root of the checkout.")
    with (folder / "manifest.csv").open(newline="") as manifest:
        rows = [row for row in csv.DictReader(manifest) if row["label"] != "semi"]
    X = [
        vector(cv2.cvtColor(cv2.imread(str(folder / row["file"])), cv2.COLOR_BGR2RGB), row)
        for row in rows
    ]
    return Photos(
        np.stack(X), *(np.array([row[key] for row in rows]) for key in ("label", "group"))
    )


def _cropped(picture: np.ndarray, box: tuple[float, ...]) -> np.ndarray:
    x0, y0, x1, y1 = (np.tile(picture.shape[1::-1], 2) * box).astype(int)
    return picture[y0:y1, x0:x1]


def bus_days() -> dict[str, Photos]:
    """Each day of the bus door that has both labels, as a task."""
    photos = load_photos("doors/bus_days")
    days = {str(day): photos.where(photos.groups == day) for day in np.unique(photos.groups)}
    return {day: task for day, task in days.items() if len(set(task.y)) == 2}


def permuted(tasks: dict[str, tuple], mark: str, seed: int, alike: bool = True) -> dict[str, tuple]:
    """The tasks with their columns shuffled: all in one way, or each in its own."""
    return {
        name + mark: (np.random.default_rng([seed, 0 if alike else n]).permutation(X, axis=1), y)
        for n, (name, (X, y, *_)) in enumerate(tasks.items())
    }


def has_enough(y: np.ndarray, count: int) -> bool:
    return all((y == label).sum() >= count for label in ("open", "closed"))


def draw(y: np.ndarray, shots: int, rng: np.random.Generator) -> np.ndarray:
    """A mask of `shots` rows for each label."""
    taught = np.zeros(len(y), bool)
    for label in np.unique(y):
        taught[rng.choice(np.flatnonzero(y == label), shots, replace=False)] = True
    return taught


def balanced_percent(hits: np.ndarray, y: np.ndarray) -> float:
    return 100 * float(np.mean([hits[y == label].mean() for label in np.unique(y)]))


def with_interval(values: np.ndarray) -> str:
    """The mean, and the half width of its 95% interval."""
    return f"{np.mean(values):.1f} ± {1.96 * np.std(values, ddof=1) / np.sqrt(len(values)):.1f}"


def show_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        click.echo(f"| {' | '.join(row)} |")
    click.echo()
