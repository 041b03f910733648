"""What a query's nearest examples say against its scores.

Scores are calibrated over all the examples at once, so they can be high where the labels are
mixed, or where nothing was taught. And anything that fills a doorway scores as `closed`, the
answer that strands a robot, so that label must also agree with the shut doors that were taught.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tc_perception.labels import CLOSED, NO_DOOR
from tc_perception.learning.calibration import margins
from tc_perception.learning.candidates import FEW_SCANS
from tc_perception.learning.examples import Examples, stored
from tc_perception.learning.folds import without_own_fold
from tc_perception.learning.metric import row_squares
from tc_perception.learning.verdict import AMPLE_EXAMPLES, trust
from tc_perception.learning.views import Views

FEW_EXAMPLES = 10
# Nearness and the colours' cosine count in full from these multiples of their held-out medians.
USUAL_NEARNESS = 0.75
USUAL_COLOURS = 1.25
SAME_COLOURS = 0.65  # A cosine that always counts in full.
FAINT_COLOUR = 2.0
# An echo's shortfall is judged against the usual error in log range, if that is not too loose.
RANGE_STRICTNESS = 0.9
TIGHTEST_RANGE = 0.13
LOOSEST_RANGE = 0.25
LEAST_RANGE_SPREAD = 0.07
TINY = 1e-30


class Record(NamedTuple):
    """What held-out examples showed: which were `mistaken`, each class's nearness and the colour
    cosine that count in full, and the power on an echo that is short. Zero turns a check off."""

    mistaken: np.ndarray
    full_nearness: list[float]
    full_colour: float = 0.0
    range_power: float = 0.0

    def state(self) -> dict[str, np.ndarray]:
        return {key: np.array(value) for key, value in self._asdict().items()}

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray], examples: Examples) -> Record:
        return cls(
            stored(state, "mistaken", "b", len(examples.X)),
            stored(state, "full_nearness", "f", len(examples.classes)).tolist(),
            float(stored(state, "full_colour", "f")),
            abs(float(stored(state, "range_power", "f"))),
        )


class LocalEvidence:
    """`nearness` is the kernel, queries by examples, with each example's `variants` in a row.

    Give it a `Record` by `calibrate` or `adopt`. A few examples say too little of what is usual, so
    the checks grow from nothing to their full strength as the examples become ample.
    """

    def __init__(self, views: Views, examples: Examples, variants: int) -> None:
        self._views, self._codes, self._variants = views, examples.codes, variants
        self._starts = np.flatnonzero(np.diff(self._codes, prepend=-1)) * variants
        self._strength = float(np.interp(len(examples.X), (FEW_EXAMPLES, AMPLE_EXAMPLES), (0, 1)))
        labels = examples.classes.tolist()
        # A door that is taken for a wall raises no alert, so only the other labels are rivals.
        self._rivals = np.array([label != NO_DOOR for label in labels])
        self.closed = labels.index(CLOSED) if CLOSED in labels else -1
        self._shut = self._codes == self.closed
        colours = views.see(examples.X).appearance[self._shut, views.colour_columns]
        self._colours = colours / np.sqrt(row_squares(colours) + FAINT_COLOUR)
        self._ranges = np.array([views.log_range_ahead(x) for x in examples.X], np.float32)
        self._ranged = self._shut & ~np.isnan(self._ranges)
        self._range_table = self._table(self._ranges, self._ranged)

    def adopt(self, record: Record) -> None:
        self.record, self._flawless = record, not record.mistaken.any()
        counted = self._rivals[self._codes]
        self._mistake_table = self._table(record.mistaken * self._strength, counted)

    def calibrate(
        self, folds: Sequence[np.ndarray], scores: np.ndarray, nearness: np.ndarray, by_sight: bool
    ) -> None:
        """From the folds' held-out scores and nearness, stacked. Only the first pass counts.

        Answers need support only where they are judged `by_sight`.
        """
        codes, shut = self._codes, self._shut
        first = np.argsort(np.concatenate(folds)[: len(codes)])
        mistaken = margins(np.where(self._rivals, scores[first], -1e9), codes) < 0
        if not by_sight:
            self.adopt(Record(mistaken, [0.0] * len(self._starts)))
            return
        nearness = nearness[first]
        nearest = np.maximum.reduceat(nearness, self._starts, axis=1)
        usual = [float(np.median(column[codes == code])) for code, column in enumerate(nearest.T)]
        full_nearness = [USUAL_NEARNESS * self._strength * each for each in usual]
        full_colour = 0.0
        if self._colours.size:
            cosines = np.zeros((len(codes), len(codes)), np.float32)
            cosines[np.ix_(shut, shut)] = self._colours @ self._colours.T
            best = without_own_fold(cosines, folds, 0)[first[shut]].max(1)
            full_colour = min(USUAL_COLOURS * float(np.median(best)), SAME_COLOURS) * self._strength
        self.adopt(Record(mistaken, full_nearness, full_colour, self._range_power(nearness)))

    def _range_power(self, nearness: np.ndarray) -> float:
        """Zero unless shut doors were taught from several ranges, which their pictures foretell."""
        ranges = self._ranges[self._ranged]
        if 2 * len(ranges) < FEW_SCANS:
            return 0.0
        expected = [self._expected_range(row) for row in nearness[self._ranged]]
        error, spread = (np.median(abs(ranges - guess)) for guess in (expected, np.median(ranges)))
        if spread < LEAST_RANGE_SPREAD or error > LOOSEST_RANGE:
            return 0.0
        return RANGE_STRICTNESS / max(float(error), TIGHTEST_RANGE) * self._strength

    def mistakes(self, nearness: np.ndarray) -> list[float]:
        """The share of held-out mistakes among each query's neighbours, weighted by nearness⁸."""
        if self._flawless:
            return [0.0] * len(nearness)
        weights = np.square(nearness, dtype=np.float64)
        weights *= weights
        weights *= weights
        return [
            wrong / (total + TINY) for wrong, total in weights.dot(self._mistake_table).tolist()
        ]

    def support(
        self, X: np.ndarray, appearance: np.ndarray, nearness: np.ndarray, guesses: list[int]
    ) -> list[float]:
        """A limit on the trust in each guess. It falls where no example of that class is near."""
        nearest = np.maximum.reduceat(nearness, self._starts, axis=1).tolist()
        limits = []
        for row, guess in enumerate(guesses):
            limit = trust(nearest[row][guess], self.record.full_nearness[guess])
            if guess == self.closed:
                limit *= self._like_a_shut_door(X[row], appearance[row], nearness[row])
            limits.append(limit)
        return limits

    def _like_a_shut_door(
        self, x: np.ndarray, appearance: np.ndarray, nearness: np.ndarray
    ) -> float:
        """Under 1 where the colours are those of no shut door, and where the echo from ahead is
        nearer than the likest shut doors gave, as from a person before an open one."""
        factor, (_, _, full_colour, range_power) = 1.0, self.record
        if full_colour > 0 and self._colours.size:
            colours = appearance[self._views.colour_columns]
            cosine = self._colours.dot(colours).max() / math.sqrt(
                colours.dot(colours) + FAINT_COLOUR
            )
            factor = trust(float(cosine), full_colour)
        if range_power:
            beyond = self._views.log_range_ahead(x) - self._expected_range(nearness)
            if beyond < 0:
                factor *= math.exp(range_power * beyond)
        return factor

    def _expected_range(self, nearness: np.ndarray) -> float:
        """The shut doors' mean log range, weighted by nearness²."""
        ranges, total = (nearness * nearness).dot(self._range_table).tolist()
        return float(ranges / (total + TINY))

    def _table(self, values: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """Two columns, which weights turn into the sum of the counted values and of the weights."""
        table = np.column_stack([np.where(counted, values, 0), counted])
        return np.repeat(table, self._variants, axis=0)
