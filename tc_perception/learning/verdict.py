"""The standard of proof that one query's class scores must meet, and how it is set."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from tc_perception.learning import calibration
from tc_perception.learning.examples import stored

CONFIDENT = 0.92
# Confidence fades as likeness falls from a multiple of its limit, or from WELL_KNOWN if lower.
# Ample examples cover the door well, so the multiple rises from the first figure to the second.
FULL_TRUST = (1.5, 2.2)
WELL_KNOWN = 0.7
AMPLE_EXAMPLES = 60
LISTED_PAIRS = 10
NEGLIGIBLE = 1e-3


class Evidence(NamedTuple):
    """One entry a query: its class scores, its nearest example if known, a limit up to 1 on the
    trust in its best class, and the share of held-out mistakes nearby, which caps confidence."""

    scores: np.ndarray
    nearest: np.ndarray | None
    support: list[float]
    mistakes: list[float]


class Verdict(NamedTuple):
    """`answer` is the best class's `code`, or -1 for the `reason` given."""

    answer: int
    code: int
    odds: list[float]
    confidence: float
    nearest: int
    reason: str


@dataclass(frozen=True)
class Standard:
    """Each class has a `sharpness` that turns its lead into log odds, a least likeness in
    `limits` and one for `full_trust`, and is never answered unless `trusted`."""

    sharpness: list[float]
    limits: list[float]
    full_trust: list[float]
    trusted: list[bool]

    def verdict(
        self,
        scores: list[float],
        likeness: list[float],
        nearest: int,
        dark: bool,
        deaf: bool,
        support: float,
        mistakes: float,
    ) -> Verdict:
        """In plain floats, which for a node's single query are far quicker than arrays.

        `support` and `mistakes` are those of `Evidence`.
        """
        best = max(scores)
        code = scores.index(best)
        like, limit = likeness[code], self.limits[code]
        sharpness = self.sharpness[code] * min(trust(like, self.full_trust[code]), support)
        if mistakes > NEGLIGIBLE and (lead := best - sorted(scores)[-2]):
            sharpness = min(sharpness, _log_odds(max(1 - mistakes, 0.501)) / lead)
        odds = [math.exp((score - best) * sharpness) for score in scores]
        confidence = 1 / sum(odds)
        if deaf:
            reason = "faulty sonars"
        elif dark:
            reason = "too dark"
        elif not self.trusted[code]:
            reason = "the model cannot tell its labels apart"
        elif like < limit:
            reason = "unlike anything taught"
        elif confidence >= CONFIDENT:
            return Verdict(code, code, odds, confidence, nearest, "")
        else:
            reason = "low confidence"
        return Verdict(-1, code, odds, confidence, nearest, reason)

    @classmethod
    def calibrated(
        cls,
        classes: np.ndarray,
        limits: np.ndarray,
        scores: np.ndarray,
        likeness: np.ndarray,
        codes: np.ndarray,
        count: int,
        least_margins: np.ndarray,
    ) -> tuple[Standard, list[str]]:
        """The standard, and notes on it, from held-out scores and likeness by class.

        The first `count` rows hold each example once. The rest come from held-out sessions, and
        count only where they are familiar enough to have been answered. With ample examples, no
        lead smaller than its class's entry in `least_margins` is confident.
        """
        ample = math.sqrt(min(count / AMPLE_EXAMPLES, 1))
        full_trust = np.minimum(np.interp(ample, (0, 1), FULL_TRUST) * limits, WELL_KNOWN)
        guesses = scores.argmax(1)
        like = likeness[np.arange(len(codes)), guesses]
        counted = (like >= limits[guesses]) | (np.arange(len(codes)) < count)
        scarce = np.bincount(codes[:count]) < calibration.FEWEST_EXAMPLES
        if not scarce.all():
            counted &= ~scarce[codes]
        tempered = scores * np.vectorize(trust)(like, full_trust[guesses])[:, None]
        fitted = calibration.fit_sharpness(tempered[counted], codes[counted])
        sharpness = (
            1 / np.maximum(1 / fitted, least_margins * ample / _log_odds(CONFIDENT))
        ).tolist()

        confused = calibration.confused_pairs(scores[:count], codes[:count])
        untrusted = scarce | np.isin(np.arange(len(classes)), confused) | ((~scarce).sum() < 2)
        standard = cls(sharpness, limits.tolist(), full_trust.tolist(), (~untrusted).tolist())
        notes = [
            f"The model cannot tell {classes[a]} from {classes[b]} on held-out examples, so it "
            "abstains on both. Check the labels, add varied examples or try another encoder."
            for a, b in confused[:LISTED_PAIRS]
        ]
        if scarce.any():
            notes.append(
                f"There are too few examples of {', '.join(map(str, classes[scarce]))} to check, "
                f"so the model abstains there. Teach {calibration.FEWEST_EXAMPLES} or more of each."
            )
        return standard, notes

    def state(self) -> dict[str, np.ndarray]:
        return {key: np.array(value) for key, value in asdict(self).items()}

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray], classes: int) -> Standard:
        return cls(
            np.abs(stored(state, "sharpness", "f", classes)).tolist(),
            stored(state, "limits", "f", classes).tolist(),
            stored(state, "full_trust", "f", classes).tolist(),
            stored(state, "trusted", "b", classes).tolist(),
        )


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def trust(likeness: float, full_trust: float) -> float:
    """The factor, up to 1, on the log odds of a query that is only so familiar."""
    return (
        1.0 if likeness >= full_trust or full_trust <= 0 else max(likeness / full_trust, 0.01) ** 2
    )
