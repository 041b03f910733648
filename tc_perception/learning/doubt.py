"""When to say `unknown`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Assessment(NamedTuple):
    """One entry a query."""

    labels: np.ndarray
    guesses: np.ndarray
    confidence: np.ndarray
    nearest: np.ndarray
    reasons: np.ndarray
