"""The weighted distance of Thrun and O'Sullivan (1995), and how its weights are learned."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

LOWEST_WEIGHT = 0.01
STEP_SIZE = 0.1
MOMENTUM = 0.9
MAX_STEPS = 100
SETTLED = 1e-3
SHRINKAGE = 0.3
FLOOR = 0.1


def squared_distances(A: np.ndarray, B: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ dᵢ(aᵢ - bᵢ)² for each pair of rows (eq. 4).

    A column that is NaN in either row drops out, and the others are scaled up to stand in for it.
    """
    gaps_a, gaps_b = np.isnan(A), np.isnan(B)
    if gaps_a.any() or gaps_b.any():
        A, B = np.where(gaps_a, 0, A), np.where(gaps_b, 0, B)
        live_a, live_b = ~gaps_a * weights, (~gaps_b).astype(B.dtype)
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


def pair_signs(codes: np.ndarray) -> np.ndarray:
    """δ of eq. 6, with each kind of pair averaged, so that class sizes do not tip the balance."""
    same = codes[:, None] == codes
    different = ~same
    np.fill_diagonal(same, False)
    return (same / max(same.sum(), 1) - different / max(different.sum(), 1)).astype(np.float32)


def energy(X: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """E(d) = Σ δ·dist (eq. 5), and its gradient 2·(W·1)ᵀX² - 2·Σ X∘(WX), W = δ / (2·dist)."""
    distances = np.sqrt(squared_distances(X, X, weights))
    apart = distances > 1e-3 * distances.max()
    pull = np.divide(signs, distances, out=np.zeros_like(distances), where=apart)
    return float((signs * distances).sum()), pull.sum(1) @ (X * X) - (X * (pull @ X)).sum(0)


def learn_weights(tasks: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """argmin Σₙ Eₙ(d) over d in [0.01, 1] (eq. 7, 8 and 11), for tasks given as (X, codes).

    Projected gradient descent with the paper's step size and momentum, on a gradient that is
    scaled to a mean size of one at the start. It stops once E has settled.
    """
    prepared = [(centred(X), pair_signs(codes)) for X, codes in tasks]
    weights = np.ones(tasks[0][0].shape[1], np.float32)
    velocity = np.zeros_like(weights)
    scale, last = 0.0, np.inf
    for _ in range(MAX_STEPS):
        values, gradients = zip(*(energy(*task, weights) for task in prepared), strict=True)
        value, gradient = sum(values), np.sum(gradients, axis=0)
        scale = scale or float(np.abs(gradient).mean())
        if not scale or abs(last - value) <= SETTLED * abs(value):
            break
        velocity = MOMENTUM * velocity - STEP_SIZE * gradient / scale
        weights, last = np.clip(weights + velocity, LOWEST_WEIGHT, 1), value
    return weights


def separation(X: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> float:
    """r(t) of eq. 13: the mean distance between classes over the mean distance within them.

    With one example a class it is undefined, and the distance between classes per unit of weight
    stands in.
    """
    distances = np.sqrt(squared_distances(X, X, weights))
    signs = pair_signs(codes)
    between = float(distances[signs < 0].mean())
    if not (signs > 0).any():
        return between / float(np.sqrt(weights.sum()))
    return between / max(float(distances[signs > 0].mean()), 1e-9)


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


def class_scatter(features: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Two rows: each column's variance between the class means, and its mean variance within."""
    filled = centred(features)
    classes = [filled[codes == code] for code in range(codes.max() + 1)]
    between = np.var([rows.mean(0) for rows in classes], axis=0)
    return np.stack([between, np.mean([rows.var(0) for rows in classes], axis=0)])


def scatter_weights(scatter: np.ndarray) -> np.ndarray:
    """Fisher's ratio for each column, with shrinkage and a floor, scaled to a mean of one.

    It has the aim of E(d) in closed form, and a cluster's scatter is the sum of its tasks'.
    """
    between, within = scatter
    ratios = between / (within + SHRINKAGE * within.mean() + 1e-12)
    if not ratios.any():
        return np.ones_like(ratios)
    return (1 - FLOOR) * ratios / ratios.mean() + FLOOR
