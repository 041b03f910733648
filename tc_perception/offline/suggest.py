"""What to collect next, from a few pilot snapshots of each candidate task."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.errors import LearningError, SettingsError
from tc_perception.layout import CLOSED, DOOR_TASK, NO_DOOR, OPEN
from tc_perception.learning import selection
from tc_perception.learning.ella_ranking import rank_pilots
from tc_perception.learning.examples import Examples
from tc_perception.offline.advice import ENOUGH
from tc_perception.offline.dataset import Dataset, load_dataset
from tc_perception.settings import TrainSettings
from tc_perception.storage.store import SnapshotStore
from tc_perception.storage.tasks import Task, load_tasks, target_task

DEFAULT_SELECTOR = "diversity"
TARGETED = "targeted"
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

    def entry(self, labels: list[str], why: str, **more: Any) -> dict[str, Any]:
        return {
            "task": self.task.name,
            "reason": f"collect {_listed(labels)}; {why}",
            "labels": labels,
            "door": self.task.door,
            "snapshots": self.counts,
            **dict.fromkeys(("score", "measure", "novelty")),
            **more,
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
    """`suggestions`, best first. Naming a `target` makes "targeted" the selector."""
    settings = settings or TrainSettings()
    selector = selector or (DEFAULT_SELECTOR if target is None else TARGETED)
    if target is not None and selector != TARGETED:
        raise SettingsError(
            f"Only the selector {TARGETED} aims at a target. Leave out --target or --selector."
        )
    defined = load_tasks(settings.tasks) if settings.tasks else {}
    with SnapshotStore(data) as store:
        dataset = load_dataset(store, settings, encoder=encoder, max_range=max_range)
    if not defined and target not in (None, DOOR_TASK, settings.task):
        raise SettingsError(
            f"There is no task {target!r}. Choose {settings.task}, or define it with --tasks."
        )
    goal = target_task(target or settings.task, defined, dataset.labels)
    return suggest_from(dataset, goal, defined, selector, seed)


def suggest_from(
    dataset: Dataset, goal: Task, defined: dict[str, Task], selector: str, seed: int = 0
) -> dict[str, Any]:
    """`suggest`, for snapshots in memory. `goal` is the task that the model is for."""
    selection.check_selector(selector, goal)
    own = _Holding.of(goal, dataset)
    others = [_Holding.of(task, dataset) for task in _candidates(goal, defined, dataset)]
    learned = [held for held in others if not held.labels_below(LEARNED)]
    wanting = {held.task.name: held for held in others if held.labels_below(LEARNED)}
    pilots = {name: held for name, held in wanting.items() if len(held.classes_with(PILOT)) > 1}
    pair = _main_pair(own)

    known = [held.examples(dataset) for held in learned]
    # Where no door is learned, the goal's own snapshots are what the robot knows of it.
    if len(own.classes_with(LEARNED)) > 1 and not any(held.task.door for held in learned):
        known.append(own.examples(dataset))
    aim = own.examples(dataset, pair) if pair and selector == TARGETED else None
    used = DEFAULT_SELECTOR if selector == TARGETED and aim is None else selector
    sets = {name: held.examples(dataset) for name, held in pilots.items()}
    ranked = [
        pilots[r.name].entry(
            pilots[r.name].labels_below(LEARNED),
            _why(r, goal),
            **{key: value for key, value in asdict(r).items() if key != "name"},
        )
        for r in rank_pilots(dataset.layout, known, sets, used, aim, seed)
    ]
    unranked = [
        held.entry(held.labels_below(PILOT), f"{PILOT} of each are needed to rank it")
        for name, held in wanting.items()
        if name not in pilots
    ]
    urgent = not pair or min(own.counts[name] for name in pair) < ENOUGH
    itself = [_for_the_goal(own)]
    return {
        "suggestions": itself + ranked + unranked if urgent else ranked + itself + unranked,
        "target": goal.name,
        "selector": used,
        "learned": [held.task.name for held in learned],
        "notes": dataset.notes,
    }


def _candidates(goal: Task, defined: dict[str, Task], dataset: Dataset) -> list[Task]:
    """The goal at each door; and the other defined tasks, or else pairs of the other labels."""
    doors = sorted({s.door for s in dataset.snapshots if s.label in goal.classes} - {""})
    tasks = [replace(goal, name=f"{goal.name} at {door}", door=door) for door in doors]
    if defined:
        tasks += [task for task in defined.values() if task.name != goal.name]
    else:
        counts = Counter(s.label for s in dataset.snapshots if s.label not in goal.classes)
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


def _for_the_goal(own: _Holding) -> dict[str, Any]:
    if len(own.counts) < 2:
        return own.entry(["a second label"], "one alone teaches nothing") | {"labels": []}
    if labels := own.labels_below(LEARNED):
        return own.entry(labels, f"each needs about {LEARNED} snapshots")
    return own.entry(own.task.wanted_labels, "other light and new places help most now")


def _why(ranked: selection.RankedTask, goal: Task) -> str:
    return {
        selection.RECONSTRUCTION_LOSS: f"{ranked.novelty:.0%} of it is unlike the learned tasks",
        selection.BASIS_INFORMATION: f"it adds {ranked.score:.1f} nats to what tasks share",
        selection.TARGET_INFORMATION: f"it tells {ranked.score:.1f} nats about {goal.name}",
        selection.TARGET_FIT: f"with it, the tasks explain {ranked.score:.0%} of {goal.name}",
    }[ranked.measure]


def _listed(labels: Iterable[str]) -> str:
    names = list(labels)
    if len(names) > LISTED_LABELS:
        names[LISTED_LABELS - 1 :] = [f"{len(names) - LISTED_LABELS + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
