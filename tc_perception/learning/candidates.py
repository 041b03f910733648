"""The default method's metric: built-in candidates, and the task clusters that are related."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from tc_perception.learning.calibration import balance, margins
from tc_perception.learning.clusters import TaskClusters
from tc_perception.learning.examples import Examples
from tc_perception.learning.metric import separation

FRONT_WIDTH = np.radians(20)
CLEAR_GAIN = 0.03
CLEAR_SHARE = 0.2
LUCK = 0.1
BUILT_IN_SHARE = 0.05
COMPARED_ROWS = 200

Option = TypeVar("Option")


class Senses(NamedTuple):
    """Weights for the camera's features, for every beam, and for the forward beams on top."""

    name: str
    camera: float
    ring: float
    front: float

    def weights(self, width: int, beams: int) -> np.ndarray:
        """One for each feature. A ring's total weight does not depend on its number of beams."""
        angles = np.abs(np.fft.fftfreq(beams) * 2 * np.pi) if beams else np.zeros(0)
        ahead = np.exp(-((angles / FRONT_WIDTH) ** 2))
        sonar = self.ring / max(beams, 1) + self.front * ahead / max(ahead.sum(), 1)
        return np.concatenate([np.full(width - beams, self.camera), sonar]).astype(np.float32)


# In order of trust. A ring says as much about where the robot stands as about the door, so more
# sonar has to earn its place.
SENSES = (
    Senses("camera", 1, 0, 0),
    Senses("camera and sonar", 1, 1.5, 0.2),
    Senses("camera and front sonar", 1, 1.5, 4),
    Senses("sonar ring", 0.1, 8, 1),
    Senses("front sonar", 0.1, 0, 6),
)


def sharpening(count: int) -> float:
    """A factor on every weight. The denser the examples, the nearer a neighbour must be."""
    return min(0.7 * (count / 10) ** 0.35, 2.5)


def held_out_loss(scores: np.ndarray, codes: np.ndarray) -> float:
    """The mean squared shortfall of the margins from 1: 0 is perfect, and 1 knows nothing."""
    return float(balance(codes) @ np.clip(1 - margins(scores, codes), 0, 2) ** 2)


def first_unless_beaten(options: Sequence[Option], loss: Callable[[Option], float]) -> Option:
    """Go through the options in order, and change only for a clearly lower loss."""
    best, *others = options
    if others:
        lowest = loss(best)
        for option in others:
            if (value := loss(option)) < (1 - CLEAR_SHARE) * lowest - CLEAR_GAIN:
                best, lowest = option, value
    return best


def cluster_shares(
    clusters: TaskClusters, candidates: np.ndarray, examples: Examples, features: np.ndarray
) -> np.ndarray:
    """Each candidate cluster's share of the metric. What is left goes to the built-in views.

    A cluster earns a share by raising r(t) over the built-in metric by more than luck would. It is
    judged only on examples that it was not learned from.
    """
    rows = examples.sample(COMPARED_ROWS)
    codes, features = examples.codes[rows], features[rows]
    seen = clusters.has_seen(examples.take(rows))
    gains = np.zeros(len(candidates))
    for index, cluster in enumerate(candidates):
        fresh = ~seen[cluster]
        if len(np.unique(codes[fresh])) > 1:
            metrics = clusters.cluster_metrics[cluster], np.ones(features.shape[1], np.float32)
            borrowed, own = (separation(features[fresh], codes[fresh], d) for d in metrics)
            gains[index] = np.log((borrowed + 1e-9) / (own + 1e-9)) - LUCK
    if gains.max(initial=0) <= 0:
        return np.zeros(len(candidates))
    shares = np.maximum(gains, 0) ** 2
    return shares / shares.sum() * gains.max() / (gains.max() + BUILT_IN_SHARE)
