"""ELLA as a classifier of any number of labels, with the same doubt as the other learner."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.layout import DEFAULT_ENCODER, Layout
from tc_perception.learning import candidates
from tc_perception.learning.doubt import DoubtingClassifier
from tc_perception.learning.ella import ELLA
from tc_perception.learning.ella_features import (
    KernelFeatures,
    Landmarks,
    against_the_rest,
    spread_rows,
)
from tc_perception.learning.examples import Examples, as_vectors, check_values, stored


class ELLAClassifier(DoubtingClassifier):
    """Learns each label against the rest as one ELLA task, after the `support` tasks."""

    def __init__(
        self,
        encoder: str | Layout = DEFAULT_ENCODER,
        support: Mapping[str, tuple[Any, ...]] | None = None,
    ) -> None:
        super().__init__(encoder)
        self.support = support
        self.metric_summary_: dict[str, float]

    def _learn(self, examples: Examples, folds: Sequence[np.ndarray]) -> np.ndarray:
        support = self._separate_support(examples)
        senses = candidates.BOTH if self.layout_.beams else candidates.CAMERA
        width = self._views.see(examples.X[:1]).features.shape[1]
        weights = senses.weights(width, self.layout_.beams, len(examples.X))
        landmarks = spread_rows([examples.X, *(task.X for task in support)])
        kernel = KernelFeatures(self._views, landmarks, weights)
        ella = ELLA()
        for number, task in enumerate(support):
            features = kernel.of(task.X)
            for code, y in against_the_rest(task.codes):
                ella.fit_task(f"support {number}: {code}", features, y)
        features = kernel.of(examples.X)
        planes = _planes(ella, features, examples.codes, len(examples.classes))
        self._landmarks: Landmarks = kernel
        self._coefficients, self._biases = kernel.projection @ planes[:-1], planes[-1]
        scores = []
        for fold in folds:
            rest = np.delete(np.arange(len(features)), fold)
            planes = _planes(ella, features[rest], examples.codes[rest], len(examples.classes))
            scores.append(features[fold] @ planes[:-1] + planes[-1])
        return np.vstack(scores)

    def _separate_support(self, examples: Examples) -> list[Examples]:
        tasks, taught = [], examples.fingerprints()
        for task in (Examples.of(*task) for task in (self.support or {}).values()):
            shared = task.codes[np.isin(task.fingerprints(), taught)]
            task = task.take(np.flatnonzero(~np.isin(task.codes, shared)))
            if len(np.unique(task.codes)) > 1:
                tasks.append(task)
        return tasks

    def _scores(self, X: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, None]:
        return self._landmarks.nearness(features) @ self._coefficients + self._biases, None

    def _learned_state(self) -> dict[str, np.ndarray]:
        return {
            "landmarks": self._landmarks.vectors,
            "weights": self._landmarks.weights,
            "coefficients": self._coefficients,
            "biases": self._biases,
        }

    def _restore(self, examples: Examples, state: Mapping[str, np.ndarray]) -> None:
        vectors = as_vectors(stored(state, "landmarks", "f", None, self.layout_.width, gaps=True))
        check_values(vectors, self.layout_)
        weights = stored(state, "weights", "f", self._views.see(examples.X[:1]).features.shape[1])
        if not len(vectors) or (weights < 0).any():
            raise LearningError("The saved landmarks are damaged. Train the model again.")
        self._landmarks = Landmarks(self._views, vectors, weights)
        self._coefficients = stored(state, "coefficients", "f", len(vectors), len(self.classes_))
        self._biases = stored(state, "biases", "f", len(self.classes_))


def _planes(ella: ELLA, features: np.ndarray, codes: np.ndarray, classes: int) -> np.ndarray:
    ella, planes = deepcopy(ella), np.zeros((features.shape[1] + 1, classes))
    tasks = dict(against_the_rest(codes))
    for code, y in tasks.items():
        ella.fit_task(code, features, y)
    for code, y in tasks.items():
        weights = ella.weights(code)[0]
        middle = (features[y].mean(0) + features[~y].mean(0)) / 2
        planes[:, code] = np.append(weights, -middle @ weights)
    return planes
