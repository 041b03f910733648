"""Nearest neighbours under a weighted distance, plain or with the within-class scatter whitened.

The examples are in class order throughout.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tc_perception.learning.calibration import balance
from tc_perception.learning.folds import without_own_fold
from tc_perception.learning.metric import column_means, row_squares, squared_distances

VARIANT_RIDGE = 0.17
LOCAL_SHARE = 0.2


class Distances:
    """Squared weighted distances to fixed examples, in one matrix product where no beam is NaN.

    A beam that is NaN in every example is left out for good, and the others stand in for it.
    """

    def __init__(self, features: np.ndarray, weights: np.ndarray, beams: int) -> None:
        self._split = features.shape[1] - beams
        self._absent = np.flatnonzero(np.isnan(features).all(0))
        if self._absent.size:
            features, weights, whole = features.copy(), weights.copy(), weights[self._split :].sum()
            features[:, self._absent] = weights[self._absent] = 0
            weights[self._split :] *= whole / (weights[self._split :].sum() or 1)
        self._mean, self._roots = column_means(features), np.sqrt(weights, dtype=np.float32)
        scaled = (features - self._mean) * self._roots
        self._sonar, self._sonar_weights = features[:, self._split :], weights[self._split :]
        self.gaps = bool(np.isnan(self._sonar).any())
        self._twice = 2 * np.nan_to_num(scaled)
        self._lengths = np.nansum(scaled * scaled, axis=1)

    def negated(self, features: np.ndarray) -> np.ndarray:
        """Minus the squared distances, queries by examples."""
        scaled = features - self._mean
        scaled *= self._roots
        if self._absent.size:
            scaled[:, self._absent] = 0
        lengths = row_squares(scaled)
        if self.gaps or math.isnan(np.vdot(lengths, lengths)):
            return self._negated_with_gaps(scaled[:, : self._split], features[:, self._split :])
        result = scaled.dot(self._twice.T)
        result -= self._lengths
        result -= lengths
        return np.minimum(result, 0, out=result)

    def _negated_with_gaps(self, image: np.ndarray, sonar: np.ndarray) -> np.ndarray:
        unit = np.ones(self._split, np.float32)
        squares = squared_distances(image, self._twice[:, : self._split] / 2, unit)
        return -squares - squared_distances(sonar, self._sonar, self._sonar_weights)


class PlainNeighbours:
    """The paper's KNN (eq. 2): the `k` nearest examples vote, and the nearest breaks a tie.

    A class's score is its votes (if k > 1) plus its share of 1 / (distance to its nearest example).
    """

    def __init__(
        self, features: np.ndarray, codes: np.ndarray, weights: np.ndarray, beams: int, k: int
    ) -> None:
        self._features, self._codes, self._k = features, codes, min(k, len(codes))
        self._starts = np.flatnonzero(np.diff(codes, prepend=-1))
        self._distances = Distances(features, weights, beams)

    def scores(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Class scores, and each query's nearest example."""
        squares = -self._distances.negated(features)
        return self._vote(squares), squares.argmin(1)

    def held_out(self, folds: Sequence[np.ndarray]) -> np.ndarray:
        squares = -self._distances.negated(self._features)
        return self._vote(without_own_fold(squares, folds, 1e30))

    def _vote(self, squares: np.ndarray) -> np.ndarray:
        nearness = (np.minimum.reduceat(squares, self._starts, axis=1) + 1e-12) ** -0.5
        scores = nearness / nearness.sum(1, keepdims=True)
        if self._k > 1:
            voters = self._codes[np.argpartition(squares, self._k - 1)[:, : self._k]]
            scores += (voters[:, :, None] == np.arange(len(self._starts))).sum(1)
        return scores


class WhitenedNeighbours:
    """The nearest neighbour, once the directions in which a class varies have been shrunk.

    With the kernel k(x, x') = exp(-dist²), ridge regression gives a map z(x) = Σ aᵢ·k(x, xᵢ) that
    draws each class together at a corner e_c of a simplex: a regularised kernel discriminant. The
    distance from a query to an example of class c is then

        ‖z(x) - e_c‖² + LOCAL_SHARE · (2 - 2·k(x, xᵢ)),

    and a class scores by its nearest example. `features` is examples x variants x columns, where
    variant 0 is the real example. The others are made up, and so are fitted more loosely.
    Saved `coefficients` take the place of the regression.
    """

    def __init__(
        self,
        features: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray,
        beams: int,
        ridge: float = 0.0,
        coefficients: np.ndarray | None = None,
    ) -> None:
        self._variants = features.shape[1]
        flat = features.reshape(-1, features.shape[2])
        self._codes = np.repeat(codes, self._variants)
        self._starts = np.flatnonzero(np.diff(self._codes, prepend=-1))
        self._distances = Distances(flat, weights, beams)
        if coefficients is None:
            self._kernel = self.nearness(flat)
            self._inverse = self._regularised_inverse(ridge)
            coefficients = self._inverse @ self._corners()
        self.coefficients = coefficients.astype(np.float32)

    def scores(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Class scores, and each query's nearest example."""
        return self.scores_from(self.nearness(features))

    def nearness(self, features: np.ndarray) -> np.ndarray:
        """The kernel, queries by examples and their variants."""
        return np.exp(self._distances.negated(features))

    def scores_from(self, kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        closeness = kernel.dot(self.coefficients).take(self._codes, axis=1)
        closeness += LOCAL_SHARE * kernel
        scores = np.maximum.reduceat(closeness, self._starts, axis=1)
        return scores, closeness.argmax(1) // self._variants

    def held_out(self, folds: Sequence[np.ndarray]) -> np.ndarray:
        """Each fold's scores without it, in closed form: z = e - (H_ff)⁻¹·a_f, H = (K + Λ)⁻¹."""
        corners = self._corners()
        mapped = [
            corners[rows]
            - np.linalg.solve(self._inverse[np.ix_(rows, rows)], self.coefficients[rows])
            for rows in self._blocks(folds)
        ]
        local = np.maximum.reduceat(self.held_out_nearness(folds), self._starts, axis=1)
        return np.vstack(mapped)[:: self._variants] + LOCAL_SHARE * local

    def held_out_nearness(self, folds: Sequence[np.ndarray]) -> np.ndarray:
        return without_own_fold(self._kernel, self._blocks(folds), 0)[:: self._variants]

    def forget_kernel(self) -> None:
        """Free what only `held_out` needs."""
        del self._kernel, self._inverse

    def _blocks(self, folds: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each fold's rows, with their variants."""
        count = self._variants
        return [(rows[:, None] * count + np.arange(count)).ravel() for rows in folds]

    def _corners(self) -> np.ndarray:
        return np.eye(len(self._starts))[self._codes] - 1 / len(self._starts)

    def _regularised_inverse(self, ridge: float) -> np.ndarray:
        kernel = self._kernel.astype(np.float64)
        if self._distances.gaps:  # Distances over differing beams need not fit in any one space.
            values, vectors = np.linalg.eigh(kernel)
            kernel = (vectors * np.maximum(values, 0)) @ vectors.T
        made_up = np.arange(len(kernel)) % self._variants > 0
        ridges = (ridge + VARIANT_RIDGE * made_up) / (balance(self._codes) * len(kernel))
        spread = max(1 - kernel[:: self._variants, :: self._variants].mean(), 1e-4)
        return np.linalg.inv(kernel + np.diag(ridges * spread))
