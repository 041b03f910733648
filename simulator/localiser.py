"""A localiser's estimate of the robot's pose, with an error like AMCL's."""

from __future__ import annotations

import math

import numpy as np

from simulator.drives import RATE
from simulator.plan import Pose

# Standard deviations of x, y and yaw.
ERROR_SIGMAS = (0.1, 0.1, 0.04)
# AMCL reports the spread of its whole particle cloud, which is far wider than its error.
REPORTED_SIGMAS = (0.35, 0.35, 0.3)
DRIFT_SECONDS = 5.0


class Localiser:
    """The true pose plus an error that drifts, as a first-order Gauss-Markov process."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._error = self._rng.normal(0, ERROR_SIGMAS)

    def locate(self, pose: Pose, dt: float = 1 / RATE) -> Pose:
        """The estimate `dt` seconds after the last one. With `math.inf` its error is a new draw."""
        kept = math.exp(-dt / DRIFT_SECONDS)
        fresh = self._rng.normal(0, ERROR_SIGMAS)
        self._error = kept * self._error + math.sqrt(1 - kept**2) * fresh
        return Pose(*(pose + self._error).tolist())
