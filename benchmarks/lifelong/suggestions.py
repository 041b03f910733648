"""Whether following `suggest` teaches the doors sooner: python -m benchmarks.lifelong.suggestions

In each trial of the simulated office, one door is learned. Five more doors, and three tasks about
people and rooms, have a pilot each. An order picks five of those eight to collect, one at a time.
After each, the model for all doors is fitted and tested on the six doors in new light.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.photos import balanced_percent, show_table, with_interval
from simulator import VISIBLE_DOORS, Office, paper_data_sets, teaching_snapshots
from simulator.plan import PEOPLE
from tc_perception import Layout, TCClassifier, cluster_tasks, encode
from tc_perception.labels import CLOSED, OPEN
from tc_perception.layout import DEFAULT_BEAMS
from tc_perception.learning.ella_classifier import ELLAClassifier
from tc_perception.learning.lifelong.task_selection import SELECTORS
from tc_perception.offline.training.dataset import Dataset
from tc_perception.offline.training.suggest import suggest_from
from tc_perception.offline.training.tasks import support_tasks
from tc_perception.storage.snapshot import Profile, Session, Snapshot
from tc_perception.storage.tasks import DOOR, Task

LAYOUT = Layout.of("grid", DEFAULT_BEAMS)
LIGHTS = 4
SHOTS = 3  # For each label in each light. A pilot is the first light alone.
TEST_SHOTS = 4
PICKS = 5
RANDOM_ORDERS = 2
GOAL_SHARE = 0.75  # Of the mean gain from collecting all eight tasks.
LEARNERS = ("KNN", "ELLA")
RANDOM, DOORS_FIRST = "random", "doors only, at random"
PAIRS = (tuple(PEOPLE)[:2], tuple(PEOPLE)[2:], ("lab", "hallway"))
DEFINED = {"/".join(pair): Task("/".join(pair), {name: name for name in pair}) for pair in PAIRS}


class Trial:
    """Every snapshot that could be collected, by task, and the views to test on."""

    def __init__(self, office: Office, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        lights = iter(range(20_000 + 100 * seed, 20_100 + 100 * seed))
        self._tasks: dict[str, list[Snapshot]] = {}
        tests = []
        for door in VISIBLE_DOORS:
            own, fresh = ([next(lights) for _ in range(LIGHTS)] for _ in range(2))
            self._tasks[f"door at {door}"] = _door_views(office, door, own, SHOTS)
            tests += _door_views(office, door, fresh, TEST_SHOTS)
        self._test = _dataset(tests).arrays(DOOR)[:2]
        self._doors = list(self._tasks)
        self._first = self._doors.pop(seed % len(self._doors))
        sets = paper_data_sets(office, LIGHTS * SHOTS, seed=seed, lights=LIGHTS)
        for name, task in DEFINED.items():
            self._tasks[name] = [
                _snapshot(label, *view)
                for label in task.classes
                for view in zip(*sets[label], strict=True)
            ]
        self._clusters = None

    def curves(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Each order's accuracies, as runs x steps x learners; and those with all collected."""
        accuracy, others = cache(self._accuracy), [*self._doors, *DEFINED]
        orders = {
            RANDOM: [self._rng.permutation(others).tolist() for _ in range(RANDOM_ORDERS)],
            **{selector: [self._followed(selector)] for selector in SELECTORS},
            DOORS_FIRST: [self._rng.permutation(self._doors).tolist()],
        }
        steps = range(PICKS + 1)
        curves = {
            name: np.array([[accuracy(frozenset(run[:step])) for step in steps] for run in runs])
            for name, runs in orders.items()
        }
        return curves, np.array(accuracy(frozenset(others)))

    def _followed(self, selector: str) -> list[str]:
        order: list[str] = []
        for _ in range(PICKS):
            seed = int(self._rng.integers(2**31))
            result = suggest_from(self._holding(order), selector, seed)
            order.append(result["suggestions"][0]["task"])
        return order

    def _holding(self, collected: Iterable[str]) -> Dataset:
        whole = {self._first, *collected}
        return _dataset(
            [
                snapshot
                for name, snapshots in self._tasks.items()
                for snapshot in snapshots
                if name in whole or snapshot.session == snapshots[0].session
            ]
        )

    def _accuracy(self, collected: frozenset[str]) -> list[float]:
        data, (X, y) = self._holding(collected), self._test
        support = {t.name: data.arrays(t) for t in support_tasks(DOOR, DEFINED, data.snapshots)}
        self._clusters = cluster_tasks(support, encoder=LAYOUT, previous=self._clusters)
        models = TCClassifier(LAYOUT, self._clusters), ELLAClassifier(LAYOUT, support)
        return [balanced_percent(m.fit(*data.arrays(DOOR)).predict(X) == y, y) for m in models]


def _snapshot(label: str, rgb: np.ndarray, ranges: np.ndarray, light: int, door="") -> Snapshot:
    session = Session(str(light), "")
    return Snapshot("", label, session, 0, Profile(LAYOUT), encode(rgb, ranges), door=door)


def _door_views(office: Office, door: str, lights: list[int], shots: int) -> list[Snapshot]:
    return [
        _snapshot(label, view.rgb, view.ranges, light, door)
        for light in lights
        for label in (OPEN, CLOSED)
        for view in teaching_snapshots(office, door, label, shots, light=light)
    ]


def _dataset(snapshots: list[Snapshot]) -> Dataset:
    return Dataset(
        snapshots,
        np.stack([s.vector for s in snapshots]),
        np.empty(0),
        LAYOUT,
        defined_tasks=DEFINED,
    )


def _cell(curves: dict[str, np.ndarray], order: str, figure: Callable) -> str:
    """The mean of a figure of each run, and its paired difference from the random order's."""
    own, random = (figure(curves[name]).mean(1) for name in (order, RANDOM))
    return f"{own.mean():.1f}" + (f" ({with_interval(own - random)})" if order != RANDOM else "")


def _columns(curves: dict[str, np.ndarray], goal: float) -> list[list[str]]:
    """Tasks to reach the goal, where never counts as one more than `PICKS`; and mean accuracy."""
    figures = (
        lambda runs: (np.maximum.accumulate(runs, -1) < goal).sum(-1),
        lambda runs: runs[..., 1:].mean(-1),
    )
    return [[_cell(curves, order, figure) for order in curves] for figure in figures]


@click.command()
@click.option("--trials", default=18, type=click.IntRange(2))
@click.option("--seed", default=0, type=click.IntRange(0), help="The first trial's number.")
def main(trials: int, seed: int) -> None:
    """Means over the trials, with their differences from a random order and 95% intervals."""
    with Office(width=160, height=120) as office, threadpool_limits(1):
        runs, ends = zip(*(Trial(office, seed + n).curves() for n in range(trials)), strict=True)
    header, columns = ["Order"], [list(runs[0])]
    for index, learner in enumerate(LEARNERS):
        curves = {order: np.array([run[order][..., index] for run in runs]) for order in runs[0]}
        start, end = curves[RANDOM][..., 0].mean(), np.mean(ends, 0)[index]
        goal = start + GOAL_SHARE * (end - start)
        click.echo(f"{learner}: {start:.1f}% at the start, and {end:.1f}% with all eight tasks.")
        header += [f"{learner}: tasks to reach {goal:.1f}%", f"{learner}: mean accuracy, %"]
        columns += _columns(curves, goal)
    click.echo()
    show_table(header, [list(row) for row in zip(*columns, strict=True)])


if __name__ == "__main__":
    main()
