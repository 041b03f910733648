"""Tasks over labels, as in the paper's Table 2: read from a file, or derived from the data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.errors import SettingsError
from tc_perception.labels import DOOR_LABELS, DOOR_TASK, NO_DOOR, clean_label
from tc_perception.storage.snapshot import Snapshot
from tc_perception.yaml_file import read_section

EXAMPLE = "tasks: {people: [red_coat, blue_coat], presence: {door: [open, closed], wall: [wall]}}"
# The transfer matrix needs examples to teach from and others to test on.
MIN_SUPPORT = 3
MIN_FOR_OWN_DOOR = 5
MAX_DERIVED = 12


@dataclass(frozen=True)
class Task:
    """`classes` maps each label that takes part to its class. `door` and `session` narrow it."""

    name: str
    classes: dict[str, str]
    door: str | None = None
    session: str | None = None

    @property
    def wanted_labels(self) -> list[str]:
        """The labels to offer an operator: not those that are only another name for a class."""
        return [
            label
            for label, name in self.classes.items()
            if name == label or name not in self.classes
        ]

    def select(self, snapshots: Sequence[Snapshot]) -> tuple[np.ndarray, np.ndarray]:
        """The positions of this task's snapshots, and their classes."""
        rows = [
            row
            for row, snapshot in enumerate(snapshots)
            if snapshot.label in self.classes
            and self.door in (None, snapshot.door)
            and self.session in (None, snapshot.session.key)
        ]
        return np.array(rows, int), np.array([self.classes[snapshots[r].label] for r in rows], str)


DOOR = Task(DOOR_TASK, DOOR_LABELS)


def load_tasks(path: str | Path) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    for text, entry in read_section(path, "tasks", EXAMPLE).items():
        try:
            name = clean_label(text)
            if name in tasks:
                raise SettingsError("It is defined twice.")
            tasks[name] = Task(name, _classes(entry))
        except SettingsError as error:
            raise SettingsError(f"{path}: the task {text!r} cannot be used. {error}") from error
    return tasks


def target_task(name: str, defined: dict[str, Task], labels: Iterable[str]) -> Task:
    """The task to deploy. Without a task file, one that is not `door` has every label."""
    name = clean_label(name)
    if name in defined:
        return defined[name]
    if name == DOOR_TASK:
        return DOOR
    if defined:
        raise SettingsError(f"The task file has no task {name!r}. It has: {', '.join(defined)}.")
    return Task(name, {label: label for label in labels})


def door_tasks(target: Task, snapshots: Sequence[Snapshot]) -> list[Task]:
    """The target at each door that has enough snapshots of every class but `no_door`."""
    wanted = set(target.select(snapshots)[1]) - {NO_DOOR}
    doors = sorted({snapshot.door for snapshot in snapshots} - {""})
    tasks = [Task(f"{target.name} at {door}", target.classes, door=door) for door in doors]
    return [task for task in tasks if _ample(task, snapshots, MIN_FOR_OWN_DOOR) >= wanted]


def support_tasks(
    target: Task, defined: dict[str, Task], snapshots: Sequence[Snapshot]
) -> list[Task]:
    """The other defined tasks or, without a task file, those that `snapshots` suggest."""
    if defined:
        others = [task for task in defined.values() if task.name != target.name]
        return [task for task in others if len(_ample(task, snapshots, MIN_SUPPORT)) > 1]
    return [
        *_slices(target, snapshots)[-MAX_DERIVED:],
        *_label_pairs(target, snapshots)[:MAX_DERIVED],
    ]


def _slices(target: Task, snapshots: Sequence[Snapshot]) -> list[Task]:
    """The target at each door and within each session, where there are several of them."""
    doors = sorted({snapshot.door for snapshot in snapshots} - {""})
    sessions = dict.fromkeys(snapshot.session for snapshot in snapshots)
    kinds = (
        [
            Task(
                f"{target.name} in {session.name} ({session.key[:4]})",
                target.classes,
                None,
                session.key,
            )
            for session in sessions
        ],
        [Task(f"{target.name} at {door}", target.classes, door=door) for door in doors],
    )
    usable = [[t for t in kind if len(_ample(t, snapshots, MIN_SUPPORT)) > 1] for kind in kinds]
    return [task for kind in usable if len(kind) > 1 for task in kind]


def _label_pairs(target: Task, snapshots: Sequence[Snapshot]) -> list[Task]:
    """Pairs of the labels outside the target, unless that sets one session against another."""
    sessions: defaultdict[str, list[str]] = defaultdict(list)
    for snapshot in snapshots:
        if snapshot.label not in target.classes:
            sessions[snapshot.label].append(snapshot.session.key)
    ample = {label: set(keys) for label, keys in sessions.items() if len(keys) >= MIN_SUPPORT}
    return [
        Task(f"{one} or {other}", {one: one, other: other})
        for one, other in combinations(sorted(ample), 2)
        if ample[one] & ample[other] or min(len(ample[one]), len(ample[other])) > 1
    ]


def _ample(task: Task, snapshots: Sequence[Snapshot], least: int) -> set[str]:
    classes, counts = np.unique(task.select(snapshots)[1], return_counts=True)
    return set(classes[counts >= least])


def _classes(entry: Any) -> dict[str, str]:
    if _is_names(entry):
        entry = {label: [label] for label in entry}
    if not isinstance(entry, dict):
        raise SettingsError(f"Give a list of labels, or classes with their labels: {EXAMPLE}")
    classes: dict[str, str] = {}
    for name, members in entry.items():
        labels = [members] if isinstance(members, str) else members
        if not _is_names(labels) or not labels:
            raise SettingsError(f"The class {name!r} needs a list of labels.")
        for label in map(clean_label, labels):
            if classes.setdefault(label, clean_label(name)) != clean_label(name):
                raise SettingsError(f"The label {label!r} is in two classes.")
    if len(set(classes.values())) < 2:
        raise SettingsError("A task needs two classes or more.")
    return classes


def _is_names(entry: Any) -> bool:
    return isinstance(entry, list) and all(isinstance(name, str) for name in entry)
