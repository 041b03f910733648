"""Whether a query looks like anything that was taught, whatever its class scores say."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tc_perception.learning.features import FeatureExtractor, Features
from tc_perception.learning.splits import without_own_fold

DARK = 0.05


class Novelty(NamedTuple):
    """One row a query. `similarity` and `colour_similarity` are to each class's best match. The
    latter is 1 for an encoder that has no colour, and for a grey camera."""

    similarity: np.ndarray
    colour_similarity: np.ndarray
    most_similar: np.ndarray
    too_dark: np.ndarray


class NoveltyDetector:
    """Compares a query with the examples, which are in class order, and their augmentations.

    Similarity is the cosine between appearances. Each gets one more column of the size of the
    noise, so that a blank picture is similar to another blank one and to nothing else.
    """

    def __init__(self, extractor: FeatureExtractor, X: np.ndarray, codes: np.ndarray) -> None:
        self._extractor, appearance = extractor, extractor.transform_augmented(X).appearance
        self._copies = appearance.shape[1]
        self._starts = np.flatnonzero(np.diff(codes, prepend=-1)) * self._copies
        rows = appearance.reshape(-1, appearance.shape[2])
        self._split = split = rows.shape[1] - extractor.colour_width
        self._rest, self._colour = rows[:, :split].copy(), rows[:, split:].copy()
        # The columns and the noise of the whole appearance, and of its colour.
        self._parts = (np.arange(rows.shape[1]) >= np.array([[0], [split]])).astype(np.float32)
        self._noise = np.array([[[1]], [[0.5]]], np.float32) * extractor.noise_floor
        self._lengths = self._lengths_of(rows).transpose(0, 2, 1).copy()
        width = extractor.layout.image_width
        self._mean = np.full(width, 1 / width, np.float32)
        darkest = float(self._brightness(X).min())
        # Nearly black, and much darker than anything taught.
        self._too_dark = min(DARK, darkest / 2) if extractor.is_rgb and darkest > 0 else -np.inf

    def measure(self, queries: Features) -> Novelty:
        cosines = self.cosines(queries.appearance)
        best = np.maximum.reduceat(cosines, self._starts, axis=2)
        too_dark = self._brightness(queries.vectors) < self._too_dark
        return Novelty(best[0], best[1], cosines[0].argmax(1) // self._copies, too_dark)

    def cosines(self, appearance: np.ndarray) -> np.ndarray:
        """Queries by examples and their copies: of the whole appearance, then of its colour."""
        colour = appearance[:, self._split :].dot(self._colour.T)
        products = np.array((appearance[:, : self._split].dot(self._rest.T) + colour, colour))
        products += self._noise
        products /= self._lengths_of(appearance) * self._lengths
        return products

    def held_out_similarity(self, X: np.ndarray, folds: list[np.ndarray]) -> np.ndarray:
        """The examples of each fold in turn by classes, without that fold."""
        similarity = self.cosines(self._extractor.transform(X).appearance)[0]
        held_out = without_own_fold(similarity.reshape(len(X), len(X), -1).max(2), folds, -1)
        return np.maximum.reduceat(held_out, self._starts // self._copies, axis=1)

    def limits(self, held_out: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each class, the lowest similarity that is answered and that for full confidence.

        The first is a share of the usual held-out similarity, and no less than chance, unless the
        examples themselves are no more alike than chance.
        """
        usual = np.array([np.median(held_out[codes == c, c]) for c in range(held_out.shape[1])])
        extractor = self._extractor
        if usual.max() < extractor.chance_similarity:
            lowest = np.full(len(usual), max(usual.max(), 0) - 0.1)
            return lowest, lowest
        lowest = np.maximum(extractor.similarity_share * usual, extractor.chance_similarity)
        return lowest, np.full(len(usual), extractor.full_similarity)

    def _lengths_of(self, appearance: np.ndarray) -> np.ndarray:
        return np.sqrt(self._parts.dot(np.square(appearance).T)[..., None] + self._noise)

    def _brightness(self, X: np.ndarray) -> np.ndarray:
        return X[:, : len(self._mean)].dot(self._mean)
