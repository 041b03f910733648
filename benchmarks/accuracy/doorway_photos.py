"""Real room doors, cropped to their boxes: taught alone, and with the other doors as support tasks.

    python -m benchmarks.accuracy.doorway_photos

A group of the manifest counts as a door. It is taught from a few of its photos and tested on the
rest, so it needs two more of each label than are taught.
"""

from __future__ import annotations

import click
import numpy as np

from benchmarks.photos import (
    Photos,
    balanced_percent,
    draw,
    has_enough,
    load_doorways,
    show_table,
    with_interval,
)
from tc_perception import TCClassifier, cluster_tasks
from tc_perception.labels import UNKNOWN

SHOTS = (1, 2, 5)
MIN_SUPPORT = 3


def measure(model: TCClassifier, door: Photos, taught: np.ndarray) -> list[float]:
    """Balanced percentages: error, answered, and confident and wrong."""
    X, y, _ = door.where(~taught)
    result = model.fit(door.X[taught], door.y[taught]).assess(X)
    wrong, answered = result.guesses != y, result.labels != UNKNOWN
    return [balanced_percent(hits, y) for hits in (wrong, answered, wrong & answered)]


@click.command()
@click.option("--draws", default=30, type=click.IntRange(2), help="Draws for each door.")
@click.option("--seed", default=1000, type=click.IntRange(0), help="Tune on seeds under 1000.")
@click.option("--encoder", default="grid")
def main(draws: int, seed: int, encoder: str) -> None:
    """Means over the doors, which count equally. Both models meet the same draws."""
    photos, rng = load_doorways(encoder), np.random.default_rng(seed)
    doors = {str(name): photos.where(photos.groups == name) for name in np.unique(photos.groups)}
    doors = {name: door for name, door in doors.items() if has_enough(door.y, MIN_SUPPORT)}
    figures: dict[int, list] = {shots: [] for shots in SHOTS}
    for name, door in doors.items():
        others = {other: task for other, task in doors.items() if other != name}
        clusters = cluster_tasks(others, encoder=encoder)
        models = TCClassifier(encoder), TCClassifier(encoder, clusters)
        for shots in np.repeat(SHOTS, draws):
            if has_enough(door.y, shots + 2):
                taught = draw(door.y, shots, rng)
                figures[shots].append([measure(model, door, taught) for model in models])

    rows = []
    for shots, found in figures.items():
        alone, helped = np.swapaxes(found, 0, 1)
        change = with_interval(helped[:, 0] - alone[:, 0])
        for support, values, gain in (("none", alone, ""), ("the other doors", helped, change)):
            means = (f"{mean:.1f}" for mean in values.mean(0))
            rows.append([str(shots), str(len(found) // draws), support, *means, gain])
    header = ["Error", "Answered", "Confident and wrong", "Change in error"]
    show_table(["Photos a label", "Doors", "Support tasks", *header], rows)


if __name__ == "__main__":
    main()
