"""Five photos a label of real doors, beside scikit-learn on the same episodes.

python -m benchmarks.accuracy.real_doors
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import click
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.photos import Photos, balanced_percent, draw, has_enough, load_photos, show_table
from tc_perception import TCClassifier
from tc_perception.labels import UNKNOWN

SHOTS = 5
Episode = tuple[Photos, Photos]  # Taught, and tested.
PEERS = {
    "1-NN": KNeighborsClassifier(1),
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "SVC": SVC(C=10),
    "extra trees": ExtraTreesClassifier(50, random_state=0),
    "NCA": make_pipeline(
        NeighborhoodComponentsAnalysis(8, max_iter=20, random_state=0), KNeighborsClassifier(1)
    ),
}
# Parts of the video's frame, each taken as the whole picture of a fixed camera.
CROPS = ((0.4, 0.4, 0.6, 0.6), (0.3, 0.2, 0.7, 0.5), (0.45, 0.1, 0.55, 0.9), (0.1, 0.3, 0.4, 0.7))


def across_groups(
    photos: Photos, rng: np.random.Generator, shots: int = SHOTS
) -> Iterator[Episode]:
    """Taught from as few groups as will do, and tested on the others."""
    while True:
        order = rng.permutation(np.unique(photos.groups))
        pools = (np.isin(photos.groups, order[:count]) for count in range(1, len(order) + 1))
        pool = next(pool for pool in pools if has_enough(photos.y[pool], shots))
        yield photos.where(pool).where(draw(photos.y[pool], shots, rng)), photos.where(~pool)


def within(sets: list[Photos], rng: np.random.Generator) -> Iterator[Episode]:
    """Each set in turn is taught from a few of its photos, and tested on the rest."""
    while True:
        for photos in sets:
            taught = draw(photos.y, SHOTS, rng)
            yield photos.where(taught), photos.where(~taught)


def episodes(encoder: str, count: int, seed: int) -> dict[str, list[Episode]]:
    def load(name: str, **options: Any) -> Photos:
        return load_photos(f"doors/{name}", encoder, **options)

    def by_group(photos: Photos) -> list[Photos]:
        groups = (photos.where(photos.groups == group) for group in np.unique(photos.groups))
        return [group for group in groups if has_enough(group.y, SHOTS + 2)]

    rng = np.random.default_rng(seed)
    sets = {
        "bus_days": across_groups(load("bus_days"), rng),
        "lift": within([load("lift")], rng),
        "bus_video": within([load("bus_video")], rng),
        "bus_video, cropped": within([load("bus_video", box=box) for box in CROPS], rng),
        "room_doors": within(by_group(load("room_doors")), rng),
        "many_doors": across_groups(load("many_doors"), rng),
    }
    return {name: [next(each) for _ in range(count)] for name, each in sets.items()}


def other_scenes(encoder: str) -> np.ndarray:
    """Objects, and doors of `many_doors`."""
    objects, doors = (load_photos(name, encoder).X for name in ("objects", "doors/many_doors"))
    return np.vstack([objects[::16], doors[::6]])


def measure(model: TCClassifier, tried: list[Episode], others: np.ndarray) -> np.ndarray:
    """Mean percentages: error, answered, confident and wrong, and other scenes accepted."""
    figures = []
    for taught, (X, y, _) in tried:
        result = model.fit(taught.X, taught.y).assess(X)
        wrong, answered = result.guesses != y, result.labels != UNKNOWN
        balanced = [balanced_percent(hits, y) for hits in (wrong, answered, wrong & answered)]
        figures.append([*balanced, 100 * np.mean(model.decide(others) != UNKNOWN)])
    return np.mean(figures, axis=0)


def best_peer(tried: list[Episode]) -> str:
    warnings.simplefilter("ignore")
    errors = {
        name: np.mean(
            [balanced_percent(peer.fit(a.X, a.y).predict(b.X) != b.y, b.y) for a, b in tried]
        )
        for name, peer in PEERS.items()
    }
    best = min(errors, key=errors.__getitem__)
    return f"{errors[best]:.1f} ({best})"


@click.command()
@click.option("--episodes", "count", default=60, type=click.IntRange(1))
@click.option("--seed", default=0, type=click.IntRange(0))
def main(count: int, seed: int) -> None:
    """Balanced percentages for each set and built-in encoder."""
    rows = []
    for encoder in ("grid", "edges"):
        others = other_scenes(encoder)
        for name, tried in episodes(encoder, count, seed).items():
            figures = measure(TCClassifier(encoder), tried, others)
            error, *doubt = (f"{figure:.1f}" for figure in figures)
            rows.append(
                [name, encoder, error, best_peer(tried) if encoder == "grid" else "", *doubt]
            )
    header = ["Error", "Best peer", "Answered", "Confident and wrong", "Other scenes accepted"]
    show_table(["Set", "Encoder", *header], rows)


if __name__ == "__main__":
    main()
