"""Task clustering (Thrun and O'Sullivan 1995, sections 2.3 and 2.4)."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.layout import BUILT_IN_WIDTHS, DEFAULT_BEAMS, DEFAULT_ENCODER, Layout
from tc_perception.learning.clustering import metric
from tc_perception.learning.clustering.class_directions import ClassDirections
from tc_perception.learning.clustering.partition import best_partitions, partition_score
from tc_perception.learning.clustering.transfer import transfer_accuracies
from tc_perception.learning.examples import Examples, as_tasks, check_values
from tc_perception.learning.features import extractor_for
from tc_perception.learning.saved_state import damaged, stored
from tc_perception.progress import Progress, quietly

VIEWS, PAPER = "views", "paper"
COLUMNS = "columns"
MAX_TASKS = 500
MAX_TASK_ROWS = 300


@dataclass(eq=False)
class TaskClusters:
    """Support tasks, how well each serves the others, and the hierarchy of their clusters.

    `transfer_matrix[n, m]` is task n's accuracy under task m's metric. Row T - 1 of `assignments`
    is the best partition into T clusters. Each distinct cluster has a row in `members` (over the
    tasks) and in `cluster_metrics`. `recomputed` names the tasks that were new or had changed.
    """

    method: str
    layout: Layout
    names: tuple[str, ...]
    digests: tuple[str, ...]
    fingerprints: np.ndarray
    task_scatter: np.ndarray
    transfer_matrix: np.ndarray
    assignments: np.ndarray
    members: np.ndarray
    cluster_metrics: np.ndarray
    class_directions: ClassDirections
    recomputed: tuple[str, ...] = ()
    placed: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def partition(self, T: int) -> list[tuple[str, ...]]:
        """The task names in each of the T clusters that maximise J."""
        return sorted(map(self.names_in, self.candidates(T)), key=lambda c: self.names.index(c[0]))

    def score(self, T: int) -> float:
        """J (eq. 10) of that partition."""
        return partition_score(self.transfer_matrix, self._assignment(T))

    def candidates(self, T: int | None = None) -> np.ndarray:
        """The rows of `members` that make up the partition into T, or the whole hierarchy."""
        if T is None:
            return np.arange(len(self.members))
        wanted = {row.tobytes() for row in self._assignment(T) == np.arange(T)[:, None]}
        return np.flatnonzero([row.tobytes() in wanted for row in self.members])

    def names_in(self, cluster: int) -> tuple[str, ...]:
        return tuple(self.names[task] for task in np.flatnonzero(self.members[cluster]))

    def title(self, cluster: int) -> str:
        return "tasks " + ", ".join(self.names_in(cluster))

    def most_related(self, examples: Examples, T: int | None = None) -> int:
        """The cluster whose metric maximises r(t) (eq. 13) on the examples."""
        examples = examples.sample(MAX_TASK_ROWS)
        features, candidates = _features(examples, self.layout, self.method), self.candidates(T)
        metrics = self.cluster_metrics[candidates]
        ratios = [metric.separation(features, examples.codes, weights) for weights in metrics]
        return int(candidates[np.argmax(ratios)])

    def place(self, name: str, X: Any, y: Any, groups: Any = None) -> tuple[str, ...]:
        """Sort a new task into the most related cluster, and leave the clusters unchanged.

        Returns the tasks that it joins, and records them in `placed`.
        """
        examples = Examples.of(X, y, groups)
        if self.names:
            check_values(examples.X, Layout.resolve(self.layout, examples.X.shape[1]))
        self.placed[name] = self.names_in(self.most_related(examples)) if self.names else ()
        return self.placed[name]

    def tasks_holding(self, examples: Examples) -> np.ndarray:
        """Tasks by examples: whether the task was learned from that very row."""
        prints = examples.fingerprints()
        return np.array([np.isin(prints, task) for task in self.fingerprints])

    def names_of_others(self, tasks: Iterable[int], examples: Examples) -> tuple[str, ...]:
        """Each task's name once, unless it holds examples of two of the labels. One label is no
        sign of the same task: tasks may share their examples of the background."""
        own = [len(set(examples.codes[held])) > 1 for held in self.tasks_holding(examples)]
        return tuple(self.names[task] for task in dict.fromkeys(tasks) if not own[task])

    def state(self) -> dict[str, np.ndarray]:
        """Everything that `from_state` needs, as plain arrays. No examples are kept."""
        joined = [[name in cluster for name in self.names] for cluster in self.placed.values()]
        return {
            **{f.name: np.array(getattr(self.layout, f.name)) for f in fields(Layout)},
            **{key: np.array(getattr(self, key), str) for key in _TEXTS},
            **{key: getattr(self, key) for key in _ARRAYS},
            **self.class_directions.state(),
            "placed": np.array(list(self.placed), str),
            "placed_with": np.array(joined, bool).reshape(len(joined), len(self.names)),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> TaskClusters:
        names = tuple(stored(state, "names", "U", None).tolist())
        count = len(names)
        kinds = zip(fields(Layout), "UiifU", strict=True)
        layout = Layout(*(stored(state, f.name, kind + "i").item() for f, kind in kinds))
        scatter = stored(state, "task_scatter", "f", count, 2, None)
        assignments = stored(state, "assignments", "i", count, count)
        members = stored(state, "members", "b", None, count)
        if not np.array_equal(members, _distinct_clusters(assignments)):
            raise damaged("members")
        placed = stored(state, "placed", "U", None).tolist()
        joined = stored(state, "placed_with", "b", len(placed), count)
        return cls(
            stored(state, "method", "U").item(),
            layout,
            names,
            tuple(stored(state, "digests", "U", count).tolist()),
            stored(state, "fingerprints", "u", count, MAX_TASK_ROWS),
            scatter,
            stored(state, "transfer_matrix", "f", count, count),
            assignments,
            members,
            stored(state, "cluster_metrics", "f", len(members), scatter.shape[2]),
            ClassDirections.from_state(
                state, count, scatter.shape[2] - extractor_for(layout).sonar_width
            ),
            tuple(stored(state, "recomputed", "U", None).tolist()),
            {
                name: tuple(names[task] for task in np.flatnonzero(row))
                for name, row in zip(placed, joined, strict=True)
            },
        )

    def _assignment(self, T: int) -> np.ndarray:
        if not isinstance(T, int | np.integer) or not 1 <= T <= len(self.names):
            raise LearningError(f"{len(self.names)} tasks cannot be split into {T} clusters.")
        return self.assignments[T - 1]


_TEXTS = ("method", "names", "digests", "recomputed")
_ARRAYS = (
    "fingerprints",
    "task_scatter",
    "transfer_matrix",
    "assignments",
    "members",
    "cluster_metrics",
)


def cluster_tasks(
    tasks: Mapping[str, tuple[Any, ...]],
    *,
    encoder: str | Layout | None = None,
    method: str = VIEWS,
    previous: TaskClusters | None = None,
    progress: Progress | None = None,
) -> TaskClusters:
    """Learn a metric for each task, measure the transfer between them, and cluster them for all T.

    A task is (X, y) or (X, y, groups). `method` is "views", or "paper" for E(d) over the raw
    columns. Whatever `previous` holds for tasks with the same contents is not computed again.
    """
    if method not in (VIEWS, PAPER):
        raise LearningError(f"There is no method {method!r}. Choose {VIEWS} or {PAPER}.")
    layout = _layout_of(as_tasks(tasks), encoder)
    examples = [task.sample(MAX_TASK_ROWS) for task in as_tasks(tasks, layout).values()]
    if previous and (previous.method, previous.layout) != (method, layout):
        previous = None
    work = _Clustering(examples, layout, method, previous, progress or quietly)
    task_metrics = work.metrics_of(np.eye(len(tasks), dtype=bool), "Task metrics")
    transfer_matrix = work.transfer_matrix(task_metrics)
    assignments = best_partitions(transfer_matrix)
    members = _distinct_clusters(assignments)
    names, directions = tuple(map(str, tasks)), ClassDirections.empty()
    if method == VIEWS and tasks:
        directions = ClassDirections.learn(examples, extractor_for(layout))
    return TaskClusters(
        method,
        layout,
        names,
        work.digests,
        work.fingerprints,
        work.scatter,
        transfer_matrix,
        assignments,
        members,
        work.metrics_of(members, "Cluster metrics"),
        directions,
        tuple(names[task] for task in np.flatnonzero(work.earlier < 0)),
    )


class _Clustering:
    """The costly steps of one run. `earlier` is each task's index in `previous`, or -1."""

    def __init__(
        self,
        tasks: list[Examples],
        layout: Layout,
        method: str,
        previous: TaskClusters | None,
        progress: Progress,
    ) -> None:
        self._method, self._previous, self._progress = method, previous, progress
        self._tasks = [(_features(task, layout, method), task.codes) for task in tasks]
        self.digests = tuple(task.digest() for task in tasks)
        known = {digest: index for index, digest in enumerate(previous.digests if previous else ())}
        self.earlier = np.array([known.get(digest, -1) for digest in self.digests], int)
        self.width = self._tasks[0][0].shape[1] if tasks else 0
        self.scatter = np.zeros((len(tasks), 2, self.width), np.float32)
        self.fingerprints = np.zeros((len(tasks), MAX_TASK_ROWS), np.uint32)
        for index, earlier in enumerate(self.earlier):
            if previous and earlier >= 0:
                self.scatter[index] = previous.task_scatter[earlier]
                self.fingerprints[index] = previous.fingerprints[earlier]
            else:
                self.scatter[index] = metric.class_scatter(*self._tasks[index])
                self.fingerprints[index] = np.resize(tasks[index].fingerprints(), MAX_TASK_ROWS)
        self._metrics: dict[tuple[str, ...], np.ndarray] = {}
        if previous:
            for row, weights in zip(previous.members, previous.cluster_metrics, strict=True):
                self._metrics[_key(previous.digests, row)] = weights

    def metrics_of(self, members: np.ndarray, stage: str) -> np.ndarray:
        """The metric of each set of tasks (eq. 11)."""
        metrics = np.zeros((len(members), self.width))
        for index, row in enumerate(members):
            key = _key(self.digests, row)
            if key not in self._metrics:
                self._metrics[key] = self._learn(np.flatnonzero(row))
            metrics[index] = self._metrics[key]
            self._progress(stage, index + 1, len(members))
        return metrics.astype(np.float32)

    def transfer_matrix(self, task_metrics: np.ndarray) -> np.ndarray:
        count, known = len(self._tasks), self.earlier >= 0
        matrix = np.zeros((count, count))
        if self._previous:
            kept = self.earlier[known]
            matrix[np.ix_(known, known)] = self._previous.transfer_matrix[np.ix_(kept, kept)]
        for row, task in enumerate(self._tasks):
            missing = ~(known & known[row])
            if missing.any():
                matrix[row, missing] = transfer_accuracies(*task, task_metrics[missing])
            self._progress("Transfer matrix", row + 1, count)
        return matrix

    def _learn(self, tasks: np.ndarray) -> np.ndarray:
        if self._method == PAPER:
            return metric.learn_weights([self._tasks[task] for task in tasks])
        return metric.scatter_weights(self.scatter[tasks].sum(0))


def _key(digests: tuple[str, ...], members: np.ndarray) -> tuple[str, ...]:
    return tuple(sorted(digests[task] for task in np.flatnonzero(members)))


def _distinct_clusters(assignments: np.ndarray) -> np.ndarray:
    """Each cluster of the hierarchy once, from the coarsest partition to the finest."""
    found = {
        cluster.tobytes(): cluster
        for row, assignment in enumerate(assignments)
        for cluster in assignment == np.arange(row + 1)[:, None]
    }
    return np.array(list(found.values()), bool).reshape(len(found), len(assignments))


def _features(task: Examples, layout: Layout, method: str) -> np.ndarray:
    return task.X if method == PAPER else extractor_for(layout).balanced(task.X)


def _layout_of(tasks: dict[str, Examples], encoder: str | Layout | None) -> Layout:
    """With no encoder named, a grid's width means `grid`, and any other plain columns."""
    if len(tasks) > MAX_TASKS:
        raise LearningError(f"There are {len(tasks)} tasks, and the limit is {MAX_TASKS}.")
    if not tasks:
        return Layout()
    width = next(iter(tasks.values())).X.shape[1]
    is_grid = width - BUILT_IN_WIDTHS[DEFAULT_ENCODER] in (0, DEFAULT_BEAMS)
    return Layout.resolve(
        encoder or (DEFAULT_ENCODER if is_grid else Layout(COLUMNS, width)), width
    )
