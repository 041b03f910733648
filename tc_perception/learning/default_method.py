"""The default method: KNN on light-invariant features, under a metric selected for the task."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tc_perception.learning.absolute_colour import AbsoluteColour, separates_better
from tc_perception.learning.clustering.clusters import TaskClusters
from tc_perception.learning.clustering.mixing import (
    ClusterMix,
    metric_of_tasks,
    mix_cluster_metrics,
)
from tc_perception.learning.clustering.prior import Prior, select_prior
from tc_perception.learning.examples import Examples
from tc_perception.learning.features import FeatureExtractor, Features
from tc_perception.learning.knn import DiscriminantKNN, reference_size
from tc_perception.learning.saved_state import damaged, stored, stored_weights
from tc_perception.learning.scorer import Fit, Scores
from tc_perception.learning.sensor_weights import (
    CAMERA,
    SensorWeights,
    held_out_loss,
    select_weights,
)
from tc_perception.learning.splits import even_sample, near_duplicate_folds, without_own_fold

SELECTION_ROWS = 400
# Neighbours count toward the local error by this power of the kernel.
LOCAL_ERROR_POWER = 8


class DefaultScorer:
    """`guesses` is the class that each example was given when held out, and `codes` its own."""

    def __init__(
        self,
        knn: DiscriminantKNN,
        colour: AbsoluteColour | None,
        prior: Prior | None,
        guesses: np.ndarray,
        codes: np.ndarray,
    ) -> None:
        self._knn, self._colour, self._prior, self._guesses = knn, colour, prior, guesses
        classes = np.arange(codes.max() + 1)
        errors = (guesses[:, None] == classes) != (codes[:, None] == classes)
        self._errors = errors.repeat(knn.copies, 0).astype(float)

    def score(self, features: Features) -> Scores:
        kernel = self._knn.kernel(features.values)
        squares = self._knn.squared_distances(kernel)
        if self._colour:
            squares += self._colour.squared_distances(features.vectors).repeat(self._knn.copies, 1)
        weights = kernel.astype(float) ** LOCAL_ERROR_POWER + 1e-300
        local_error = weights.dot(self._errors) / weights.sum(1, keepdims=True)
        scores = self._knn.scores(squares)
        if self._prior:
            scores = self._prior.blend(scores, features.values)
        return Scores(scores, squares.argmin(1) // self._knn.copies, local_error)

    def state(self) -> dict[str, np.ndarray]:
        return {
            "weights": self._knn.weights,
            "reference_size": np.array(self._knn.size),
            "coefficients": self._knn.coefficients,
            "embedding": self._knn.embedding,
            "absolute_colour": np.array(self._colour is not None),
            "guesses": self._guesses,
            **(self._prior.state() if self._prior else {}),
        }

    @classmethod
    def from_state(
        cls, state: Mapping[str, np.ndarray], examples: Examples, extractor: FeatureExtractor
    ) -> DefaultScorer:
        count, features = len(examples.X), extractor.transform_augmented(examples.X).values
        coefficients = stored(state, "coefficients", "f", None, len(examples.classes))
        if len(coefficients) not in (count, count * features.shape[1]):
            raise damaged("coefficients")
        features = features[:, : len(coefficients) // count]
        weights = stored_weights(state, features.shape[2])
        size = max(int(stored(state, "reference_size", "i")), 1)
        knn = DiscriminantKNN(features, examples.codes, weights, extractor.sonar_width, size)
        knn.set_coefficients(coefficients, stored(state, "embedding", "f", *coefficients.shape))
        images = examples.X[:, : extractor.layout.image_width]
        colour = AbsoluteColour(images) if stored(state, "absolute_colour", "b") else None
        width = features.shape[2] - extractor.sonar_width
        prior = Prior.from_state(state, width, len(examples.classes))
        return cls(knn, colour, prior, stored(state, "guesses", "i", count), examples.codes)


def fit_default(
    examples: Examples,
    folds: list[np.ndarray],
    extractor: FeatureExtractor,
    clusters: TaskClusters | None,
    T: int | None,
) -> Fit:
    """Select the metric, learn the discriminant, and score the folds."""
    layout, codes = extractor.layout, examples.codes
    images, features = (
        examples.X[:, : layout.image_width],
        extractor.transform_augmented(examples.X).values,
    )
    image_width = features.shape[2] - extractor.sonar_width
    prior, mix, drew_on = None, ClusterMix(), tuple[str, ...]()
    if clusters:
        prior, tasks = select_prior(clusters, T, examples, features[:, 0, :image_width])
        if prior:
            mix = metric_of_tasks(clusters, tasks)
        else:
            mix = mix_cluster_metrics(clusters, T, examples, extractor)
        drew_on = clusters.names_of_others(mix.tasks, examples)

    def fitted(
        sensors: SensorWeights, augment: bool, mix: ClusterMix, rows: np.ndarray, folds: list
    ) -> tuple[DiscriminantKNN, np.ndarray]:
        used = features[rows] if augment else features[rows, :1]
        size = reference_size(used[:, 0, :image_width], codes[rows])
        weights = sensors.weights(used.shape[2], layout.beams, size)
        weights = mix.apply(weights, used[:, 0])
        knn = DiscriminantKNN(used, codes[rows], weights, extractor.sonar_width, size)
        return knn, knn.fit(used, sensors.ridge, folds)

    trial, everything = even_sample(SELECTION_ROWS, codes, examples.groups), np.arange(len(codes))
    trial_folds = near_duplicate_folds(codes[trial], images[trial])

    def loss(sensors: SensorWeights, augment: bool) -> float:
        knn, squares = fitted(sensors, augment, mix, trial, trial_folds)
        return held_out_loss(knn.scores(squares), codes[trial][np.concatenate(trial_folds)])

    sensors, augment = select_weights(loss, layout.beams)
    knn, squares = fitted(sensors, augment, mix, everything, folds)
    if mix.leaks:  # Calibrate without the clusters that have seen the held-out labels.
        squares = fitted(sensors, augment, ClusterMix(), everything, folds)[1]

    colour, by_camera = None, sensors == CAMERA
    image_features = features[trial, 0, :image_width]
    if (
        by_camera
        and extractor.is_rgb
        and separates_better(images[trial], image_features, codes[trial])
    ):
        colour = AbsoluteColour(images)
        squares += without_own_fold(colour.squared_distances(images), folds, 3).repeat(
            knn.copies, 1
        )

    held_out, guesses, shares = knn.scores(squares), np.zeros_like(codes), mix.shares
    if prior and not by_camera:  # It knows only the picture.
        prior = None
    if prior:
        held_out = prior.blend(held_out, features[np.concatenate(folds), 0])
        shares = {"tasks " + ", ".join(drew_on): prior.share}
    guesses[np.concatenate(folds)[: len(codes)]] = held_out[: len(codes)].argmax(1)
    scorer = DefaultScorer(knn, colour, prior, guesses, codes)
    return Fit(
        scorer,
        held_out,
        {sensors.name: 1 - sum(shares.values(), 0.0), **shares},
        by_camera,
        drew_on,
    )
