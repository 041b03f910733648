"""Switches each part of the default method off in turn, on real data and in the simulator.

python -m benchmarks.accuracy.ablation
"""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any
from unittest.mock import patch

import click
import numpy as np

from benchmarks.accuracy import approaches, real_doors
from benchmarks.photos import SHARED, Photos, bus_days, draw, show_table
from tc_perception import TCClassifier
from tc_perception.learning import absolute_colour, default_method, features, knn, rejection
from tc_perception.learning import sensor_weights as sensors
from tc_perception.learning.features import GridFeatures

AUGMENT = GridFeatures.augment


def augmented_by(copies: slice) -> Any:
    return patch.object(GridFeatures, "augment", lambda self, X: AUGMENT(self, X)[copies])


WITHOUT = {
    "nothing": nullcontext(),
    "the gradient view": patch.object(GridFeatures, "GRADIENT_WEIGHTS", (0, 0, 0)),
    "the contrast view": patch.object(GridFeatures, "CONTRAST_WEIGHTS", (0, 0, 0)),
    "the palette view": patch.object(GridFeatures, "PALETTE_WEIGHT", 0),
    "absolute colour": patch.object(absolute_colour, "MIN_GAIN", np.inf),
    "mirrored copies": augmented_by(slice(1, None)),
    "zoomed copies": augmented_by(slice(1)),
    "the discriminant": patch.object(knn, "_discriminant_distances", lambda z, embedding: 0),
    "the kernel distance": patch.object(knn, "KERNEL_DISTANCE_WEIGHT", 0),
    "class balancing": patch.object(
        default_method, "reference_size", lambda features, codes: len(codes)
    ),
    "`front sonar`": patch.object(sensors, "FRONT", sensors.RING),
    "`sonar ring`": patch.object(sensors, "RING", sensors.FRONT),
    "the similarity limit": patch.object(GridFeatures, "chance_similarity", 0),
    "the similarity discount": patch.object(GridFeatures, "full_similarity", 0),
    "both of those": patch.multiple(GridFeatures, chance_similarity=0, full_similarity=0),
    "the colour discount": patch.object(rejection, "FULL_COLOUR_SIMILARITY", (0, 0)),
    "the minimum margin": patch.object(rejection, "MIN_MARGIN", (0.02, 0.02)),
    "the local error": patch.object(rejection, "LOCAL_ERROR_WEIGHT", (0, 0)),
}
ERRORS = ("bus_days", "lift", "bus_video, cropped", "room_doors", "5 open, 181 closed", "real ring")


def unbalanced(rng: np.random.Generator) -> real_doors.Episode:
    """Every closed photo of the day that has most, with five open ones, against the other days."""
    (X, y, groups), *others = sorted(bus_days().values(), key=lambda day: -len(day.y))
    taught = (y == "closed") | draw(y, real_doors.SHOTS, rng)
    return Photos(X, y, groups).where(taught), Photos(
        *map(np.concatenate, zip(*others, strict=True))
    )


def ring_only(rng: np.random.Generator) -> real_doors.Episode:
    """A real ring's scans and steering commands, beside a camera that shows only noise."""
    table = np.load(SHARED / "data/tables/wall_following_24.npz")
    X = np.hstack([rng.normal(0.5, 0.003, (len(table["y"]), 300)), np.minimum(table["X"] / 5, 1)])
    scans, taught = Photos(X, table["y"], table["y"]), draw(table["y"], 30, rng)
    return scans.where(taught), scans.where(~taught & (rng.random(len(X)) < 0.1))


def real_cells(episodes: dict[str, list[real_doors.Episode]], others: np.ndarray) -> list[str]:
    figures = {
        name: real_doors.measure(
            TCClassifier(), tried, tried[0][1].X[:1] if "ring" in name else others
        )
        for name, tried in episodes.items()
    }
    one_door = np.mean([figures[name] for name in ERRORS[:4]], axis=0)
    values = [*(figures[name][0] for name in ERRORS), *one_door[1:], figures["many_doors"][2]]
    return [f"{value:.1f}" for value in values]


def simulated_cells(sites: list[approaches.Site]) -> list[str]:
    def total(counts: list[approaches.Counts]) -> approaches.Counts:
        return approaches.Counts(*np.sum(counts, axis=0).tolist())

    doors = total(
        [
            approaches.count_alerts(lessons, site.drives, taught=taught)
            for site in sites
            for lessons in site.teachings.values()
            for taught in (approaches.all_doors, str.__eq__)
        ]
    )
    glass = total([site.count_glass_alerts(lesson) for site in sites for lesson in site.glass])
    return [
        cell
        for counts in (doors, glass)
        for cell in (
            f"{counts.false_closed + counts.false_open} of {counts.not_shut + counts.shut}",
            f"{100 * counts.closed / counts.shut:.0f}",
            f"{100 * counts.opened / counts.open:.0f}",
        )
    ]


@click.command()
@click.option("--seed", "seeds", default=(10, 11), multiple=True, help="May be repeated.")
@click.option("--only", default="", help="Only the parts whose name contains this.")
def main(seeds: tuple[int, ...], only: str) -> None:
    """Percentages on real data, and the alerts of simulated drives."""
    rng, others = np.random.default_rng(seeds), real_doors.other_scenes("grid")
    episodes = real_doors.episodes("grid", 60, seeds[0])
    episodes[ERRORS[4]], episodes[ERRORS[5]] = (
        [episode(rng) for _ in range(8)] for episode in (unbalanced, ring_only)
    )
    sites, real, simulated = [approaches.simulate(seed) for seed in seeds], [], []
    for name, switch in WITHOUT.items():
        if only in name:
            with switch:
                features.extractor_for.cache_clear()
                real.append([name, *real_cells(episodes, others)])
                simulated.append([name, *simulated_cells(sites)])
    show_table(
        ["Without", *ERRORS, "Answered", "Wrong", "Other scenes", "Wrong on many_doors"], real
    )
    columns = ["False alerts", "`closed`", "`open`"]
    show_table(["Without", *columns, *(f"Glass: {name.lower()}" for name in columns)], simulated)


if __name__ == "__main__":
    main()
