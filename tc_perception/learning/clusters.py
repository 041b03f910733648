"""Task clustering (Thrun and O'Sullivan 1995, sections 2.3 and 2.4)."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.layout import Layout
from tc_perception.learning.examples import Examples, stored
from tc_perception.learning.metric import learn_weights, separation
from tc_perception.learning.partition import best_partitions, partition_score
from tc_perception.learning.transfer import transfer_accuracies


@dataclass
class TaskClusters:
    names: tuple[str, ...]
    digests: tuple[str, ...]
    transfer_matrix: np.ndarray
    assignments: np.ndarray
    metrics: np.ndarray
    recomputed: tuple[str, ...] = ()
    placed: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def partition(self, T: int) -> list[tuple[str, ...]]:
        row = self.assignments[T - 1]
        return [tuple(n for n, a in zip(self.names, row, strict=True) if a == t) for t in range(T)]

    def score(self, T: int) -> float:
        return partition_score(self.transfer_matrix, self.assignments[T - 1])

    def place(self, name: str, X: Any, y: Any, groups: Any = None) -> tuple[str, ...]:
        task = Examples.of(X, y, groups)
        best = np.argmax([separation(task.X, task.codes, weights) for weights in self.metrics])
        self.placed[name] = (self.names[best],)
        return self.placed[name]

    def state(self) -> dict[str, np.ndarray]:
        return {
            "names": np.array(self.names, str),
            "digests": np.array(self.digests, str),
            "transfer_matrix": self.transfer_matrix,
            "assignments": self.assignments,
            "metrics": self.metrics,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> TaskClusters:
        return cls(
            tuple(stored(state, "names", "U", None).tolist()),
            tuple(stored(state, "digests", "U", None).tolist()),
            state["transfer_matrix"],
            state["assignments"],
            state["metrics"],
        )


def cluster_tasks(
    tasks: Mapping[str, tuple[Any, ...]],
    *,
    encoder: str | Layout | None = None,
    method: str = "views",
    previous: TaskClusters | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> TaskClusters:
    examples = [Examples.of(*task) for task in tasks.values()]
    examples = [task.take(task.sample(300)) for task in examples]
    if len({task.X.shape[1] for task in examples}) > 1:
        raise LearningError("Every task must have the same columns.")
    digests = tuple(task.digest() for task in examples)
    metrics = np.array([learn_weights([(task.X, task.codes)]) for task in examples])
    matrix = np.zeros((len(tasks), len(tasks)))
    for row, task in enumerate(examples):
        matrix[row] = transfer_accuracies(task.X, task.codes, metrics)
        if progress:
            progress("transfer matrix", row + 1, len(tasks))
    known = previous.digests if previous else ()
    changed = tuple(n for n, digest in zip(tasks, digests, strict=True) if digest not in known)
    return TaskClusters(tuple(tasks), digests, matrix, best_partitions(matrix), metrics, changed)
