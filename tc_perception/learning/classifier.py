"""Nearest neighbours under a learned metric."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tc_perception.layout import UNKNOWN, Layout
from tc_perception.learning.clusters import TaskClusters
from tc_perception.learning.doubt import Assessment
from tc_perception.learning.examples import Examples, as_vectors, check_values, stored
from tc_perception.learning.metric import squared_distances


class TCClassifier:
    """`method` is "views", "paper" or "plain" (equal weights); `T` fixes the cluster count."""

    def __init__(
        self,
        encoder: str | Layout = "grid",
        clusters: TaskClusters | None = None,
        method: str = "views",
        T: int | None = None,
    ) -> None:
        self.encoder, self.clusters, self.method, self.T = encoder, clusters, method, T

    def fit(self, X: Any, y: Any, groups: Any = None) -> TCClassifier:
        self._examples = Examples.of(X, y, groups)
        self.layout_ = Layout.resolve(self.encoder, self._examples.X.shape[1])
        check_values(self._examples.X, self.layout_)
        self.classes_ = self._examples.classes
        self.notes_: list[str] = []
        self.can_decide_ = True
        self.metric_summary_ = {"equal weights": 1.0}
        return self

    def column_weights(self) -> np.ndarray:
        return np.ones(self.layout_.width, np.float32)

    def _squares(self, X: Any) -> np.ndarray:
        return squared_distances(as_vectors(X), self._examples.X, self.column_weights())

    def predict_proba(self, X: Any) -> np.ndarray:
        squares, codes = self._squares(X), self._examples.codes
        near = np.stack([squares[:, codes == c].min(1) for c in range(len(self.classes_))], 1)
        votes = (near.astype(float) + 1e-4) ** -3
        return votes / votes.sum(1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(1)]

    def assess(self, X: Any) -> Assessment:
        shares = self.predict_proba(X)
        guesses, confidence = self.classes_[shares.argmax(1)], shares.max(1)
        sure = confidence > 0.8
        labels = np.where(sure, guesses.astype(object), UNKNOWN)
        reasons = np.where(sure, "", "too close to call")
        return Assessment(labels, guesses, confidence, self._squares(X).argmin(1), reasons)

    def decide(self, X: Any) -> np.ndarray:
        return self.assess(X).labels

    def state(self) -> dict[str, np.ndarray]:
        return {"X": self._examples.X, "y": self.classes_[self._examples.codes]}

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray], layout: Layout) -> TCClassifier:
        X = stored(state, "X", "f", None, layout.width, gaps=True)
        return cls(layout).fit(X, stored(state, "y", "Uiubf", len(X)))
