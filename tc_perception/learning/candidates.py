"""The default method's metric: built-in candidates, and the task clusters that are related."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from tc_perception.learning.clustering.clusters import TaskClusters
from tc_perception.learning.examples import Examples
from tc_perception.learning.metric import centred, separation
from tc_perception.learning.views import OPENINGS

FRONT_WIDTH = np.radians(20)
ENOUGH = 0.1
BLIND = 0.75
FEW_SCANS = 30
CLEAR_GAIN = 0.03
CLEAR_SHARE = 0.3
LUCK = 0.22  # in log r(t), over the square root of the number of examples
BUILT_IN_SHARE = 0.05
COMPARED_ROWS = 200

Option = TypeVar("Option")


class Senses(NamedTuple):
    """Weights for the camera's features, the whole ring, its forward beams and the opening ahead.

    `ridge` is how loosely the examples are fitted.
    """

    name: str
    camera: float
    ring: float
    front: float
    opening: float
    ridge: float

    def weights(self, width: int, beams: int, count: int) -> np.ndarray:
        """One for each feature. They grow with the `count` of examples: the denser those are,
        the nearer a neighbour must be."""
        weights = np.full(width, self.camera, np.float32)
        if beams:
            ahead = np.exp(-((np.fft.fftfreq(beams) * 2 * np.pi / FRONT_WIDTH) ** 2))
            ring = self.ring / beams + self.front * ahead / ahead.sum()
            weights[-beams - OPENINGS :] = np.append(ring, [self.opening] * OPENINGS)
        return weights * np.float32(min(0.55 * (count / 10) ** 0.45, 2.75))


CAMERA = Senses("camera", 1, 0, 0, 0, ridge=0.03)
BOTH = Senses("camera and sonar", 1, 1.5, 0.2, 0.04, ridge=0.03)
FRONT = Senses("front sonar", 0.2, 0, 5, 0.35, ridge=0.7)
RING = Senses("sonar ring", 0.03, 8, 1, 0, ridge=0.1)


def choose_senses(loss: Callable[[Senses], float], count: int) -> Senses:
    """The balance of camera and sonar, given each candidate's held-out loss on `count` examples.

    A ring says as much about where the robot stands as about the door, and a few scans in a row
    can fit any labels by chance. So a camera that is enough works alone, one that is useful leads,
    and only where it is blind does the sonar take over.
    """
    loss = cache(loss)
    if loss(CAMERA) > BLIND:
        sonar_led = first_unless_beaten((FRONT, RING), loss)
        if loss(sonar_led) < loss(CAMERA):
            return sonar_led
    elif loss(CAMERA) < ENOUGH or count < FEW_SCANS:
        return CAMERA
    return first_unless_beaten((BOTH, CAMERA), loss)


def held_out_loss(scores: np.ndarray, codes: np.ndarray) -> float:
    """For the worst pair of classes, the mean squared shortfall of the right one's lead from 1.

    0 is perfect, and 1 knows nothing.
    """
    own = codes[:, None] == np.arange(scores.shape[1])
    shortfalls = np.clip(1 - (scores[own][:, None] - scores), 0, 2) ** 2 * ~own
    by_pair = (own / own.sum(0)).T @ shortfalls
    return float((by_pair + by_pair.T).max() / 2)


def first_unless_beaten(options: Sequence[Option], loss: Callable[[Option], float]) -> Option:
    """Go through the options in order, and change only for a clearly lower loss."""
    best, *others = options
    if others:
        lowest = loss(best)
        for option in others:
            if (value := loss(option)) < (1 - CLEAR_SHARE) * lowest - CLEAR_GAIN:
                best, lowest = option, value
    return best


class Loan(NamedTuple):
    """What the related clusters lend: a factor on each feature's weight, each cluster's share by
    title, and whether any of them was learned from some of the examples at hand."""

    factors: np.ndarray
    shares: dict[str, float]
    has_seen: bool

    def reweigh(self, weights: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The weights times the factors, scaled to leave the mean distance as it was."""
        if not self.shares:
            return weights
        mixed, spread = weights * self.factors, centred(features).var(0) + 1e-12
        return (mixed * (weights @ spread) / (mixed @ spread)).astype(np.float32)


def borrow(
    clusters: TaskClusters | None, T: int | None, examples: Examples, features: np.ndarray
) -> Loan:
    """Mix the metrics of the clusters that raise r(t) over the built-in one by more than luck."""
    equal = np.ones(features.shape[1], np.float32)
    if clusters is None:
        return Loan(equal, {}, False)
    rows, seen = examples.sample(COMPARED_ROWS), clusters.has_seen(examples)
    offered = clusters.candidates(T)
    gains = np.zeros(len(offered))
    for index, cluster in enumerate(offered):
        fresh = rows[~seen[cluster, rows]]  # A cluster is no judge of the rows that it was given.
        if len(np.unique(examples.codes[fresh])) > 1:
            borrowed, own = (
                separation(features[fresh], examples.codes[fresh], weights) + 1e-9
                for weights in (clusters.cluster_metrics[cluster], equal)
            )
            gains[index] = np.log(borrowed / own) - LUCK / np.sqrt(len(fresh))
    best = np.argsort(-gains)[: np.count_nonzero(gains > 0)]
    if not best.size:
        return Loan(equal, {}, False)
    used, gains = offered[best], gains[best]
    shares = gains**2 / (gains**2).sum() * gains[0] / (gains[0] + BUILT_IN_SHARE)
    return Loan(
        1 - shares.sum() + shares @ clusters.cluster_metrics[used],
        dict(zip(map(clusters.title, used), shares.tolist(), strict=True)),
        bool(seen[used].any()),
    )
