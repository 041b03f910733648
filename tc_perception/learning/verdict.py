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
# Confidence fades as likeness falls from this multiple of its limit, or from WELL_KNOWN if lower.
FULL_TRUST = 1.8
WELL_KNOWN = 0.7
# Where likeness alone is this accurate, a query must not look more like another class.
TELLING = 0.75
SLACK = 0.02
LISTED_PAIRS = 10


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
    """`sharpness` turns scores into log odds. Each class has a least likeness in `limits`, and is
    never answered unless `trusted`."""

    sharpness: float
    limits: list[float]
    trusted: list[bool]
    pictures_tell: bool

    def verdict(
        self, scores: list[float], likeness: list[float], nearest: int, dark: bool, deaf: bool
    ) -> Verdict:
        """In plain floats, which for a node's single query are far quicker than arrays."""
        best = max(scores)
        code = scores.index(best)
        like, limit = likeness[code], self.limits[code]
        trust = 1.0
        if limit > 0:
            trust = min(max(like, 0.01) / min(FULL_TRUST * limit, WELL_KNOWN), 1.0)
        odds = [math.exp((score - best) * self.sharpness * trust * trust) for score in scores]
        confidence = 1 / sum(odds)
        if deaf:
            reason = "faulty sonars"
        elif dark:
            reason = "too dark"
        elif not self.trusted[code]:
            reason = "the model cannot tell its labels apart"
        elif like < limit:
            reason = "unlike anything taught"
        elif confidence >= CONFIDENT and not (self.pictures_tell and like + SLACK < max(likeness)):
            return Verdict(code, code, odds, confidence, nearest, "")
        else:
            reason = "too close to call"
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
    ) -> tuple[Standard, list[str]]:
        """The standard, and notes on it, from held-out scores and likeness by class.

        The first `count` rows hold each example once. The rest come from held-out sessions, and
        count only where they are familiar enough to have been answered.
        """
        counted = (likeness >= limits)[np.arange(len(codes)), scores.argmax(1)]
        counted[:count] = True
        scarce = np.bincount(codes[:count]) < calibration.FEWEST_EXAMPLES
        if not scarce.all():
            counted &= ~scarce[codes]
        confused = calibration.confused_pairs(scores[:count], codes[:count])
        untrusted = scarce | np.isin(np.arange(len(classes)), confused) | ((~scarce).sum() < 2)
        standard = cls(
            calibration.fit_sharpness(scores[counted], codes[counted]),
            limits.tolist(),
            (~untrusted).tolist(),
            calibration.accuracy(likeness[counted], codes[counted]) >= TELLING,
        )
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
            abs(float(stored(state, "sharpness", "f"))),
            stored(state, "limits", "f", classes).tolist(),
            stored(state, "trusted", "b", classes).tolist(),
            bool(stored(state, "pictures_tell", "b")),
        )
