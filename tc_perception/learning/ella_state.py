"""ELLA's tasks as flat arrays, and the checks that such arrays must pass on their way back."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.learning.ella_basis import LearnedTask
from tc_perception.learning.ella_task import SMALLEST_PENALTY, TaskModel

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
    names = stored(state, "names", "U", (None,)).tolist()
    count = len(names)
    if len(set(names)) != count or (count == 0) != (width == 0):
        raise damaged("names")
    if not count:
        return {}
    fields = {
        field: stored(state, field, "f", (count, width)[: axes + 1], signed)
        for field, (axes, signed) in STACKED_FIELDS.items()
    }
    if fields["ridge"].min() < SMALLEST_PENALTY:
        raise damaged("ridge")
    codes = stored(state, "codes", "f", (count, k))
    ranks = stored(state, "ranks", "i", (count,), signed=False)
    rows = stored(state, "roots", "f", (sum(ranks.tolist()), width))
    roots = np.split(rows, ranks.cumsum()[:-1])

    tasks = {}
    for i, name in enumerate(names):
        classes = np.empty(0) if regression else stored(state, f"classes_{i}", "biufUS", (2,))
        if len(classes) and classes[0] == classes[1]:
            raise damaged(f"classes_{i}")
        model = TaskModel(root=roots[i], classes=classes, **{f: a[i] for f, a in fields.items()})
        tasks[name] = LearnedTask(model, codes[i])
    return tasks


def stored(
    state: Mapping[str, np.ndarray],
    key: str,
    kinds: str,
    shape: tuple[int | None, ...] = (),
    signed: bool = True,
) -> np.ndarray:
    """A copy of one array, which must have a dtype of these kinds and this shape (None: any)."""
    array = state.get(key)
    if (
        not isinstance(array, np.ndarray | np.generic)
        or array.dtype.kind not in kinds
        or array.ndim != len(shape)
        or any(want not in (None, size) for want, size in zip(shape, array.shape, strict=True))
    ):
        raise damaged(key)
    if array.dtype.kind in "if":
        numbers = np.asarray(array, dtype=np.float64)
        if not (np.abs(numbers) <= LARGEST_STORED).all() or (not signed and (numbers < 0).any()):
            raise damaged(key)
    return np.array(array, dtype=np.float64 if kinds == "f" else None)


def damaged(key: str) -> LearningError:
    return LearningError(f"The saved ELLA's {key!r} is missing or damaged. Train the model again.")
