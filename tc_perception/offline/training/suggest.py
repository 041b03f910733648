"""What to collect next, from a few pilot snapshots of each candidate task."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.errors import LearningError, SettingsError
from tc_perception.labels import CLOSED, NO_DOOR, OPEN
from tc_perception.learning.examples import Examples
from tc_perception.learning.lifelong.task_selection import (
    BASIS_INFORMATION,
    RECONSTRUCTION_LOSS,
    TARGET_FIT,
    TARGET_INFORMATION,
    RankedTask,
    check_selector,
)
from tc_perception.learning.selection import rank_pilots
from tc_perception.offline.training.advice import listed
from tc_perception.offline.training.coverage import ENOUGH
from tc_perception.offline.training.dataset import Dataset, load_dataset
from tc_perception.offline.training.tasks import at_each_door, label_pairs
from tc_perception.settings import TrainSettings
from tc_perception.storage.store import SnapshotStore
from tc_perception.storage.tasks import Task

TARGETED, WITHOUT_TARGET = "targeted", "diversity"
# Snapshots of each class: a pilot is enough to rank a task, and with more it counts as learned.
PILOT = 2
LEARNED = 10
MAX_CANDIDATES = 200


@dataclass(frozen=True)
class _TaskCounts:
    """A task, and how many snapshots the data has of each class that it needs."""

    task: Task
    counts: dict[str, int]

    @classmethod
    def of(cls, task: Task, dataset: Dataset) -> _TaskCounts:
        counts = Counter(task.select(dataset.snapshots)[1].tolist())
        # Views of no door serve every door alike, so no one door needs its own.
        needed = [c for c in task.classes.values() if task.door is None or c != NO_DOOR]
        return cls(task, {name: counts[name] for name in needed})

    def classes_with(self, least: int) -> list[str]:
        return [name for name, count in self.counts.items() if count >= least]

    def labels_below(self, least: int) -> list[str]:
        classes = self.task.classes
        return [w for w in self.task.wanted_labels if self.counts.get(classes[w], least) < least]

    def examples(self, dataset: Dataset, classes: list[str] | None = None) -> Examples:
        X, y, groups = dataset.arrays(self.task)
        kept = np.isin(y, classes or self.classes_with(PILOT))
        return Examples.of(X[kept], y[kept], groups[kept])

    def entry(self, labels: list[str], why: str) -> dict[str, Any]:
        return {
            "task": self.task.name,
            "reason": f"collect {listed(labels)}; {why}",
            "labels": labels,
            "door": self.task.door,
            "snapshots": self.counts,
            **dict.fromkeys(("score", "measure", "novelty")),
        }


def suggest(
    data: str | Path,
    settings: TrainSettings | None = None,
    *,
    target: str | None = None,
    selector: str | None = None,
    seed: int = 0,
    encoder: str | None = None,
    max_range: float | None = None,
) -> dict[str, Any]:
    """`suggestions`, best first. By default they aim at the task that the model is for."""
    with SnapshotStore(data) as store:
        dataset = load_dataset(store, settings, encoder=encoder, max_range=max_range)
    return suggest_from(dataset, selector or TARGETED, seed, target)


def suggest_from(
    dataset: Dataset,
    selector: str,
    seed: int = 0,
    target: str | None = None,
) -> dict[str, Any]:
    """`suggest`, for snapshots in memory. The model's task is the target unless one is named."""
    task = dataset.task
    check_selector(selector, task)
    tasks = {each.name: each for each in (task, *_candidates(dataset))}
    name = task.name if target is None else target
    if name not in tasks:
        raise SettingsError(f"There is no task {name!r}. Choose from: {', '.join(tasks)}.")
    own = _TaskCounts.of(tasks.pop(name), dataset)
    if own.task.door:
        del tasks[task.name]
    others = [_TaskCounts.of(other, dataset) for other in tasks.values()]
    learned = [counted for counted in others if not counted.labels_below(LEARNED)]
    unlearned = [counted for counted in others if counted.labels_below(LEARNED)]
    pilots = {
        counted.task.name: counted for counted in unlearned if len(counted.classes_with(PILOT)) > 1
    }

    known = [counted.examples(dataset) for counted in learned]
    # Learned doors stand for the model's task, which would otherwise count twice.
    by_doors = own.task is task and any(counted.task.door for counted in learned)
    if len(own.classes_with(LEARNED)) > 1 and not by_doors:
        known.append(own.examples(dataset))
    pair = _main_pair(own)
    target_examples = own.examples(dataset, pair) if pair and selector == TARGETED else None
    if selector == TARGETED and target_examples is None:
        selector = WITHOUT_TARGET
    notes = list(dataset.notes)
    if target is not None and target_examples is None and pilots:
        notes.append(
            f"Only {TARGETED} aims at {name}, once that has a pilot. This order is general."
        )
    sets = {name: counted.examples(dataset) for name, counted in pilots.items()}
    ranked = [
        _pilot_entry(pilots[rank.name], rank, name)
        for rank in rank_pilots(dataset.layout, known, sets, selector, target_examples, seed)
    ]
    unranked = [
        counted.entry(counted.labels_below(PILOT), f"{PILOT} of each are needed to rank it")
        for counted in unlearned
        if counted.task.name not in pilots
    ]
    urgent = not pair or min(own.counts[side] for side in pair) < ENOUGH
    ranked.insert(0 if urgent else len(ranked), _target_entry(own))
    return {
        "suggestions": ranked + unranked,
        "target": name,
        "selector": selector,
        "learned": [counted.task.name for counted in learned],
        "notes": notes,
    }


def _candidates(dataset: Dataset) -> list[Task]:
    """The task at each door; and the other defined tasks, or else pairs of the other labels."""
    task, defined = dataset.task, dataset.defined_tasks
    tasks = at_each_door(task, dataset.snapshots)
    if defined:
        tasks += [other for other in defined.values() if other.name != task.name]
    else:
        tasks += label_pairs(task, dataset.snapshots)
    if len(tasks) > MAX_CANDIDATES:
        raise LearningError(
            f"There are {len(tasks)} doors and tasks to rank, and the limit is {MAX_CANDIDATES}."
        )
    return tasks


def _main_pair(own: _TaskCounts) -> list[str]:
    """The two classes to aim at, if both have a pilot: open and closed, or the commonest."""
    pair = sorted(own.counts, key=lambda name: (name not in (OPEN, CLOSED), -own.counts[name]))[:2]
    return pair if len(pair) == 2 and set(pair) <= set(own.classes_with(PILOT)) else []


def _target_entry(own: _TaskCounts) -> dict[str, Any]:
    if len(own.counts) < 2:
        return own.entry(["a second label"], "a classifier needs two") | {"labels": []}
    if labels := own.labels_below(LEARNED):
        return own.entry(labels, f"each needs about {LEARNED} snapshots")
    return own.entry(own.task.wanted_labels, "take them in other light, or at a new place")


def _pilot_entry(counted: _TaskCounts, rank: RankedTask, target: str) -> dict[str, Any]:
    why = {
        RECONSTRUCTION_LOSS: f"{rank.novelty:.0%} of it is unlike the learned tasks",
        BASIS_INFORMATION: f"it adds information to all tasks ({rank.score:.1f} nats)",
        TARGET_INFORMATION: f"it adds information about {target} ({rank.score:.1f} nats)",
        TARGET_FIT: f"with it, the tasks explain {rank.score:.0%} of {target}",
    }[rank.measure]
    figures = {"score": rank.score, "measure": rank.measure, "novelty": rank.novelty}
    return counted.entry(counted.labels_below(LEARNED), why) | figures
