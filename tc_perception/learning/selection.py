"""Task selection for tasks of sensor vectors, which may have any number of classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tc_perception.layout import Layout
from tc_perception.learning.examples import Examples
from tc_perception.learning.features import extractor_for
from tc_perception.learning.lifelong.ella import ELLA
from tc_perception.learning.lifelong.kernel_features import (
    MAX_TASK_ROWS,
    KernelFeatures,
    landmark_vectors,
    one_vs_rest,
)
from tc_perception.learning.lifelong.task_selection import RankedTask, rank_tasks
from tc_perception.learning.sensor_weights import SensorWeights

__all__ = ["rank_pilots", "rank_tasks"]

TYPICAL_CLASS_SIZE = 10
# One kernel serves all the tasks, whichever sensor each of them needs.
BOTH = SensorWeights("camera and sonar", 1, 1.5, 0.2, 0.04, ridge=0)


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
    landmarks = landmark_vectors([task.sample(MAX_TASK_ROWS).X for task in tasks])
    kernel = KernelFeatures(extractor_for(layout), landmarks, BOTH, TYPICAL_CLASS_SIZE)

    def binary_tasks(task: Examples) -> list[tuple]:
        task = task.sample(MAX_TASK_ROWS)
        features = kernel.transform(task.X)
        return [(features, y) for _, y in one_vs_rest(task.codes)]

    ella = ELLA()
    for number, binary in enumerate(binary for task in learned for binary in binary_tasks(task)):
        ella.fit_task(number, *binary)
    owned = [(name, binary) for name, task in pilots.items() for binary in binary_tasks(task)]
    numbered = {str(number): binary for number, (_, binary) in enumerate(owned)}
    goal = binary_tasks(target)[0] if target else None
    best: dict[str, RankedTask] = {}
    for ranked in rank_tasks(ella, numbered, selector, target=goal, seed=seed):
        name = owned[int(ranked.name)][0]
        best.setdefault(name, replace(ranked, name=name))
    return list(best.values())
