"""ELLA as a classifier of any number of labels, which abstains as TCClassifier does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from tc_perception.layout import DEFAULT_ENCODER, Layout
from tc_perception.learning.abstaining import AbstainingClassifier
from tc_perception.learning.examples import Examples, as_tasks, as_vectors, check_values
from tc_perception.learning.features import Features
from tc_perception.learning.lifelong.ella import ELLA
from tc_perception.learning.lifelong.kernel_features import (
    MAX_TASK_ROWS,
    KernelFeatures,
    Landmarks,
    landmark_vectors,
    one_vs_rest,
)
from tc_perception.learning.saved_state import stored, stored_weights
from tc_perception.learning.scorer import Fit, Scores
from tc_perception.learning.sensor_weights import SensorWeights, held_out_loss, select_weights
from tc_perception.learning.splits import near_duplicate_folds

BASIS_COLUMNS = 3
MAX_REFITS = 6
MIRRORED = 400  # The most examples that are given a mirror image.
SELECTION_ROWS = 120


class LinearScorer(NamedTuple):
    """ELLA's final weights, folded into one coefficient for each landmark and class."""

    landmarks: Landmarks
    coefficients: np.ndarray
    biases: np.ndarray

    def score(self, features: Features) -> Scores:
        return Scores(self.landmarks.kernel(features.values) @ self.coefficients + self.biases)

    def state(self) -> dict[str, np.ndarray]:
        return {
            "landmarks": self.landmarks.vectors,
            "weights": self.landmarks.weights,
            "coefficients": self.coefficients,
            "biases": self.biases,
        }


class ELLAClassifier(AbstainingClassifier):
    """Learns each label against the rest as one ELLA task, after the `support` tasks.

    A support task is (X, y) or (X, y, groups). ELLA is given kernel features of the vectors.
    """

    def __init__(
        self,
        encoder: str | Layout = DEFAULT_ENCODER,
        support: Mapping[str, tuple[Any, ...]] | None = None,
    ) -> None:
        self.encoder, self.support = encoder, support

    def _fit_scorer(self, examples: Examples, folds: list[np.ndarray]) -> Fit:
        support, trial = self._disjoint_support(examples), examples.sample(SELECTION_ROWS)
        trial_folds = near_duplicate_folds(trial.codes, trial.X[:, : self.layout_.image_width])

        def loss(sensors: SensorWeights, mirror: bool) -> float:
            features = self._features(trial, sensors, mirror)[1]
            scores = _held_out(ELLA(), features, trial.codes, trial_folds)
            return held_out_loss(scores, trial.codes[np.concatenate(trial_folds)])

        sensors, mirror = select_weights(loss, self.layout_.beams)
        mirror &= len(examples.X) <= MIRRORED
        kernel, features = self._features(examples, sensors, mirror, support)
        tasks = [(kernel.transform(t.X), y) for t in support for _, y in one_vs_rest(t.codes)]
        ella = ELLA(min(BASIS_COLUMNS, len(tasks)) or BASIS_COLUMNS)
        for number, task in enumerate(tasks):
            ella.fit_task(f"support {number}", *task)

        planes = _planes(ella, features, examples.codes, len(examples.classes))
        coefficients = (kernel.projection @ planes[:-1]).astype(np.float32)
        scorer = LinearScorer(kernel.landmarks, coefficients, planes[-1])
        return Fit(scorer, _held_out(ella, features, examples.codes, folds), {sensors.name: 1.0})

    def _load_scorer(self, examples: Examples, state: Mapping[str, np.ndarray]) -> LinearScorer:
        vectors = as_vectors(stored(state, "landmarks", "f", None, self.layout_.width, nan=True))
        check_values(vectors, self.layout_)
        weights = stored_weights(state, self._extractor.transform(examples.X[:1]).values.shape[1])
        return LinearScorer(
            Landmarks(self._extractor, vectors, weights),
            stored(state, "coefficients", "f", len(vectors), len(examples.classes)),
            stored(state, "biases", "f", len(examples.classes)),
        )

    def _disjoint_support(self, examples: Examples) -> list[Examples]:
        """The support tasks, less each class that has a snapshot in common with the examples.

        Such a class would leak the held-out labels into the basis.
        """
        tasks, fingerprints = [], examples.fingerprints()
        for task in as_tasks(self.support or {}, self.layout_).values():
            kept = ~np.isin(task.codes, task.codes[np.isin(task.fingerprints(), fingerprints)])
            if len(np.unique(task.codes[kept])) > 1:
                task = Examples.of(task.X[kept], task.codes[kept], task.groups[kept])
                tasks.append(task.sample(MAX_TASK_ROWS))
        return tasks

    def _features(
        self,
        examples: Examples,
        sensors: SensorWeights,
        mirror: bool,
        support: Sequence[Examples] = (),
    ) -> tuple[KernelFeatures, np.ndarray]:
        """The kernel, and examples x copies x features, where copy 0 is the example itself."""
        copies = [examples.X, *self._extractor.augment(examples.X)[: int(mirror)]]
        landmarks = landmark_vectors(copies, [task.X for task in support])
        kernel = KernelFeatures(self._extractor, landmarks, sensors, len(examples.X) // 2)
        return kernel, np.stack([kernel.transform(X) for X in copies], axis=1)


def _planes(ella: ELLA, features: np.ndarray, codes: np.ndarray, classes: int) -> np.ndarray:
    """A column for each class: its weights, then its bias. `ella` is left as it was.

    Each plane scores its class's mean 1/2 and the rest's -1/2, so that a rare class counts as much
    as a common one. A class with no examples scores -1.
    """
    X, codes = features.reshape(-1, features.shape[2]), np.repeat(codes, features.shape[1])
    ella, tasks = deepcopy(ella), dict(one_vs_rest(codes))
    for code, y in tasks.items():
        ella.fit_task(code, X, y)
    planes = np.zeros((X.shape[1] + 1, classes))
    planes[-1] = -1.0 * (np.bincount(codes, minlength=classes) == 0)
    for code, y in tasks.items():
        weights = ella.weights(code)[0]
        own, rest = X[y].mean(0) @ weights, X[~y].mean(0) @ weights
        planes[:, code] = np.append(weights, -(own + rest) / 2) / max(abs(own - rest), 1e-6)
        if len(tasks) == 1:
            planes[:, codes.min()] = -planes[:, code]
    return planes


def _held_out(
    ella: ELLA, features: np.ndarray, codes: np.ndarray, folds: list[np.ndarray]
) -> np.ndarray:
    """Each fold's scores from planes that never saw it. Several folds may share one refit."""
    scores: dict[int, np.ndarray] = {}
    for batch in _batches(folds, len(codes)):
        rest = np.delete(np.arange(len(codes)), np.concatenate([folds[f] for f in batch]))
        planes = _planes(ella, features[rest], codes[rest], codes.max() + 1)
        scores |= {f: features[folds[f], 0] @ planes[:-1] + planes[-1] for f in batch}
    return np.vstack([scores[f] for f in range(len(folds))])


def _batches(folds: list[np.ndarray], count: int) -> list[np.ndarray]:
    """The folds' numbers, dealt into `MAX_REFITS` batches for each pass through the rows."""
    passes = (np.cumsum([len(fold) for fold in folds]) - 1) // count
    batch = passes * MAX_REFITS + np.arange(len(folds)) % MAX_REFITS
    return [np.flatnonzero(batch == number) for number in np.unique(batch)]
