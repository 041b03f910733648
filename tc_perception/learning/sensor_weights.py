"""How much the camera and the sonar count in the metric, chosen on held-out examples."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from tc_perception.learning.calibration import minor_classes
from tc_perception.learning.features import OPENING_FEATURES

FRONT_WIDTH = np.radians(20)
# A held-out loss from which the camera is of no use.
USELESS_LOSS = 0.75
# Augmentations are dropped if that lowers the loss by this much.
CLEAR_GAIN = 0.3


class SensorWeights(NamedTuple):
    """Weights for the camera's features, the whole ring, its forward beams and the opening ahead,
    and the ridge that suits their noise."""

    name: str
    camera: float
    ring: float
    front: float
    opening: float
    ridge: float

    def weights(self, width: int, beams: int, class_size: float) -> np.ndarray:
        """One for each feature. They grow with the number of examples, which narrows the kernel."""
        weights = np.full(width, self.camera, np.float32)
        if beams:
            ahead = np.exp(-((np.fft.fftfreq(beams) * 2 * np.pi / FRONT_WIDTH) ** 2))
            ring = self.ring / beams + self.front * ahead / ahead.sum()
            weights[-beams - OPENING_FEATURES :] = [*ring, *[self.opening] * OPENING_FEATURES]
        return weights * np.float32(min(0.55 * (class_size / 5) ** 0.45, 2.75))


CAMERA = SensorWeights("camera", 1, 0, 0, 0, ridge=0.07)
FRONT = SensorWeights("front sonar", 0.2, 0, 5, 0.35, ridge=0.7)
RING = SensorWeights("sonar ring", 0.03, 8, 1, 0, ridge=0.1)

# The held-out loss under some weights, with or without the augmentations.
Loss = Callable[[SensorWeights, bool], float]


def select_weights(loss: Loss, beams: int) -> tuple[SensorWeights, bool]:
    """The sensors' weights, and whether to augment the examples.

    A ring says as much about where the robot stands as about what it faces, and a few scans in a
    row can fit any labels by chance. So the better the camera does, the more clearly the ring must
    beat it. Augmentations are dropped where they clearly hurt, as with the classes left and right.
    """
    loss, chosen = cache(loss), CAMERA
    camera = loss(CAMERA, False)
    to_beat = camera - 3 * max(USELESS_LOSS - camera, 0)
    if beams and to_beat > 0:
        sonar = min(FRONT, RING, key=lambda weights: loss(weights, False))
        chosen = sonar if loss(sonar, False) < to_beat else CAMERA
    return chosen, loss(chosen, True) < loss(chosen, False) + CLEAR_GAIN


def held_out_loss(scores: np.ndarray, codes: np.ndarray) -> float:
    """The squared hinge loss of the worst pair of classes. 0 is perfect, and 1 is chance."""
    own = codes[:, None] == np.arange(scores.shape[1])
    losses = np.clip(1 - (scores[own][:, None] - scores), 0, 2) ** 2 * ~own
    major = ~minor_classes(own.sum(0))
    by_pair = ((own / own.sum(0)).T @ losses)[major][:, major]
    return float((by_pair + by_pair.T).max() / 2)
