"""Kernel features of sensor vectors, in which ELLA's linear models can separate the classes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from tc_perception.learning.distances import Distances
from tc_perception.learning.features import FeatureExtractor
from tc_perception.learning.sensor_weights import SensorWeights
from tc_perception.learning.splits import even_sample

MAX_TASK_ROWS = 200
MAX_LANDMARKS = 600
MAX_COMPONENTS = 192
MIN_EIGENVALUE = 1e-4


class Landmarks:
    """The kernel exp(-dist²) between a vector's features and those of some fixed `vectors`."""

    def __init__(
        self, extractor: FeatureExtractor, vectors: np.ndarray, weights: np.ndarray
    ) -> None:
        self.vectors, self.weights = vectors, weights
        features = extractor.transform(vectors).values
        self._distances = Distances(features, weights, extractor.sonar_width)

    def kernel(self, features: np.ndarray) -> np.ndarray:
        return np.exp(-self._distances.squared(features))


class KernelFeatures:
    """The landmarks' leading kernel principal components (Nyström), found without any label.

    ELLA penalises each feature in units of its own variance, which would make the weakest
    component count as much as the first. A fixed rotation gives all about the same variance.
    """

    def __init__(
        self, extractor: FeatureExtractor, vectors: np.ndarray, sensors: SensorWeights, size: int
    ) -> None:
        """`size` is the number of examples in a class, which sets the kernel's width."""
        self._extractor, features = extractor, extractor.transform(vectors).values
        weights = sensors.weights(features.shape[1], extractor.layout.beams, size)
        self.landmarks = Landmarks(extractor, vectors, weights)
        kernel = self.landmarks.kernel(features).astype(np.float64)
        values, axes = (part[..., -MAX_COMPONENTS:] for part in np.linalg.eigh(kernel))
        kept = values > MIN_EIGENVALUE
        rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(kept.sum(), kept.sum())))[0]
        self.projection = axes[:, kept] / np.sqrt(values[kept]) @ rotation

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.landmarks.kernel(self._extractor.transform(X).values) @ self.projection


def landmark_vectors(*sources: Sequence[np.ndarray]) -> np.ndarray:
    """Up to MAX_LANDMARKS rows, shared evenly by the sources, each a list of tables."""
    tables = [(number, X) for number, source in enumerate(sources) for X in source]
    keys = np.concatenate([np.full(len(X), number) for number, X in tables])
    return np.vstack([X for _, X in tables])[even_sample(MAX_LANDMARKS, keys)]


def one_vs_rest(codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each class that needs a binary task, and that task's y. Two classes need only one."""
    present = np.unique(codes)
    for code in present if len(present) > 2 else present[1:]:
        yield int(code), codes == code
