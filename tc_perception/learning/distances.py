"""Weighted Euclidean distances, in which a sonar beam may be missing (NaN)."""

from __future__ import annotations

import math

import numpy as np


class Distances:
    """Squared distances to fixed rows, in one matrix product where no value is missing.

    Only the last `sonar_width` columns may be NaN. One that is NaN in every row is left out for
    good, and the other sonar columns are scaled up.
    """

    def __init__(self, rows: np.ndarray, weights: np.ndarray, sonar_width: int) -> None:
        self._split = rows.shape[1] - sonar_width
        self._absent = np.flatnonzero(np.isnan(rows).all(0))
        if self._absent.size:
            rows, weights, total = rows.copy(), weights.copy(), weights[self._split :].sum()
            rows[:, self._absent] = weights[self._absent] = 0
            weights[self._split :] *= total / (weights[self._split :].sum() or 1)
        self._mean, self._roots = column_means(rows), np.sqrt(weights, dtype=np.float32)
        self._scaled = np.nan_to_num((rows - self._mean) * self._roots, copy=False)
        self._lengths = row_squares(self._scaled).T
        self._sonar, self._sonar_weights = rows[:, self._split :].copy(), weights[self._split :]
        self.has_missing = bool(np.isnan(self._sonar).any())

    def squared(self, queries: np.ndarray) -> np.ndarray:
        """Queries by rows."""
        scaled = (queries - self._mean) * self._roots
        if self._absent.size:
            scaled[:, self._absent] = 0
        lengths = row_squares(scaled)
        if self.has_missing or math.isnan(np.vdot(lengths, lengths)):
            image, ones = np.s_[:, : self._split], np.ones(self._split, np.float32)
            sonar = squared_distances(queries[:, self._split :], self._sonar, self._sonar_weights)
            return squared_distances(scaled[image], self._scaled[image], ones) + sonar
        squares = scaled.dot(self._scaled.T)
        squares *= -2
        squares += self._lengths
        squares += lengths
        return np.maximum(squares, 0, out=squares)


def squared_distances(A: np.ndarray, B: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ dᵢ(aᵢ - bᵢ)² for each pair of rows (eq. 4).

    A column that is NaN in either row drops out, and the others are scaled up.
    """
    missing_a, missing_b = np.isnan(A), np.isnan(B)
    if missing_a.any() or missing_b.any():
        A, B = np.where(missing_a, 0, A), np.where(missing_b, 0, B)
        live_a, live_b = ~missing_a * weights, (~missing_b).astype(B.dtype)
        squares = (A * A * weights) @ live_b.T + live_a @ (B * B).T - 2 * (A * weights) @ B.T
        shared = live_a @ live_b.T
        # Rows with no column in common are as far apart as values in [0, 1] can be.
        squares = np.divide(squares, shared, out=np.ones_like(squares), where=shared > 0)
        squares *= weights.sum()
    else:
        scaled = A * weights
        squares = -2 * scaled @ B.T
        squares += np.einsum("ij,ij->i", scaled, A)[:, None]
        squares += (B * B) @ weights
    return np.maximum(squares, 0, out=squares)


def row_squares(X: np.ndarray) -> np.ndarray:
    """Each row's squared length, as a column."""
    return (X[:, None] @ X[:, :, None])[:, 0]


def column_means(X: np.ndarray) -> np.ndarray:
    """The mean of each column's values that are not NaN, or zero where there are none."""
    means = X.mean(0)
    gaps = np.isnan(means)
    means[gaps] = np.nansum(X[:, gaps], axis=0) / np.maximum((~np.isnan(X[:, gaps])).sum(0), 1)
    return means


def centred(X: np.ndarray) -> np.ndarray:
    """`X` less its column means. A faulty beam becomes zero, and so says nothing of the class."""
    deviations = X - column_means(X)
    deviations[np.isnan(deviations)] = 0
    return deviations
