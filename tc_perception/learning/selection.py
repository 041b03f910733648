"""Task selection for tasks of sensor vectors, which may have any number of classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tc_perception.layout import Layout
from tc_perception.learning import candidates
from tc_perception.learning.examples import Examples
from tc_perception.learning.lifelong.ella import ELLA
from tc_perception.learning.lifelong.kernel_features import (
    MAX_TASK_ROWS,
    KernelFeatures,
    against_the_rest,
    spread_rows,
)
from tc_perception.learning.lifelong.task_selection import RankedTask, rank_tasks
from tc_perception.learning.views import views_of

__all__ = ["rank_pilots", "rank_tasks"]

TYPICAL_ROWS = 20


def rank_pilots(
    layout: Layout,
    learned: Sequence[Examples],
    pilots: Mapping[str, Examples],
    selector: str,
    target: Examples | None = None,
    seed: int = 0,
) -> list[RankedTask]:
    """The pilots, best first, for an ELLA that knows the `learned` tasks.

    Each class of a pilot is ranked against the rest, and the best of them stands for the pilot.
    `target` must have two classes.
    """
    if not pilots:
        return []
    tasks = [*learned, *pilots.values(), *([target] if target else [])]
    landmarks = spread_rows([task.X[task.sample(MAX_TASK_ROWS)] for task in tasks])
    kernel = KernelFeatures(views_of(layout), landmarks, candidates.BOTH, TYPICAL_ROWS)

    def halves(task: Examples) -> list[tuple]:
        task = task.take(task.sample(MAX_TASK_ROWS))
        features = kernel.of(task.X)
        return [(features, y) for _, y in against_the_rest(task.codes)]

    ella = ELLA()
    for number, half in enumerate(half for task in learned for half in halves(task)):
        ella.fit_task(number, *half)
    owned = [(name, half) for name, task in pilots.items() for half in halves(task)]
    numbered = {str(number): half for number, (_, half) in enumerate(owned)}
    goal = halves(target)[0] if target else None
    best: dict[str, RankedTask] = {}
    for ranked in rank_tasks(ella, numbered, selector, target=goal, seed=seed):
        name = owned[int(ranked.name)][0]
        best.setdefault(name, replace(ranked, name=name))
    return list(best.values())
