"""The default method: KNN on light-invariant features, under a metric selected for the task."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tc_perception.learning.absolute_colour import AbsoluteColour, separates_better
from tc_perception.learning.clustering.clusters import TaskClusters
from tc_perception.learning.clustering.mixing import ClusterMix, mix_cluster_metrics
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
        guesses: np.ndarray,
        codes: np.ndarray,
    ) -> None:
        self._knn, self._colour, self._guesses = knn, colour, guesses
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
        return Scores(self._knn.scores(squares), squares.argmin(1) // self._knn.copies, local_error)

    def state(self) -> dict[str, np.ndarray]:
        return {
            "weights": self._knn.weights,
            "reference_size": np.array(self._knn.size),
            "coefficients": self._knn.coefficients,
            "embedding": self._knn.embedding,
            "absolute_colour": np.array(self._colour is not None),
            "guesses": self._guesses,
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
        return cls(knn, colour, stored(state, "guesses", "i", count), examples.codes)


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
    mix = mix_cluster_metrics(clusters, T, examples, extractor) if clusters else ClusterMix()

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

    held_out, guesses = knn.scores(squares), np.zeros_like(codes)
    guesses[np.concatenate(folds)[: len(codes)]] = held_out[: len(codes)].argmax(1)
    summary = {sensors.name: 1 - sum(mix.shares.values(), 0.0), **mix.shares}
    return Fit(DefaultScorer(knn, colour, guesses, codes), held_out, summary, by_camera)
