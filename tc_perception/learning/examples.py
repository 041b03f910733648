"""Labelled vectors, checked once so that the learners can trust them."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.layout import UNKNOWN, Layout

LARGEST_VALUE = 1e12


@dataclass(frozen=True)
class Examples:
    """Vectors `X`, with `codes` that index `classes`, and `groups` numbered from zero."""

    X: np.ndarray
    codes: np.ndarray
    classes: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any = None) -> Examples:
        vectors = as_vectors(X)
        classes, codes = _numbered(y, len(vectors), "labels")
        if len(classes) < 2:
            raise LearningError(
                f"Learning needs examples of two labels or more, but there are {len(classes)}."
            )
        if UNKNOWN in classes.tolist():
            raise LearningError(f"{UNKNOWN!r} is the answer for doubt. Give that label a new name.")
        if groups is None:
            return cls(vectors, codes, classes, np.zeros_like(codes))
        return cls(vectors, codes, classes, _numbered(groups, len(vectors), "groups")[1])

    def take(self, rows: np.ndarray) -> Examples:
        return Examples(self.X[rows], self.codes[rows], self.classes, self.groups[rows])

    def sample(self, limit: int) -> np.ndarray:
        """About `limit` rows or fewer, spread evenly over each class, in their own order."""
        if len(self.X) <= limit:
            return np.arange(len(self.X))
        share = max(limit // len(self.classes), 2)
        members = (np.flatnonzero(self.codes == code) for code in range(len(self.classes)))
        picks = [rows[np.linspace(0, len(rows) - 1, share).astype(int)] for rows in members]
        return np.unique(np.concatenate(picks))

    def digest(self) -> str:
        """Changes whenever a vector, a label or a group does."""
        content = hashlib.sha256(repr(self.X.shape).encode())
        for part in (self.X, self.codes, self.groups):
            content.update(np.ascontiguousarray(part).data)
        return content.hexdigest()


def as_vectors(X: Any) -> np.ndarray:
    """`X` as a float32 table with one vector a row. A single vector is one row."""
    try:
        vectors = np.asarray(X, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise LearningError(f"X must be a table of numbers: {error}") from error
    if vectors.ndim == 1:
        vectors = vectors[None]
    if vectors.ndim != 2 or not vectors.shape[1]:
        raise LearningError(f"X must have one vector a row, but its shape is {np.shape(X)}.")
    return vectors


def check_values(X: np.ndarray, layout: Layout) -> None:
    """Refuse values that no sensor gives. Only a sonar beam may be NaN."""
    if (np.abs(X) > LARGEST_VALUE).any() or np.isnan(X[:, : layout.image_width]).any():
        raise LearningError(
            "X holds infinite, huge or missing values. Only a faulty sonar beam may be NaN."
        )


def stored(
    state: Mapping[str, np.ndarray], key: str, kinds: str, *shape: int | None, gaps: bool = False
) -> np.ndarray:
    """The array `key` of a saved state, which must have a dtype of `kinds` and this shape.

    None in `shape` allows any length, and `gaps` allows NaN.
    """
    if key not in state:
        raise LearningError(f"The saved state has no {key!r}. Train the model again.")
    array = np.asarray(state[key])
    if (
        array.dtype.kind not in kinds
        or array.ndim != len(shape)
        or any(want not in (None, have) for want, have in zip(shape, array.shape, strict=True))
        or (array.dtype.kind == "f" and (np.isinf(array) if gaps else ~np.isfinite(array)).any())
    ):
        raise LearningError(f"{key!r} in the saved state is damaged. Train the model again.")
    return array


def _numbered(values: Any, count: int, what: str) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and each row's index among them."""
    try:
        column = np.asarray(values)
        if column.dtype == object:
            column = np.array(column.tolist())
    except ValueError as error:
        raise LearningError(f"The {what} must be a flat list of strings or integers.") from error
    if column.shape != (count,):
        raise LearningError(f"X has {count} rows, but the {what} have the shape {column.shape}.")
    if column.dtype.kind not in "Uiubf" or (column != column).any():
        raise LearningError(f"The {what} must be strings or integers, with none missing.")
    return np.unique(column, return_inverse=True)
