"""Nearest neighbours under a metric that is selected from clusters of related tasks."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.layout import DEFAULT_ENCODER, Layout
from tc_perception.learning.abstaining import AbstainingClassifier
from tc_perception.learning.clustering.clusters import PAPER, VIEWS, TaskClusters
from tc_perception.learning.default_method import DefaultScorer, fit_default
from tc_perception.learning.examples import Examples
from tc_perception.learning.paper_method import PaperScorer, fit_paper
from tc_perception.learning.saved_state import stored
from tc_perception.learning.scorer import Fit, Scorer

PLAIN = "plain"
METHODS = (VIEWS, PAPER, PLAIN)


class TCClassifier(AbstainingClassifier):
    """Learns labels from a few vectors, and says "unknown" when in doubt.

    `method` is one of:

    - "views": light-invariant features, under a learned metric. Related clusters weight the
      features, and give a prior where their tasks have the same labels.
    - "paper": the raw columns under the metric of the cluster that maximises r(t).
    - "plain": the raw columns, equally weighted. The paper's method is this without clusters.

    `T` limits the choice to the partition into T clusters, where the default is the whole
    hierarchy. `k` neighbours vote in the last two methods.
    """

    def __init__(
        self,
        encoder: str | Layout = DEFAULT_ENCODER,
        clusters: TaskClusters | None = None,
        method: str = VIEWS,
        T: int | None = None,
        k: int = 1,
    ) -> None:
        self.encoder, self.clusters, self.method, self.T, self.k = encoder, clusters, method, T, k

    def column_weights(self) -> np.ndarray:
        self._check_fitted()
        if isinstance(self._scorer, PaperScorer):
            return self._scorer.weights.copy()
        return super().column_weights()

    def state(self) -> dict[str, np.ndarray]:
        return {**super().state(), "method": np.array(self.method), "k": np.array(self.k)}

    def _fit_scorer(self, examples: Examples, folds: list[np.ndarray]) -> Fit:
        self._check_parameters()
        clusters = self._matching_clusters()
        if self.method == VIEWS:
            return fit_default(examples, folds, self._extractor, clusters, self.T)
        return fit_paper(examples, folds, self.layout_, clusters, self.T, self.k)

    def _load_scorer(self, examples: Examples, state: Mapping[str, np.ndarray]) -> Scorer:
        self.method, self.k = stored(state, "method", "U").item(), int(stored(state, "k", "i"))
        self._check_parameters()
        if self.method == VIEWS:
            return DefaultScorer.from_state(state, examples, self._extractor)
        return PaperScorer.from_state(state, examples, self.layout_, self.k)

    def _check_parameters(self) -> None:
        if self.method not in METHODS:
            raise LearningError(f"There is no method {self.method!r}. Choose {', '.join(METHODS)}.")
        if not isinstance(self.k, int | np.integer) or self.k < 1:
            raise LearningError(f"k must be a whole number, 1 or more, not {self.k!r}.")

    def _matching_clusters(self) -> TaskClusters | None:
        clusters, layout = self.clusters, self.layout_
        if self.method == PLAIN or clusters is None or not clusters.names:
            return None
        if clusters.method != self.method:
            raise LearningError(
                f"The tasks were clustered by the method {clusters.method!r}, not {self.method!r}. "
                "Give cluster_tasks the same method."
            )
        X = self._examples.X[:1]
        width = (X if self.method == PAPER else self._extractor.transform(X).values).shape[1]
        if (clusters.layout.width, clusters.cluster_metrics.shape[1]) != (layout.width, width):
            raise LearningError(
                f"The tasks were clustered on {clusters.layout.width} values of the encoder "
                f"{clusters.layout.encoder}, but X has {layout.width} of {layout.encoder}. "
                "Give cluster_tasks the same encoder and sensors."
            )
        return clusters
