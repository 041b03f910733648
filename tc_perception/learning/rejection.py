"""From one query's scores and similarities to its probabilities, and a reason to reject it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

import numpy as np

from tc_perception import reasons
from tc_perception.learning import calibration
from tc_perception.learning.saved_state import stored
from tc_perception.learning.scorer import Fit

MIN_CONFIDENCE = 0.92
# A few held-out examples that are all right would make every query certain. So a confident answer
# needs a margin of at least this share of their median, unless the scores have an absolute scale.
MIN_MARGIN_SHARE = 0.38
# A larger class is expected to match a query better. Each pair is for these two class sizes.
CLASS_SIZES = (5, 20)
MIN_MARGIN = (0.22, 0.43)
FULL_COLOUR_SIMILARITY = (0.35, 0.6)
LOCAL_ERROR_WEIGHT = (0.0, 1.0)


@dataclass(frozen=True)
class RejectionRule:
    """Each field has one entry a class.

    The probabilities are softmax(β·scores). β is the best class's `inverse_temperature`, and less
    where the query's similarities are under `full_similarity` and `full_colour_similarity`.
    """

    inverse_temperature: list[float]
    min_similarity: list[float]
    full_similarity: list[float]
    full_colour_similarity: list[float]
    local_error_weight: list[float]
    separable: list[bool]

    def apply(
        self, scores: list[float], similarity: list[float], colour: list[float], local_error: float
    ) -> tuple[list[float], str]:
        """The probabilities and the reason, or "". Plain floats are quickest for a single query."""
        best = max(scores)
        code, margin = scores.index(best), best - sorted(scores)[-2]
        beta = self.inverse_temperature[code]
        beta *= _discount(similarity[code], self.full_similarity[code])
        beta *= _discount(colour[code], self.full_colour_similarity[code])
        local_error *= self.local_error_weight[code]
        if margin > 0 and local_error > 1e-3:  # No more confident than the neighbours are right.
            beta = min(beta, _log_odds(max(1 - local_error, 0.501)) / margin)
        odds = [math.exp((score - best) * beta) for score in scores]
        total = sum(odds)
        probabilities = [each / total for each in odds]
        if not self.separable[code]:
            return probabilities, reasons.INSEPARABLE
        if similarity[code] < self.min_similarity[code]:
            return probabilities, reasons.UNFAMILIAR
        return probabilities, "" if 1 / total >= MIN_CONFIDENCE else reasons.LOW_CONFIDENCE

    @classmethod
    def calibrate(
        cls,
        fit: Fit,
        similarity: np.ndarray,
        codes: np.ndarray,
        min_similarity: np.ndarray,
        full_similarity: np.ndarray,
        sizes: np.ndarray,
        separable: np.ndarray,
    ) -> RejectionRule:
        """From held-out scores and similarities, whose true classes are `codes`.

        The first rows hold each example once. The rest come from held-out sessions, and count only
        where they are similar enough to have been answered.
        """
        guesses = fit.held_out.argmax(1)
        similarity = similarity[np.arange(len(codes)), guesses]
        counted = (similarity >= min_similarity[guesses]) | (np.arange(len(codes)) < sizes.sum())
        if separable.any():
            counted &= separable[codes]
        discounts = np.vectorize(_discount)(similarity, full_similarity[guesses])
        scores, codes = (fit.held_out * discounts[:, None])[counted], codes[counted]

        median = np.median(np.abs(calibration.margins(scores, codes)))
        min_margin = np.full(len(sizes), max(MIN_MARGIN_SHARE * median, 1e-6))
        full_colour = np.zeros(len(sizes))
        sizes = np.minimum(sizes, np.sort(sizes)[-2])  # One large class alone raises no limit.
        if fit.absolute_scale:
            min_margin = np.interp(sizes, CLASS_SIZES, MIN_MARGIN)
            full_colour = np.interp(sizes, CLASS_SIZES, FULL_COLOUR_SIMILARITY)
        highest = _log_odds(MIN_CONFIDENCE) / min_margin
        beta = np.minimum(
            calibration.fit_inverse_temperature(scores, codes, highest.max()), highest
        )
        error_weight = np.interp(sizes, CLASS_SIZES, LOCAL_ERROR_WEIGHT)
        columns = beta, min_similarity, full_similarity, full_colour, error_weight
        return cls(*[*np.array(columns).tolist(), separable.tolist()])

    def state(self) -> dict[str, np.ndarray]:
        return {key: np.array(value) for key, value in asdict(self).items()}

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray], classes: int) -> RejectionRule:
        beta, *others = (stored(state, field.name, "f", classes) for field in fields(cls)[:-1])
        others.append(stored(state, "separable", "b", classes))
        return cls(np.abs(beta).tolist(), *(column.tolist() for column in others))


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def _discount(similarity: float, full: float) -> float:
    """The factor, up to 1, on the log odds of a query that is only so similar."""
    return 1.0 if similarity >= full or full <= 0 else max(similarity / full, 0.01) ** 2
