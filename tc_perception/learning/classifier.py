"""Nearest neighbours under a metric that is selected from clusters of related tasks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.layout import DEFAULT_ENCODER, Layout
from tc_perception.learning import candidates
from tc_perception.learning.clustering.clusters import PAPER, VIEWS, TaskClusters
from tc_perception.learning.doubt import DoubtingClassifier
from tc_perception.learning.examples import Examples, stored
from tc_perception.learning.folds import near_copy_folds
from tc_perception.learning.local import SAME_COLOURS, LocalEvidence, Record
from tc_perception.learning.neighbours import PlainNeighbours, WhitenedNeighbours
from tc_perception.learning.verdict import Evidence
from tc_perception.learning.views import Seen

PLAIN = "plain"
METHODS = (VIEWS, PAPER, PLAIN)
VARIANT_ROWS = 400
MIRROR_ROWS = 1000
TRIAL_ROWS = 400
LEAST_MARGIN = 0.36
# The same for `closed` when its colours are checked. Leads shrink as the kernel narrows.
SUPPORTED_COUNTS, SUPPORTED_MARGINS = (60, 360), (0.29, 0.24)


class TCClassifier(DoubtingClassifier):
    """Learns labels from a few vectors, and says "unknown" when in doubt.

    `method` is one of:

    - "views": light-invariant views, reweighted by related clusters, with whitened classes.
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
        super().__init__(encoder)
        if method not in METHODS:
            raise LearningError(f"There is no method {method!r}. Choose {', '.join(METHODS)}.")
        if not isinstance(k, int | np.integer) or k < 1:
            raise LearningError(f"k must be a whole number of neighbours, 1 or more, not {k!r}.")
        self.clusters, self.method, self.T, self.k = clusters, method, T, k
        self._neighbours: PlainNeighbours | WhitenedNeighbours
        self.metric_summary_: dict[str, float]

    def column_weights(self) -> np.ndarray:
        self._check_fitted()
        return super().column_weights() if self.method == VIEWS else self._weights.copy()

    def _learn(self, examples: Examples, folds: Sequence[np.ndarray]) -> np.ndarray:
        clusters = self._usable_clusters()
        if self.method == VIEWS:
            return self._learn_views(examples, folds, clusters)
        self._weights = np.ones(self.layout_.width, np.float32)
        self.metric_summary_ = {"equal weights": 1.0}
        if clusters:
            cluster = clusters.most_related(examples, self.T)
            self._weights = clusters.cluster_metrics[cluster]
            self.metric_summary_ = {clusters.title(cluster): 1.0}
        self._neighbours = self._plain(examples)
        return self._neighbours.held_out(folds)

    def _least_margins(self) -> np.ndarray:
        """A taught view leads by up to 1. A strange one, such as a person in the doorway, can
        reach a third of that, and held-out examples give no warning of it. Less will do for
        `closed` where its colours are checked as well."""
        margins = super()._least_margins()
        if self.method == VIEWS:
            margins += LEAST_MARGIN
            if check := (self._local.record.full_colour / SAME_COLOURS) ** 2:
                supported = np.interp(len(self._rows), SUPPORTED_COUNTS, SUPPORTED_MARGINS)
                margins[self._local.closed] = min(supported / check, LEAST_MARGIN)
        return margins

    def _learn_views(
        self, examples: Examples, folds: Sequence[np.ndarray], clusters: TaskClusters | None
    ) -> np.ndarray:
        features = self._with_variants(examples)
        loan = candidates.borrow(clusters, self.T, examples, self._views.balanced(examples.X))
        senses, variants = self._choose_built_in(examples, features, loan)
        features = features[:, :variants]
        built_in = senses.weights(features.shape[2], self.layout_.beams, len(features))
        self._weights = loan.reweigh(built_in, features[:, 0])
        self.metric_summary_ = {senses.name: 1 - sum(loan.shares.values(), 0.0), **loan.shares}

        def whitened(weights: np.ndarray) -> WhitenedNeighbours:
            sonar = self._views.sonar_width
            return WhitenedNeighbours(features, examples.codes, weights, sonar, senses.ridge)

        self._neighbours = whitened(self._weights)
        # A metric that has seen the answers would flatter the held-out scores.
        scores = (whitened(built_in) if loan.has_seen else self._neighbours).held_out(folds)
        self._local = LocalEvidence(self._views, examples, variants)
        nearness = self._neighbours.held_out_nearness(folds)
        self._local.calibrate(folds, scores, nearness, by_sight=senses.camera == 1)
        self._neighbours.forget_kernel()
        return scores

    def _choose_built_in(
        self, examples: Examples, features: np.ndarray, loan: candidates.Loan
    ) -> tuple[candidates.Senses, int]:
        """The balance of camera and sonar, and how many variants of each example to keep.

        Variants are dropped where they clearly hurt, as when the classes are left and right.
        """
        rows, beams = examples.sample(TRIAL_ROWS), self.layout_.beams
        codes, features = examples.codes[rows], features[rows]
        likeness = self._familiarity.likeness(self._familiarity.appearance[rows])[:, rows]
        folds = near_copy_folds(codes, likeness)

        def loss(senses: candidates.Senses, variants: int = 1) -> float:
            weights = senses.weights(features.shape[2], beams, len(rows))
            weights, sonar = loan.reweigh(weights, features[:, 0]), self._views.sonar_width
            trial = WhitenedNeighbours(features[:, :variants], codes, weights, sonar, senses.ridge)
            return candidates.held_out_loss(trial.held_out(folds), codes[np.concatenate(folds)])

        senses = candidates.choose_senses(loss, len(rows)) if beams else candidates.CAMERA
        counts = sorted({features.shape[1], 1}, reverse=True)
        return senses, candidates.first_unless_beaten(counts, lambda count: loss(senses, count))

    def _usable_clusters(self) -> TaskClusters | None:
        clusters, layout = self.clusters, self.layout_
        if self.method == PLAIN or clusters is None or not clusters.names:
            return None
        if clusters.method != self.method:
            raise LearningError(
                f"The tasks were clustered by the method {clusters.method!r}, not {self.method!r}. "
                "Give cluster_tasks the same method."
            )
        X = self._examples.X[:1]
        width = (X if self.method == PAPER else self._views.see(X).features).shape[1]
        if (clusters.layout.width, clusters.cluster_metrics.shape[1]) != (layout.width, width):
            raise LearningError(
                f"The tasks were clustered on {clusters.layout.width} values of the encoder "
                f"{clusters.layout.encoder}, but X has {layout.width} of {layout.encoder}. "
                "Give cluster_tasks the same encoder and sensors."
            )
        return clusters

    def _with_variants(self, examples: Examples) -> np.ndarray:
        """Examples x variants x features. The more real examples, the fewer are made up."""
        count = len(examples.X)
        variants = [examples.X, *self._views.variants(examples.X)]
        if count * len(variants) > VARIANT_ROWS:
            variants = variants[: 2 if 2 * count <= MIRROR_ROWS else 1]
        return np.stack([self._views.see(X).features for X in variants], axis=1)

    def _plain(self, examples: Examples) -> PlainNeighbours:
        beams = self.layout_.beams
        return PlainNeighbours(examples.X, examples.codes, self._weights, beams, self.k)

    def _scores(self, X: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._neighbours.scores(features if self.method == VIEWS else X)

    def _evidence(self, X: np.ndarray, seen: Seen) -> Evidence:
        if not isinstance(self._neighbours, WhitenedNeighbours):
            return super()._evidence(X, seen)
        local, nearness = self._local, self._neighbours.nearness(seen.features)
        scores, nearest = self._neighbours.scores_from(nearness)
        support = local.support(X, seen.appearance, nearness, scores.argmax(1).tolist())
        return Evidence(scores, nearest, support, local.mistakes(nearness))

    def _learned_state(self) -> dict[str, np.ndarray]:
        state = {
            "method": np.array(self.method),
            "k": np.array(self.k),
            "weights": self._weights,
            "metric_names": np.array(list(self.metric_summary_), str),
            "metric_shares": np.array(list(self.metric_summary_.values())),
        }
        if isinstance(self._neighbours, WhitenedNeighbours):
            shape = len(self._rows), -1, len(self.classes_)
            state["coefficients"] = self._neighbours.coefficients.reshape(shape)
            state |= self._local.record.state()
        return state

    def _restore(self, examples: Examples, state: Mapping[str, np.ndarray]) -> None:
        self.method, self.k = stored(state, "method", "U").item(), int(stored(state, "k", "i"))
        names = stored(state, "metric_names", "U", None).tolist()
        shares = stored(state, "metric_shares", "f", len(names)).tolist()
        self.metric_summary_ = dict(zip(names, shares, strict=True))
        features = self._with_variants(examples) if self.method == VIEWS else examples.X
        self._weights = stored(state, "weights", "f", features.shape[-1])
        if self.method not in METHODS or self.k < 1 or (self._weights < 0).any():
            raise LearningError("The saved metric is damaged. Train the model again.")
        if self.method != VIEWS:
            self._neighbours = self._plain(examples)
            return
        count, classes = len(examples.X), len(examples.classes)
        variants = stored(state, "coefficients", "f", count, None, classes).shape[1]
        features = features[:, : max(variants, 1)]
        coefficients = stored(state, "coefficients", "f", count, features.shape[1], classes)
        self._neighbours = WhitenedNeighbours(
            features,
            examples.codes,
            self._weights,
            self._views.sonar_width,
            coefficients=coefficients.reshape(-1, classes),
        )
        self._local = LocalEvidence(self._views, examples, features.shape[1])
        self._local.adopt(Record.from_state(state, examples))
