"""Class scores to probabilities, and which classes can be told apart, from held-out scores."""

from __future__ import annotations

from itertools import combinations

import numpy as np

# The typical held-out example is granted these log odds at most, however clean the record.
TYPICAL_LOG_ODDS = 6.4
FEWEST_EXAMPLES = 3
SIGNIFICANT = 2.0
BETTER_THAN = 0.65


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def margins(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """How far each row's own class leads the best other class. Negative is a mistake."""
    own = codes[:, None] == np.arange(scores.shape[1])
    return scores[own] - np.where(own, -np.inf, scores).max(1)


def balance(codes: np.ndarray) -> np.ndarray:
    """Row weights that sum to one and give each class the same say."""
    weights = 1 / np.bincount(codes)[codes]
    return weights / weights.sum()


def fit_sharpness(scores: np.ndarray, codes: np.ndarray) -> float:
    """The β for which softmax(β·scores) is likeliest on held-out examples, up to a cap.

    A few examples that are all right would send β to infinity. The cap keeps the margin that
    a confident answer needs at a fixed share of the typical held-out margin.
    """
    typical = float(np.median(np.abs(margins(scores, codes))))
    if typical < 1e-9:
        return 1e-3
    trials = np.geomspace(0.01, 1, 80) * TYPICAL_LOG_ODDS / typical
    rows, weights = np.arange(len(codes)), balance(codes)
    fits = [weights @ np.log(softmax(trial * scores)[rows, codes] + 1e-3) for trial in trials]
    return float(trials[np.argmax(fits)])


def confused_pairs(scores: np.ndarray, codes: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of classes, each with enough examples, that held-out scores do not tell apart.

    A pair passes if the right class leads in most examples, and by more than luck: the mean lead
    is `SIGNIFICANT` times its standard error under the hypothesis that it is zero.
    """
    confused = []
    for pair in combinations(np.flatnonzero(np.bincount(codes) >= FEWEST_EXAMPLES).tolist(), 2):
        rows = (codes == pair[0]) | (codes == pair[1])
        sides = (codes[rows] == pair[1]).astype(int)
        leads, weights = margins(scores[rows][:, pair], sides), balance(sides)
        beats_luck = weights @ leads > SIGNIFICANT * np.linalg.norm(weights * leads)
        if not (beats_luck and weights @ (leads > 0) >= BETTER_THAN):
            confused.append(pair)
    return confused
