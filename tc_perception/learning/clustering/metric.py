"""How the weights of a task's or a cluster's metric are learned, and how a metric is rated."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tc_perception.learning.distances import centred, squared_distances

# The paper's gradient descent.
LOWEST_WEIGHT = 0.01
STEP_SIZE = 0.1
MOMENTUM = 0.9
MAX_STEPS = 100
TOLERANCE = 1e-3
# Fisher's ratio.
SHRINKAGE = 0.3
LOWEST_RATIO = 0.1


def pair_signs(codes: np.ndarray) -> np.ndarray:
    """δ of eq. 6, with each kind of pair averaged, so that class sizes do not matter."""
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
    scaled to a mean size of one at the start. It stops once E has converged.
    """
    prepared = [(centred(X), pair_signs(codes)) for X, codes in tasks]
    weights = np.ones(tasks[0][0].shape[1], np.float32)
    velocity = np.zeros_like(weights)
    scale, last = 0.0, np.inf
    for _ in range(MAX_STEPS):
        values, gradients = zip(*(energy(*task, weights) for task in prepared), strict=True)
        value, gradient = sum(values), np.sum(gradients, axis=0)
        scale = scale or float(np.abs(gradient).mean())
        if not scale or abs(last - value) <= TOLERANCE * abs(value):
            break
        velocity = MOMENTUM * velocity - STEP_SIZE * gradient / scale
        weights, last = np.clip(weights + velocity, LOWEST_WEIGHT, 1), value
    return weights


def separation(X: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> float:
    """r(t) of eq. 13: the mean distance between classes over the mean distance within them.

    With one example a class it is undefined, and the distance between classes per unit of weight
    is used instead.
    """
    distances = np.sqrt(squared_distances(X, X, weights))
    signs = pair_signs(codes)
    between = float(distances[signs < 0].mean())
    if not (signs > 0).any():
        return between / float(np.sqrt(weights.sum()))
    return between / max(float(distances[signs > 0].mean()), 1e-9)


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
    return (1 - LOWEST_RATIO) * ratios / ratios.mean() + LOWEST_RATIO
