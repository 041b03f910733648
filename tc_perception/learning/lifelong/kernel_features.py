"""Vectors as ELLA's features: few, finite, and with classes that a plane can part."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from tc_perception.learning.candidates import Senses
from tc_perception.learning.neighbours import Distances
from tc_perception.learning.views import Views

MAX_TASK_ROWS = 200
MAX_LANDMARKS = 600
MAX_COMPONENTS = 192
FAINTEST_COMPONENT = 1e-4


class Landmarks:
    """exp(-dist²) from the light-invariant views of a vector to those of some fixed `vectors`.

    A faulty beam drops out of the distance, so it reads as neither near nor far.
    """

    def __init__(self, views: Views, vectors: np.ndarray, weights: np.ndarray) -> None:
        self.vectors, self.weights = vectors, weights
        self._views = views
        self._distances = Distances(views.see(vectors).features, weights, views.sonar_width)

    def nearness(self, features: np.ndarray) -> np.ndarray:
        return np.exp(self._distances.negated(features))


class KernelFeatures(Landmarks):
    """The landmarks' leading kernel principal components (Nyström), found without any label.

    ELLA penalises each feature in units of its own variance, which would make the faintest
    component count as much as the first. A fixed rotation gives all about the same variance.
    """

    def __init__(self, views: Views, vectors: np.ndarray, senses: Senses, count: int) -> None:
        """`count` is the number of examples in a task, which sets the kernel's width."""
        seen = views.see(vectors).features
        super().__init__(views, vectors, senses.weights(seen.shape[1], views.layout.beams, count))
        kernel = self.nearness(seen).astype(np.float64)
        values, axes = (part[..., -MAX_COMPONENTS:] for part in np.linalg.eigh(kernel))
        kept = values > FAINTEST_COMPONENT
        rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(kept.sum(), kept.sum())))[0]
        self.projection = axes[:, kept] / np.sqrt(values[kept]) @ rotation

    def of(self, X: np.ndarray) -> np.ndarray:
        return self.nearness(self._views.see(X).features) @ self.projection


def spread_rows(*kinds: Sequence[np.ndarray]) -> np.ndarray:
    """Up to `MAX_LANDMARKS` rows: an equal allowance for each kind, evenly spaced through it."""
    tables = [np.vstack(parts) for parts in kinds if parts]
    limit = MAX_LANDMARKS // len(tables)
    return np.vstack(
        [X[np.linspace(0, len(X) - 1, min(len(X), limit)).astype(int)] for X in tables]
    )


def against_the_rest(codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each class that needs a two-class task, and that task's y. Two classes need only one."""
    present = np.unique(codes)
    for code in present if len(present) > 2 else present[1:]:
        yield int(code), codes == code
