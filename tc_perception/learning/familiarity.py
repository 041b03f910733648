"""Whether a query looks like anything that was taught, whatever the learner makes of it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tc_perception.learning.folds import without_own_fold
from tc_perception.learning.metric import row_squares
from tc_perception.learning.views import Views

NIGHT = 0.05
SPREAD = 0.1


class Familiarity:
    """Likeness is the cosine between appearances. The examples are in class order.

    Each length is padded by the view's `faint`, so a blank picture is like another blank one and
    unlike all else.
    """

    def __init__(self, views: Views, X: np.ndarray, codes: np.ndarray) -> None:
        self._views, self._codes = views, codes
        self._faint = np.float32(views.faint)
        self._starts = np.flatnonzero(np.diff(codes, prepend=-1))
        self.appearance = views.see(X).appearance
        lengths = self._lengths(self.appearance)
        self._directions = self.appearance / lengths
        self._padding = self._faint / lengths.T
        self._mean = np.full(views.layout.image_width, 1 / views.layout.image_width, np.float32)
        darkest = float((X[:, : len(self._mean)] @ self._mean).min())
        self._night = min(NIGHT, darkest / 2) if views.has_brightness and darkest > 0 else -np.inf

    def likeness(self, appearance: np.ndarray) -> np.ndarray:
        """Queries by examples."""
        products = appearance.dot(self._directions.T)
        products += self._padding
        products /= self._lengths(appearance)
        return products

    def by_class(self, likeness: np.ndarray) -> np.ndarray:
        """Each query's likeness to the best-matching example of each class."""
        return np.maximum.reduceat(likeness, self._starts, axis=1)

    def too_dark(self, X: np.ndarray) -> np.ndarray:
        """Nearly black, and much darker than anything taught."""
        return X[:, : len(self._mean)].dot(self._mean) < self._night

    def held_out(self, likeness: np.ndarray, folds: Sequence[np.ndarray]) -> np.ndarray:
        """`by_class` for the rows of each fold in turn, with that fold's examples forgotten."""
        return self.by_class(without_own_fold(likeness, folds, -1))

    def limits(self, likeness: np.ndarray, folds: Sequence[np.ndarray]) -> np.ndarray:
        """The least likeness at which each class may be answered.

        It is a share of what held-out examples usually reach, and no less than chance. Only where
        the taught pictures are themselves no more alike than chance does it give way.
        """
        codes = self._codes[np.concatenate(folds)]
        own = self.held_out(likeness, folds)[np.arange(len(codes)), codes]
        usual = np.array([np.median(own[codes == code]) for code in range(len(self._starts))])
        if usual.max() < self._views.chance_likeness:
            return np.full(len(usual), max(usual.max(), 0) - SPREAD)
        return np.maximum(self._views.likeness_share * usual, self._views.chance_likeness)

    def _lengths(self, appearance: np.ndarray) -> np.ndarray:
        return np.sqrt(row_squares(appearance) + self._faint)
