"""Checks on what ELLA is given, and the spread of a task's features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tc_perception.errors import LearningError
from tc_perception.learning.examples import as_names

# Fourth powers of values in this range stay within float64.
LARGEST_VALUE = 1e50
SMALLEST_SPREAD = 1e-50
ROUNDING = 1e-13


@dataclass(frozen=True)
class Examples:
    """One task's checked data. In classification y is 1 for `classes[1]` and 0 for `classes[0]`."""

    X: np.ndarray
    y: np.ndarray
    classes: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, X: ArrayLike, y: ArrayLike, regression: bool, width: int | None) -> Examples:
        features = as_features(X, width)
        if len(features) < 2:
            raise LearningError(f"A task needs at least 2 examples, but X has {len(features)}.")
        if regression:
            classes, targets = np.empty(0), _as_numbers(y, "y")
        else:
            classes, targets = _as_two_classes(y, len(features))
        if targets.shape != (len(features),):
            raise LearningError(
                f"X has {len(features)} rows, but y has shape {targets.shape}. "
                "Give a flat y with one value for each row."
            )
        return cls(features, targets, classes, _variance(features))


def task_key(name: object) -> str:
    """The name under which a task is kept. A task numbered 3 is the task "3"."""
    if not isinstance(name, str | int | np.integer) or name == "" or "\0" in str(name):
        raise LearningError(f"A task's name must be text or a whole number, not {name!r}.")
    return str(name)


def as_features(X: ArrayLike, width: int | None) -> np.ndarray:
    """X as a finite float64 table, with `width` columns where that is known."""
    features = _as_numbers(X, "X")
    if features.ndim != 2 or features.shape[1] == 0:
        raise LearningError(
            f"X must be a table with one row for each example, but its shape is {features.shape}."
        )
    if width is not None and features.shape[1] != width:
        raise LearningError(
            f"The tasks share {width} features, but X has {features.shape[1]} columns."
        )
    return features


def _as_numbers(values: ArrayLike, what: str) -> np.ndarray:
    try:
        if np.iscomplexobj(values):
            raise TypeError("it is complex")
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise LearningError(f"{what} must be an array of real numbers: {error}") from error
    if not (np.abs(numbers) <= LARGEST_VALUE).all():
        raise LearningError(
            f"{what} holds NaN, infinity or a value beyond {LARGEST_VALUE:g}. "
            "Fill in or drop those examples."
        )
    return numbers


def _as_two_classes(y: ArrayLike, count: int) -> tuple[np.ndarray, np.ndarray]:
    classes, codes = np.unique(as_names(y, count, "labels"), return_inverse=True)
    if len(classes) != 2:
        raise LearningError(
            f"A classification task needs examples of exactly 2 classes, but y has {len(classes)}. "
            "To predict a quantity, use ELLA(regression=True)."
        )
    return classes, codes.astype(np.float64)


def _variance(values: np.ndarray) -> np.ndarray:
    """The variance of each column: exactly 0 where the values differ only by rounding."""
    variance = (values - values[0]).var(axis=0)
    return np.where(variance > (ROUNDING * values[0]) ** 2 + SMALLEST_SPREAD**2, variance, 0.0)
