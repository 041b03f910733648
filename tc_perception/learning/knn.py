"""k nearest neighbours under a metric that is learned by kernel discriminant analysis."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tc_perception.learning.distances import Distances, row_squares, squared_distances

NEIGHBOURS = 3
KERNEL_DISTANCE_WEIGHT = 1.5
# A larger class also covers more of its own variation, so balancing in proportion is too little.
BALANCE_POWER = 1.3


def reference_size(features: np.ndarray, codes: np.ndarray) -> int:
    """The class size to which the larger classes are balanced: that of the smallest class.

    A few unrelated views under a third label must not weaken the two largest classes. So a smaller
    class counts only if over a third of its examples are nearest to another of its own.
    """
    sizes, ones = np.bincount(codes), np.ones(features.shape[1], np.float32)
    *smaller, second, _ = np.argsort(sizes, kind="stable")
    for code in smaller:
        rows = np.flatnonzero(codes == code)
        squares = squared_distances(features[rows], features, ones)
        squares[np.arange(len(rows)), rows] = np.inf
        if np.mean(codes[squares.argmin(1)] == code) > 1 / 3:
            return len(rows)
    return int(sizes[second])


class DiscriminantKNN:
    """With the kernel k(x, y) = exp(-Σ wᵢ(xᵢ - yᵢ)²), the squared distance between two points is

        ‖z(x) - z(y)‖² + KERNEL_DISTANCE_WEIGHT · (2 - 2·k(x, y)).

    z is the kernel discriminant: the ridge regression of the one-hot labels, which draws each class
    together. A class scores minus half the mean squared distance to its nearest examples. A larger
    class has more neighbours and a larger ridge, so that its size is no advantage.

    `features` is examples x copies x columns, in class order. Copy 0 is the example itself, and the
    others are its augmentations. `size` is the `reference_size`. Call `fit`, or
    `set_coefficients` with saved ones.
    """

    def __init__(
        self,
        features: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray,
        sonar_width: int,
        size: int,
    ) -> None:
        self.copies, self.size, self.weights = features.shape[1], size, weights
        self._codes = np.repeat(codes, self.copies)
        self._distances = Distances(features.reshape(-1, features.shape[2]), weights, sonar_width)
        sizes = np.bincount(self._codes)
        self._relative_sizes = np.maximum(np.bincount(codes) / size, 1) ** BALANCE_POWER
        counts = np.clip(
            np.round(NEIGHBOURS * self._relative_sizes), 1, np.maximum(3 * sizes // 4, 1)
        )
        starts = sizes.cumsum() - sizes
        self._classes = list(map(slice, starts.tolist(), sizes.cumsum().tolist()))
        # Where the neighbours are once each class is sorted, and what each adds to its class.
        self._nearest = np.flatnonzero(np.arange(len(self._codes)) < (starts + counts)[self._codes])
        self._votes = np.diag(-0.5 / counts)[self._codes[self._nearest]]

    def fit(self, features: np.ndarray, ridge: float, folds: list[np.ndarray]) -> np.ndarray:
        """Learn z, and give each fold's squared distances as if it had not been learned from.

        With H = (K + Λ)⁻¹, leaving out the rows f changes the coefficients by -H[:, f]·H_ff⁻¹·a_f.
        """
        kernel = self.kernel(features.reshape(-1, features.shape[2]))
        inverse = self._regularised_inverse(kernel, ridge)
        classes = len(self._classes)
        coefficients = inverse @ (np.eye(classes)[self._codes] - 1 / classes)
        self.set_coefficients(coefficients, kernel @ coefficients)
        held_out = []
        for fold in folds:
            own = fold * self.copies
            rows = (own[:, None] + np.arange(self.copies)).ravel()
            change = np.linalg.solve(inverse[np.ix_(rows, rows)], coefficients[rows])
            z = kernel @ (coefficients - inverse[:, rows] @ change).astype(np.float32)
            squares = _combined(kernel[own], z[own], _Embedded.of(z))
            squares[:, rows] = 2 + 2 * KERNEL_DISTANCE_WEIGHT  # As far as two examples can be.
            held_out.append(squares)
        return np.vstack(held_out)

    def set_coefficients(self, coefficients: np.ndarray, embedding: np.ndarray) -> None:
        """`embedding` is z of each example."""
        self.coefficients = coefficients.astype(np.float32)
        self.embedding = embedding.astype(np.float32)
        self._embedded = _Embedded.of(self.embedding)

    def kernel(self, features: np.ndarray) -> np.ndarray:
        return np.exp(-self._distances.squared(features))

    def squared_distances(self, kernel: np.ndarray) -> np.ndarray:
        """Queries by examples and their copies, from the kernel between them."""
        return _combined(kernel, kernel.dot(self.coefficients), self._embedded)

    def scores(self, squares: np.ndarray) -> np.ndarray:
        """Queries by classes. A query that equals an example leads by about 1 to 2.5."""
        squares = squares.copy()
        for columns in self._classes:
            squares[:, columns].sort()
        return squares.take(self._nearest, axis=1).dot(self._votes)

    def _regularised_inverse(self, kernel: np.ndarray, ridge: float) -> np.ndarray:
        """The ridge is relative to the examples' variance under the kernel."""
        kernel = kernel.astype(np.float64)
        if self._distances.has_missing:  # The kernel then need not be positive definite.
            values, vectors = np.linalg.eigh(kernel)
            kernel = (vectors * np.maximum(values, 0)) @ vectors.T
        sizes = self._relative_sizes[self._codes]
        variance = 1 - (1 / sizes) @ kernel @ (1 / sizes) / (1 / sizes).sum() ** 2
        return np.linalg.inv(kernel + np.diag(ridge * max(float(variance), 1e-4) * sizes))


class _Embedded(NamedTuple):
    """The examples' z, as the terms -2z and ‖z‖² of a squared distance to them."""

    linear: np.ndarray
    constant: np.ndarray

    @classmethod
    def of(cls, z: np.ndarray) -> _Embedded:
        return cls(-2 * z.T, row_squares(z).T)


def _combined(kernel: np.ndarray, z: np.ndarray, examples: _Embedded) -> np.ndarray:
    return _discriminant_distances(z, examples) + 2 * KERNEL_DISTANCE_WEIGHT * (1 - kernel)


def _discriminant_distances(z: np.ndarray, examples: _Embedded) -> np.ndarray:
    return z.dot(examples.linear) + examples.constant + row_squares(z)
