"""Tasks over labels, as in the paper's Table 2, and the file that defines them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.errors import SettingsError
from tc_perception.labels import (
    CLOSE,
    CLOSED,
    DOOR_LABELS,
    DOOR_TASK,
    clean_label,
    clean_name,
    close_means_closed,
)
from tc_perception.storage.snapshot import Snapshot
from tc_perception.yaml_file import read_section

EXAMPLE = "tasks: {people: [red_coat, blue_coat], presence: {door: [open, closed], wall: [wall]}}"


@dataclass(frozen=True)
class Task:
    """`classes` maps each label that takes part to its class. `door` and `session` narrow it."""

    name: str
    classes: dict[str, str]
    door: str | None = None
    session: str | None = None

    def without(self, name: str) -> Task:
        return replace(self, classes={k: v for k, v in self.classes.items() if v != name})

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
    """The tasks in a task file, or none if `path` is empty."""
    tasks: dict[str, Task] = {}
    for text, entry in read_section(path, "tasks", EXAMPLE).items() if path else ():
        try:
            name = clean_name(text)
            if name in tasks:
                raise SettingsError("It is defined twice.")
            tasks[name] = Task(name, _classes(entry))
        except SettingsError as error:
            raise SettingsError(f"{path}: the task {text!r} cannot be used. {error}") from error
    return tasks


def target_task(name: str, defined: dict[str, Task], labels: Collection[str]) -> Task:
    """The task to deploy. Without a task file, one that is not `door` has every label."""
    name = clean_name(name)
    if name in defined or name == DOOR_TASK:
        return with_close(defined.get(name, DOOR), labels)
    if defined:
        raise SettingsError(f"The task file has no task {name!r}. It has: {', '.join(defined)}.")
    return Task(name, {label: label for label in labels})


def with_close(task: Task, labels: Collection[str]) -> Task:
    """The task, with the data's label `close` in the class of `closed` if it means the same."""
    if CLOSE in task.classes or CLOSED not in task.classes:
        return task
    if CLOSE in labels and close_means_closed({*labels, *task.classes}):
        return replace(task, classes={**task.classes, CLOSE: task.classes[CLOSED]})
    return task


def _classes(entry: Any) -> dict[str, str]:
    if _is_names(entry):
        entry = {clean_label(label): [label] for label in entry}
    if not isinstance(entry, dict):
        raise SettingsError(f"Give a list of labels, or classes with their labels: {EXAMPLE}")
    classes: dict[str, str] = {}
    for name, members in entry.items():
        labels = [members] if isinstance(members, str) else members
        if not _is_names(labels) or not labels:
            raise SettingsError(f"The class {name!r} needs a list of labels.")
        for label in map(clean_label, labels):
            if classes.setdefault(label, clean_name(name)) != clean_name(name):
                raise SettingsError(f"The label {label!r} is in two classes.")
    if CLOSE in classes and close_means_closed(classes):  # An import stores it as `closed`.
        classes.setdefault(CLOSED, classes[CLOSE])
    if len(set(classes.values())) < 2:
        raise SettingsError("A task needs two classes or more.")
    return classes


def _is_names(entry: Any) -> bool:
    return isinstance(entry, list) and all(isinstance(name, str) for name in entry)
