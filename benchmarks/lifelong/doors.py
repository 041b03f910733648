"""ELLA beside the default learner on real doors: python -m benchmarks.lifelong.doors

The first table's episodes are those of ../shared/yardsticks/accuracy.py. In the second, each day of
the bus door is in turn taught from a few of its photos, and tested on the rest.
"""

from __future__ import annotations

import runpy

import click
import numpy as np

from benchmarks import photos
from benchmarks.accuracy.transfer import object_tasks
from tc_perception import TCClassifier
from tc_perception.labels import UNKNOWN
from tc_perception.learning.abstaining import AbstainingClassifier
from tc_perception.learning.ella_classifier import ELLAClassifier

FIGURES = ["Error", "Confident", "Confident and wrong"]


def figures(
    model: AbstainingClassifier, taught: photos.Photos, tested: photos.Photos
) -> list[float]:
    found = model.fit(taught.X, taught.y).assess(tested.X)
    wrong, sure = found.guesses != tested.y, found.labels != UNKNOWN
    return [photos.balanced_percent(hits, tested.y) for hits in (wrong, sure, sure & wrong)]


def cells(runs: list[list[float]]) -> list[str]:
    return list(map(photos.with_interval, np.transpose(runs)))


def few_shots(count: int) -> None:
    episodes = runpy.run_path(str(photos.SHARED / "yardsticks" / "accuracy.py"))["episodes"]
    rows = []
    for name in ("bus_days", "lift"):
        door = photos.load_photos(f"doors/{name}")
        splits = [[*map(door.where, split)] for split in episodes(door.y, door.groups, 5, count)]
        for learner, model in (("ella", ELLAClassifier()), ("knn", TCClassifier())):
            rows.append([name, learner, *cells([figures(model, *split) for split in splits])])
    photos.show_table(["Door, 5 a label", "Learner", *FIGURES], rows)


def with_support(count: int) -> None:
    days, objects = photos.bus_days(), object_tasks()
    runs: dict[str, list[list[float]]] = {}
    for name, day in days.items():
        others = {other: task for other, task in days.items() if other != name}
        supports = {"none": {}, "the other three days": others, "six object tasks": objects}
        rng = np.random.default_rng(0)
        for taught in (photos.draw(day.y, 3, rng) for _ in range(count)):
            for kind, tasks in supports.items():
                found = figures(
                    ELLAClassifier(support=tasks), day.where(taught), day.where(~taught)
                )
                runs.setdefault(kind, []).append(found)
    rows = [[kind, *cells(found)] for kind, found in runs.items()]
    photos.show_table(["ELLA's support, 3 a label", *FIGURES], rows)


@click.command()
@click.option("--episodes", default=30, type=click.IntRange(2))
@click.option("--draws", default=15, type=click.IntRange(1), help="Draws for each day.")
def main(episodes: int, draws: int) -> None:
    """Balanced percentages, with 95% intervals."""
    few_shots(episodes)
    with_support(draws)


if __name__ == "__main__":
    main()
