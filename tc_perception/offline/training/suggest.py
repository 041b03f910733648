"""What to collect next, from a few pilot snapshots of each candidate task."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations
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
from tc_perception.offline.training.advice import ENOUGH
from tc_perception.offline.training.dataset import Dataset, load_dataset
from tc_perception.settings import TrainSettings
from tc_perception.storage.store import SnapshotStore
from tc_perception.storage.tasks import Task, load_tasks, target_task

TARGETED, WITHOUT_TARGET = "targeted", "diversity"
# Snapshots of each class that make a pilot, and that make a task learned.
PILOT = 2
LEARNED = 10
MAX_PAIRED_LABELS = 12
MAX_CANDIDATES = 200
LISTED_LABELS = 4


@dataclass(frozen=True)
class _Holding:
    """A task, and how many snapshots the data has of each class that it needs."""

    task: Task
    counts: dict[str, int]

    @classmethod
    def of(cls, task: Task, dataset: Dataset) -> _Holding:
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
            "reason": f"collect {_listed(labels)}; {why}",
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
    settings = settings or TrainSettings()
    defined = load_tasks(settings.tasks) if settings.tasks else {}
    with SnapshotStore(data) as store:
        dataset = load_dataset(store, settings, encoder=encoder, max_range=max_range)
    task = target_task(settings.task, defined, dataset.labels)
    return suggest_from(dataset, task, defined, selector or TARGETED, seed, target)


def suggest_from(
    dataset: Dataset,
    task: Task,
    defined: dict[str, Task],
    selector: str,
    seed: int = 0,
    target: str | None = None,
) -> dict[str, Any]:
    """`suggest`, for snapshots in memory. The model's `task` is the target unless one is named."""
    check_selector(selector, task)
    tasks = {each.name: each for each in (task, *_candidates(task, defined, dataset))}
    name = task.name if target is None else target
    if name not in tasks:
        raise SettingsError(f"There is no task {name!r}. Choose from: {', '.join(tasks)}.")
    own = _Holding.of(tasks.pop(name), dataset)
    if own.task.door:
        del tasks[task.name]
    others = [_Holding.of(other, dataset) for other in tasks.values()]
    learned = [held for held in others if not held.labels_below(LEARNED)]
    wanting = [held for held in others if held.labels_below(LEARNED)]
    pilots = {held.task.name: held for held in wanting if len(held.classes_with(PILOT)) > 1}

    known = [held.examples(dataset) for held in learned]
    # Learned doors stand for the model's task, which would otherwise count twice.
    by_doors = own.task is task and any(held.task.door for held in learned)
    if len(own.classes_with(LEARNED)) > 1 and not by_doors:
        known.append(own.examples(dataset))
    pair = _main_pair(own)
    aim = own.examples(dataset, pair) if pair and selector == TARGETED else None
    if selector == TARGETED and aim is None:
        selector = WITHOUT_TARGET
    unaimed = target is not None and aim is None and bool(pilots)
    sets = {name: held.examples(dataset) for name, held in pilots.items()}
    ranked = [
        _for_a_pilot(pilots[rank.name], rank, name)
        for rank in rank_pilots(dataset.layout, known, sets, selector, aim, seed)
    ]
    unranked = [
        held.entry(held.labels_below(PILOT), f"{PILOT} of each are needed to rank it")
        for held in wanting
        if held.task.name not in pilots
    ]
    urgent = not pair or min(own.counts[side] for side in pair) < ENOUGH
    ranked.insert(0 if urgent else len(ranked), _for_the_target(own))
    return {
        "suggestions": ranked + unranked,
        "target": name,
        "selector": selector,
        "learned": [held.task.name for held in learned],
        "notes": dataset.notes
        + [f"Only {TARGETED} aims at {name}, once that has a pilot. This order is general."]
        * unaimed,
    }


def _candidates(task: Task, defined: dict[str, Task], dataset: Dataset) -> list[Task]:
    """The task at each door; and the other defined tasks, or else pairs of the other labels."""
    doors = sorted({s.door for s in dataset.snapshots if s.label in task.classes} - {""})
    tasks = [replace(task, name=f"{task.name} at {door}", door=door) for door in doors]
    if defined:
        tasks += [other for other in defined.values() if other.name != task.name]
    else:
        counts = Counter(s.label for s in dataset.snapshots if s.label not in task.classes)
        labels = sorted(label for label, _ in counts.most_common(MAX_PAIRED_LABELS))
        tasks += [Task(f"{a} or {b}", {a: a, b: b}) for a, b in combinations(labels, 2)]
    if len(tasks) > MAX_CANDIDATES:
        raise LearningError(
            f"There are {len(tasks)} doors and tasks to rank, and the limit is {MAX_CANDIDATES}."
        )
    return tasks


def _main_pair(own: _Holding) -> list[str]:
    """The two classes to aim at, if both have a pilot: open and closed, or the commonest."""
    pair = sorted(own.counts, key=lambda name: (name not in (OPEN, CLOSED), -own.counts[name]))[:2]
    return pair if len(pair) == 2 and set(pair) <= set(own.classes_with(PILOT)) else []


def _for_the_target(own: _Holding) -> dict[str, Any]:
    if len(own.counts) < 2:
        return own.entry(["a second label"], "one alone teaches nothing") | {"labels": []}
    if labels := own.labels_below(LEARNED):
        return own.entry(labels, f"each needs about {LEARNED} snapshots")
    return own.entry(own.task.wanted_labels, "take them in other light, or at a new place")


def _for_a_pilot(held: _Holding, rank: RankedTask, target: str) -> dict[str, Any]:
    why = {
        RECONSTRUCTION_LOSS: f"{rank.novelty:.0%} of it is unlike the learned tasks",
        BASIS_INFORMATION: f"it would teach all tasks something ({rank.score:.1f} nats)",
        TARGET_INFORMATION: f"it bears on {target} ({rank.score:.1f} nats)",
        TARGET_FIT: f"with it, the tasks explain {rank.score:.0%} of {target}",
    }[rank.measure]
    figures = {"score": rank.score, "measure": rank.measure, "novelty": rank.novelty}
    return held.entry(held.labels_below(LEARNED), why) | figures


def _listed(labels: Iterable[str]) -> str:
    names = list(labels)
    if len(names) > LISTED_LABELS:
        names[LISTED_LABELS - 1 :] = [f"{len(names) - LISTED_LABELS + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
