"""Whether related support tasks help and unrelated ones do no harm.

    python -m benchmarks.accuracy.transfer

Each day of the bus door is in turn the new task, taught from a few of its photos and tested on the
rest. Every kind of support meets the same draws.
"""

from __future__ import annotations

from itertools import combinations

import click
import numpy as np

from benchmarks.photos import (
    balanced_percent,
    bus_days,
    draw,
    load_photos,
    permuted,
    show_table,
    with_interval,
)
from tc_perception import TCClassifier, cluster_tasks

SHOTS = (1, 2, 5)


def object_tasks() -> dict[str, tuple]:
    """Six tasks that have nothing to do with doors: pairs from four kinds of object."""
    X, y, _ = load_photos("objects")
    masks = {"/".join(pair): np.isin(y, pair) for pair in combinations(np.unique(y)[::2], 2)}
    return {name: (X[mask], y[mask]) for name, mask in masks.items()}


@click.command()
@click.option("--draws", default=50, type=click.IntRange(2), help="Draws for each day.")
def main(draws: int) -> None:
    """Balanced error in percent, and its change from no support, with 95% intervals."""
    days, objects = bus_days(), object_tasks()
    errors: dict[str, dict[int, list[float]]] = {}
    for day, (X, y, _) in days.items():
        related = {name: task for name, task in days.items() if name != day}
        shuffled = permuted(related, "'", seed=1)
        supports = {
            "none": {},
            "the other three days": related,
            "those days, permuted": shuffled,
            "six object tasks": objects,
            "all twelve": related | shuffled | objects,
        }
        for name, tasks in supports.items():
            model, rng = TCClassifier(clusters=cluster_tasks(tasks)), np.random.default_rng(0)
            for shots in np.repeat(SHOTS, draws):
                taught = draw(y, shots, rng)
                wrong = model.fit(X[taught], y[taught]).predict(X[~taught]) != y[~taught]
                found = errors.setdefault(name, {}).setdefault(shots, [])
                found.append(balanced_percent(wrong, y[~taught]))

    def cell(name: str, shots: int) -> str:
        change = np.subtract(errors[name][shots], errors["none"][shots])
        error = f"{np.mean(errors[name][shots]):.1f}"
        return error if name == "none" else f"{error} ({with_interval(change)})"

    header = ["Support tasks", *(f"{shots} a class" for shots in SHOTS)]
    show_table(header, [[name, *(cell(name, shots) for shots in SHOTS)] for name in errors])


if __name__ == "__main__":
    main()
