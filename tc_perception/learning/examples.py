"""Labelled vectors, validated once so that the learners can trust them."""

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
from tc_perception.learning.splits import even_sample, in_order_of_appearance

LARGEST_VALUE = 1e12
MAX_CLASSES = 500


@dataclass(frozen=True)
class Examples:
    """Vectors `X`, with `codes` that index `classes`, and `groups` numbered from zero.

    Classes and groups are numbered in order of appearance, so their names affect no result.
    """

    X: np.ndarray
    codes: np.ndarray
    classes: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any = None) -> Examples:
        vectors = as_vectors(X)
        classes, codes = in_order_of_appearance(as_names(y, len(vectors), "labels"))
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
        groups = np.zeros_like(codes) if groups is None else as_names(groups, len(codes), "groups")
        return cls(vectors, codes, classes, in_order_of_appearance(groups)[1])

    def take(self, rows: np.ndarray) -> Examples:
        return Examples(self.X[rows], self.codes[rows], self.classes, self.groups[rows])

    def sample(self, limit: int) -> Examples:
        """Up to `limit` examples, spread evenly over the classes and groups."""
        return self.take(even_sample(limit, self.codes, self.groups))

    def fingerprints(self) -> np.ndarray:
        """A checksum of each row, to recognise the same snapshot in another task."""
        return np.array([zlib.crc32(row.tobytes()) for row in self.X], np.uint32)

    def digest(self) -> str:
        """Changes whenever a vector, a label or a group does."""
        content = hashlib.sha256(repr(self.X.shape).encode())
        for part in (self.X, self.codes, self.groups):
            content.update(np.ascontiguousarray(part).data)
        return content.hexdigest()


def as_tasks(tasks: Any, layout: Layout | None = None) -> dict[str, Examples]:
    """A dictionary of name: (X, y) or (X, y, groups), validated against `layout` if given."""
    if not isinstance(tasks, Mapping):
        raise LearningError("Give the support tasks as a dictionary of name: (X, y).")
    validated = {}
    for name, task in tasks.items():
        try:
            if not isinstance(task, tuple | list) or len(task) not in (2, 3):
                raise LearningError("A task is (X, y) or (X, y, groups).")
            validated[name] = examples = Examples.of(*task)
            if layout:
                check_values(examples.X, Layout.resolve(layout, examples.X.shape[1]))
        except LearningError as error:
            raise LearningError(f"The support task {name!r} cannot be used. {error}") from error
    return validated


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


def as_names(values: Any, count: int, what: str) -> np.ndarray:
    """Labels or groups as a flat array, one for each of `count` rows."""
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
    return column
