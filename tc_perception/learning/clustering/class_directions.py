"""Where each support task's classes lie, and the linear discriminant that tells them apart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tc_perception.learning.examples import Examples
from tc_perception.learning.features import FeatureExtractor
from tc_perception.learning.saved_state import damaged, stored
from tc_perception.learning.splits import even_sample

MAX_ROWS = 600
RIDGE = 0.005  # As a share of the total variance.


class ClassDirections(NamedTuple):
    """One row for each class of each support task, over the picture's features.

    `means` is the class's mean, and `directions` is Σ⁻¹(mean - the task's centre). All tasks share
    the covariance Σ, so the discriminant of a cluster is the mean of its tasks' directions.
    """

    tasks: np.ndarray
    labels: np.ndarray
    means: np.ndarray
    directions: np.ndarray

    @classmethod
    def empty(cls) -> ClassDirections:
        return cls(np.zeros(0, int), np.zeros(0, str), np.zeros((0, 0)), np.zeros((0, 0)))

    @classmethod
    def learn(cls, tasks: Sequence[Examples], extractor: FeatureExtractor) -> ClassDirections:
        """Ridge regression in its dual form, on examples and their mirror images."""
        owners = np.concatenate([np.full(len(task.X), n) for n, task in enumerate(tasks)])
        labels = np.concatenate([task.classes.astype(str)[task.codes] for task in tasks])
        rows = even_sample(MAX_ROWS, owners, labels)
        X = np.vstack([task.X for task in tasks])[rows]
        copies = [X, *extractor.augment(X)[:1]]
        features = extractor.image_part(extractor.transform(np.vstack(copies)).values).astype(float)
        rows = np.tile(rows, len(copies))
        keys = list(zip(owners[rows].tolist(), labels[rows].tolist(), strict=True))
        index = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        members = np.array([index[key] for key in keys]) == np.arange(len(index))[:, None]
        class_tasks, class_labels = map(np.array, zip(*index, strict=True))

        averaging = members / members.sum(1, keepdims=True)
        means, siblings = averaging @ features, class_tasks[:, None] == class_tasks
        centres = siblings @ means / siblings.sum(1, keepdims=True)
        roots = np.sqrt(averaging.sum(0) / len(index))  # Every class has the same weight.
        scaled = (features - members.T @ centres) * roots[:, None]
        gram = scaled @ scaled.T
        gram += (RIDGE * np.trace(gram) + 1e-9) * np.eye(len(gram))
        directions = np.linalg.solve(gram, (averaging / roots).T).T @ scaled
        return cls(
            class_tasks, class_labels, means.astype(np.float32), directions.astype(np.float32)
        )

    def state(self) -> dict[str, np.ndarray]:
        return {f"class_{name}": array for name, array in self._asdict().items()}

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray], tasks: int, width: int) -> ClassDirections:
        """Clusters of format 1 have none."""
        if "class_tasks" not in state:
            return cls.empty()
        owners = stored(state, "class_tasks", "i", None)
        if not np.isin(owners, np.arange(tasks)).all():
            raise damaged("class_tasks")
        shape = len(owners), width if len(owners) else 0
        return cls(
            owners,
            stored(state, "class_labels", "U", len(owners)),
            stored(state, "class_means", "f", *shape),
            stored(state, "class_directions", "f", *shape),
        )
