"""Class scores to probabilities, and which classes can be told apart, from held-out scores."""

from __future__ import annotations

from itertools import combinations

import numpy as np

MIN_EXAMPLES = 3
MIN_STANDARD_ERRORS = 2.0
MIN_ACCURACY = 0.65
SMALL_CLASS = 10
# The chance allowed for a wrong label, so that one does not lower the confidence everywhere.
LABEL_NOISE = 0.1


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def margins(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """How far each row's own class leads the best other class. Negative is a mistake."""
    own = codes[:, None] == np.arange(scores.shape[1])
    return scores[own] - np.where(own, -np.inf, scores).max(1)


def balanced_weights(codes: np.ndarray) -> np.ndarray:
    """Row weights that sum to one and give each class the same total."""
    weights = 1 / np.bincount(codes)[codes]
    return weights / weights.sum()


def fit_inverse_temperature(scores: np.ndarray, codes: np.ndarray, highest: float) -> float:
    """The β, up to `highest`, for which softmax(β·scores) is likeliest on held-out examples."""
    trials = np.geomspace(0.005, 1, 60) * highest
    own = np.arange(len(codes)), codes
    fits = [np.log(softmax(trial * scores)[own] + LABEL_NOISE).sum() for trial in trials]
    return float(trials[np.argmax(fits)])


def inseparable_pairs(scores: np.ndarray, codes: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of classes, each with enough examples, that held-out scores do not tell apart.

    A pair passes if the right class leads in most examples, and its mean margin is significant.
    """
    inseparable = []
    for pair in combinations(np.flatnonzero(np.bincount(codes) >= MIN_EXAMPLES).tolist(), 2):
        rows = (codes == pair[0]) | (codes == pair[1])
        sides = (codes[rows] == pair[1]).astype(int)
        leads, weights = margins(scores[rows][:, pair], sides), balanced_weights(sides)
        significant = weights @ leads > MIN_STANDARD_ERRORS * np.linalg.norm(weights * leads)
        if not (significant and weights @ (leads > 0) >= MIN_ACCURACY):
            inseparable.append(pair)
    return inseparable


def minor_classes(sizes: np.ndarray) -> np.ndarray:
    """Classes of a few examples beside two much larger ones, which they must not hold back."""
    return (sizes < SMALL_CLASS) & (2 * sizes <= np.sort(sizes)[-2])


def separable_classes(sizes: np.ndarray, inseparable: list[tuple[int, int]]) -> np.ndarray:
    """Which classes may be answered: those with enough examples that are in no inseparable pair."""
    minor = minor_classes(sizes)
    separable = sizes >= MIN_EXAMPLES
    separable &= separable.sum() > 1
    for a, b in inseparable:
        separable[a] &= minor[b] and not minor[a]
        separable[b] &= minor[a] and not minor[b]
    return separable
