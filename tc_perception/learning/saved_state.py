"""Checks on the arrays that a learner was saved as."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tc_perception.errors import LearningError


def stored(
    state: Mapping[str, np.ndarray], key: str, kinds: str, *shape: int | None, nan: bool = False
) -> np.ndarray:
    """The array `key` of a saved state, which must have a dtype of `kinds` and this shape.

    None in `shape` allows any length, and `nan` allows NaN.
    """
    if key not in state:
        raise damaged(key)
    array = np.asarray(state[key])
    if (
        array.dtype.kind not in kinds
        or array.ndim != len(shape)
        or any(want not in (None, have) for want, have in zip(shape, array.shape, strict=True))
        or (array.dtype.kind == "f" and (np.isinf(array) if nan else ~np.isfinite(array)).any())
    ):
        raise damaged(key)
    return array


def stored_weights(state: Mapping[str, np.ndarray], width: int) -> np.ndarray:
    weights = stored(state, "weights", "f", width)
    if (weights < 0).any():
        raise damaged("weights")
    return weights


def damaged(key: str) -> LearningError:
    return LearningError(f"{key!r} in the saved state is missing or damaged. Train again.")
