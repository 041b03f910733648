"""What each learning method gives to `AbstainingClassifier`."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from tc_perception.learning.features import Features


class Scores(NamedTuple):
    """`values` is queries by classes, and the highest wins.

    Where the method knows them, `nearest` is each query's nearest example, and `local_error`
    has, for each class, the share of held-out errors involving it among the query's neighbours.
    """

    values: np.ndarray
    nearest: np.ndarray | None = None
    local_error: np.ndarray | None = None


class Scorer(Protocol):
    def score(self, features: Features) -> Scores: ...

    def state(self) -> dict[str, np.ndarray]:
        """What was learned, as plain arrays."""


class Fit(NamedTuple):
    """A fitted scorer, with the scores of each fold in turn as if it had not been learned from.

    `summary` names the parts of the metric, with their shares. `absolute_scale` says that the
    margins between scores have the scale of `DiscriminantKNN` on pictures. `drew_on` names the
    support tasks that were used, the most useful first.
    """

    scorer: Scorer
    held_out: np.ndarray
    summary: dict[str, float]
    absolute_scale: bool = False
    drew_on: tuple[str, ...] = ()
