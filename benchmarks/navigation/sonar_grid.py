"""An occupancy grid from sonar, under the sensor model of Nav2's RangeSensorLayer."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import logit

from benchmarks.navigation.planner import FLOOR
from simulator import Pose
from simulator.sonar import CONE

NAV2_TRUST = 1.2  # That layer's default `phi`.
MARKED = logit(0.8)
SURE = logit(253 / 254)  # As far as one of its byte cells goes, short of certainty.
FADE = 1.5  # Metres past `trust` at which an echo's weight is under 0.3%.


class SonarGrid:
    """Bayes' rule in each cell, with p = 1/2 + w s / 2 from each beam whose cone holds it.

    The weight w falls to 0 at the cone's edge, and to a half at `trust` metres. The shape s is -1
    well before the echo, 1 at it, and 0 behind it.
    """

    def __init__(self, trust: float) -> None:
        self._reach = reach = math.ceil((trust + FADE) / FLOOR.resolution)
        self._log_odds = np.zeros(np.add(FLOOR.cells.shape, 2 * reach), np.float32)
        self._touched = np.zeros(FLOOR.cells.shape, bool)
        y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1].astype(np.float32)
        self._distances, self._bearings = np.hypot(x, y) * FLOOR.resolution, np.arctan2(y, x)
        self._fading = (1 - np.tanh(2 * (self._distances - trust))) / 2

    @property
    def marks(self) -> np.ndarray:
        on_map = slice(self._reach, -self._reach)
        return (self._log_odds[on_map, on_map] > MARKED) | self._touched

    def clear(self) -> None:
        self._log_odds[:] = self._touched[:] = 0

    def mark(self, pose: Pose) -> None:
        """What the bumper has touched stays, though the sonar cannot hear it."""
        self._touched[FLOOR.cell(pose.x, pose.y)] = True

    def add(self, pose: Pose, ranges: np.ndarray) -> None:
        """A silent beam counts as free, or the arcs from an open door's jambs would seal it."""
        row, column = FLOOR.cell(pose.x, pose.y)
        side = 2 * self._reach + 1
        window = self._log_odds[row : row + side, column : column + side]
        spacing = math.tau / len(ranges)
        turns = (self._bearings - pose.yaw) / spacing
        for beams in (np.floor(turns), np.floor(turns) + 1):
            off_axis = (turns - beams) * (2 * spacing / CONE)
            weight = self._fading * np.maximum(1 - off_axis**2, 0)
            echo = ranges.take(beams.astype(int), mode="wrap")
            past = np.clip((self._distances / echo - 1) / FLOOR.resolution, -2, 1)
            shape = np.where(past < -1, (past + 2) ** 2 - 1, 1 - past**2)
            window += 2 * np.arctanh(weight * shape)
        np.clip(window, -SURE, SURE, out=window)
