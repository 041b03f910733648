"""Labelled vectors, checked once so that the learners can trust them."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.labels import UNKNOWN
from tc_perception.layout import Layout

LARGEST_VALUE = 1e12
MAX_CLASSES = 500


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
        classes, codes = numbered(y, len(vectors), "labels")
        if len(classes) < 2:
            raise LearningError(
                f"Learning needs examples of two labels or more, but there are {len(classes)}."
            )
        if len(classes) > MAX_CLASSES:
            raise LearningError(
                f"There are {len(classes)} different labels, and the limit is {MAX_CLASSES}."
            )
        if UNKNOWN in classes.tolist():
            raise LearningError(f"{UNKNOWN!r} is the answer for doubt. Give that label a new name.")
        if groups is None:
            return cls(vectors, codes, classes, np.zeros_like(codes))
        return cls(vectors, codes, classes, numbered(groups, len(vectors), "groups")[1])

    def take(self, rows: np.ndarray) -> Examples:
        return Examples(self.X[rows], self.codes[rows], self.classes, self.groups[rows])

    def sample(self, limit: int) -> np.ndarray:
        """Up to about `limit` rows, shared evenly by the classes, then by each class's groups."""
        if len(self.X) <= limit:
            return np.arange(len(self.X))
        picks = []
        for code, share in enumerate(_fair_shares(np.bincount(self.codes), limit)):
            members = np.flatnonzero(self.codes == code)
            members = members[np.argsort(self.groups[members], kind="stable")]
            sizes = np.unique(self.groups[members], return_counts=True)[1]
            progress = np.cumsum(np.repeat(_fair_shares(sizes, share) / sizes, sizes))
            marks = np.arange(max(round(share), 1)) + min(share, 1) / 2
            picks.append(members[np.searchsorted(progress, marks).clip(max=len(members) - 1)])
        return np.unique(np.concatenate(picks))

    def fingerprints(self) -> np.ndarray:
        """A checksum of each row, by which the same snapshot is known in another task."""
        return np.array([zlib.crc32(row.tobytes()) for row in self.X], np.uint32)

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
    if np.vdot(X, X) < LARGEST_VALUE:  # The usual case, in one pass.
        return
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


def _fair_shares(sizes: np.ndarray, total: float) -> np.ndarray:
    """Equal shares of `total`, where what the small cannot use goes to the large."""
    ordered = np.sort(sizes)
    levels = (total - (np.cumsum(ordered) - ordered)) / np.arange(len(sizes), 0, -1)
    return np.minimum(sizes, levels.max())


def numbered(values: Any, count: int, what: str) -> tuple[np.ndarray, np.ndarray]:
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
