"""ELLA's tasks as flat arrays, and the checks that such arrays must pass on their way back."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tc_perception.learning.lifelong.basis import LearnedTask
from tc_perception.learning.lifelong.task_model import SMALLEST_PENALTY, TaskModel
from tc_perception.learning.saved_state import damaged, stored

STACKED_FIELDS = {  # Each field's number of axes, and whether it can be negative.
    "theta": (1, True),
    "centre": (1, True),
    "units": (1, False),
    "variance": (1, False),
    "level": (0, True),
    "ridge": (0, False),
    "noise": (0, False),
    "freedom": (0, False),
    "loss_unit": (0, False),
}
LARGEST_STORED = 1e120


def pack_tasks(tasks: Mapping[str, LearnedTask]) -> dict[str, np.ndarray]:
    """One row a task in each array. Classes differ in type, so each task's have their own key."""
    arrays = {"names": np.array(list(tasks), dtype=str)}
    if tasks:
        models = [task.model for task in tasks.values()]
        for field in STACKED_FIELDS:
            arrays[field] = np.array([getattr(model, field) for model in models])
        arrays["codes"] = np.array([task.code for task in tasks.values()])
        arrays["ranks"] = np.array([len(model.root) for model in models])
        arrays["roots"] = np.vstack([model.root for model in models])
        for index, model in enumerate(models):
            if len(model.classes):
                arrays[f"classes_{index}"] = model.classes.copy()
    return arrays


def unpack_tasks(
    state: Mapping[str, np.ndarray], width: int, k: int, regression: bool
) -> dict[str, LearnedTask]:
    names = stored(state, "names", "U", None).tolist()
    count = len(names)
    if len(set(names)) != count or (count == 0) != (width == 0):
        raise damaged("names")
    if not count:
        return {}
    fields = {
        field: stored_floats(state, field, *(count, width)[: axes + 1], signed=signed)
        for field, (axes, signed) in STACKED_FIELDS.items()
    }
    if fields["ridge"].min() < SMALLEST_PENALTY:
        raise damaged("ridge")
    codes = stored_floats(state, "codes", count, k)
    ranks = stored(state, "ranks", "i", count)
    if ranks.min() < 0:
        raise damaged("ranks")
    rows = stored_floats(state, "roots", sum(ranks.tolist()), width)
    roots = np.split(rows, ranks.cumsum()[:-1])

    tasks = {}
    for i, name in enumerate(names):
        classes = np.empty(0) if regression else stored(state, f"classes_{i}", "biufUS", 2).copy()
        if len(classes) and classes[0] == classes[1]:
            raise damaged(f"classes_{i}")
        model = TaskModel(root=roots[i], classes=classes, **{f: a[i] for f, a in fields.items()})
        tasks[name] = LearnedTask(model, codes[i])
    return tasks


def stored_floats(
    state: Mapping[str, np.ndarray], key: str, *shape: int | None, signed: bool = True
) -> np.ndarray:
    """A float64 copy of a stored array, whose values are small enough to multiply."""
    array = stored(state, key, "f", *shape).astype(np.float64)
    if (np.abs(array) > LARGEST_STORED).any() or (not signed and (array < 0).any()):
        raise damaged(key)
    return array
