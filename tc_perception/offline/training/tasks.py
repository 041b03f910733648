"""Tasks that are derived from the data: at each door, in each session, and pairs of labels."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from tc_perception.labels import NO_DOOR
from tc_perception.storage.snapshot import Snapshot
from tc_perception.storage.tasks import Task

# The transfer matrix needs examples to teach from and others to test on.
MIN_SUPPORT = 3
MIN_FOR_OWN_DOOR = 5
MAX_DERIVED = 12


def at_each_door(task: Task, snapshots: Sequence[Snapshot]) -> list[Task]:
    doors = sorted({s.door for s in snapshots if s.door and s.label in task.classes})
    return [replace(task, name=f"{task.name} at {door}", door=door) for door in doors]


def in_each_session(task: Task, snapshots: Sequence[Snapshot]) -> list[Task]:
    return [
        replace(task, name=f"{task.name} in {name} ({key[:4]})", session=key)
        for key, name in dict.fromkeys(snapshot.session for snapshot in snapshots)
    ]


def without_session_key(name: str) -> str:
    """The name of a task of `in_each_session` as an operator needs it."""
    return re.sub(r" \(\w{4}\)$", "", name)


def label_pairs(task: Task, snapshots: Sequence[Snapshot]) -> list[Task]:
    """Each pair of the commonest labels that are not part of `task`."""
    counts = Counter(s.label for s in snapshots if s.label not in task.classes)
    labels = sorted(label for label, _ in counts.most_common(MAX_DERIVED))
    return [Task(f"{a} or {b}", {a: a, b: b}) for a, b in combinations(labels, 2)]


def door_tasks(target: Task, snapshots: Sequence[Snapshot]) -> list[Task]:
    """The target at each door that has enough snapshots of every class but `no_door`."""
    wanted = set(target.select(snapshots)[1]) - {NO_DOOR}
    tasks = at_each_door(target, snapshots)
    return [task for task in tasks if _classes_with(MIN_FOR_OWN_DOOR, task, snapshots) >= wanted]


def support_tasks(
    target: Task, defined: dict[str, Task], snapshots: Sequence[Snapshot]
) -> list[Task]:
    """The other defined tasks or, without a task file, derived ones."""

    def usable(tasks: list[Task]) -> list[Task]:
        return [task for task in tasks if len(_classes_with(MIN_SUPPORT, task, snapshots)) > 1]

    if defined:
        return usable([task for task in defined.values() if task.name != target.name])
    kinds = usable(in_each_session(target, snapshots)), usable(at_each_door(target, snapshots))
    parts = [task for kind in kinds if len(kind) > 1 for task in kind]

    sessions = defaultdict(set)
    for snapshot in snapshots:
        sessions[snapshot.label].add(snapshot.session)

    def separated_by_session(pair: Task) -> bool:
        """Such a task would teach the difference in light, not that between the labels."""
        one, other = (sessions[label] for label in pair.classes)
        return one.isdisjoint(other) and min(len(one), len(other)) == 1

    pairs = [p for p in usable(label_pairs(target, snapshots)) if not separated_by_session(p)]
    return parts[-MAX_DERIVED:] + pairs[:MAX_DERIVED]


def _classes_with(least: int, task: Task, snapshots: Sequence[Snapshot]) -> set[str]:
    return {name for name, count in Counter(task.select(snapshots)[1]).items() if count >= least}
