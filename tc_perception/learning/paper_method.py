"""Thrun and O'Sullivan's exact method: KNN on the raw columns, under one cluster's weights."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tc_perception.layout import Layout
from tc_perception.learning.clustering.clusters import TaskClusters
from tc_perception.learning.distances import Distances
from tc_perception.learning.examples import Examples
from tc_perception.learning.features import Features
from tc_perception.learning.saved_state import stored_weights
from tc_perception.learning.scorer import Fit, Scores
from tc_perception.learning.splits import without_own_fold


class PaperScorer:
    """The `k` nearest examples vote (eq. 2), and the nearest breaks a tie.

    A class's score is its votes (if k > 1) plus its share of 1 / (distance to its nearest example).
    """

    def __init__(self, examples: Examples, weights: np.ndarray, beams: int, k: int) -> None:
        self.weights, self._codes, self._k = weights, examples.codes, min(k, len(examples.codes))
        self._starts = np.flatnonzero(np.diff(self._codes, prepend=-1))
        self.distances = Distances(examples.X, weights, beams)

    def score(self, features: Features) -> Scores:
        squares = self.distances.squared(features.vectors)
        return Scores(self.vote(squares), squares.argmin(1))

    def vote(self, squares: np.ndarray) -> np.ndarray:
        inverse = (np.minimum.reduceat(squares, self._starts, axis=1) + 1e-12) ** -0.5
        scores = inverse / inverse.sum(1, keepdims=True)
        if self._k > 1:
            voters = self._codes[np.argpartition(squares, self._k - 1)[:, : self._k]]
            scores += (voters[:, :, None] == np.arange(len(self._starts))).sum(1)
        return scores

    def state(self) -> dict[str, np.ndarray]:
        return {"weights": self.weights}

    @classmethod
    def from_state(
        cls, state: Mapping[str, np.ndarray], examples: Examples, layout: Layout, k: int
    ) -> PaperScorer:
        return cls(examples, stored_weights(state, layout.width), layout.beams, k)


def fit_paper(
    examples: Examples,
    folds: list[np.ndarray],
    layout: Layout,
    clusters: TaskClusters | None,
    T: int | None,
    k: int,
) -> Fit:
    """Take the weights of the cluster that maximises r(t), or equal weights if there is none."""
    weights, title = np.ones(layout.width, np.float32), "equal weights"
    drew_on: tuple[str, ...] = ()
    if clusters:
        cluster = clusters.most_related(examples, T)
        weights, title = clusters.cluster_metrics[cluster], clusters.title(cluster)
        drew_on = clusters.names_of_others(np.flatnonzero(clusters.members[cluster]), examples)
    scorer = PaperScorer(examples, weights, layout.beams, k)
    held_out = scorer.vote(without_own_fold(scorer.distances.squared(examples.X), folds, 1e30))
    return Fit(scorer, held_out, {title: 1.0}, drew_on=drew_on)
