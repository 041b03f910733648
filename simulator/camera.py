"""A cheap colour camera: soft lens, vignetting, imperfect automatic exposure and sensor noise."""

from __future__ import annotations

import math

import cv2
import numpy as np

HEIGHT = 1.0
TILT = math.radians(10)
VERTICAL_FOV = math.radians(50)
HALF_FOV = math.atan(math.tan(VERTICAL_FOV / 2) * 4 / 3)  # Horizontal, for a 4:3 frame.

TARGET_LEVEL = 135.0
CORRECTION = 0.7  # The share of an exposure error, in stops, that the camera takes out.
SETTLING_TIME = 0.6
EXPOSURE_ERROR = 0.08
BALANCE_ERROR = 0.02
READ_NOISE = 2.0  # Grey levels at a gain of 1.
VIGNETTING = 0.25


class Camera:
    """Turns rendered pictures into frames. Its one piece of state is the exposure."""

    def __init__(self, width: int, height: int) -> None:
        x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
        falloff = 255 * (1 - VIGNETTING * (x**2 + y**2) / 2)
        self._vignette = np.dstack([falloff.astype(np.uint8)] * 3)
        # Drawing fresh noise costs more than rendering, so each frame takes a window of this.
        noise = np.random.default_rng(0).normal(128, 32, 2 * self._vignette.size)
        self._noise = noise.clip(0, 255).round().astype(np.uint8)
        self._log_gains: np.ndarray | None = None

    def reset(self) -> None:
        self._log_gains = None

    def develop(self, ideal: np.ndarray, rng: np.random.Generator, dt: float | None) -> np.ndarray:
        """The frame `dt` seconds after the last one, or with settled exposure if that is None."""
        level = max(float(np.mean(cv2.mean(ideal)[:3])), 1.0)
        wanted = CORRECTION * math.log(TARGET_LEVEL / level)
        log_gains = wanted + rng.normal(0, EXPOSURE_ERROR) + rng.normal(0, BALANCE_ERROR, 3)
        if dt is not None and self._log_gains is not None:
            log_gains += (self._log_gains - log_gains) * math.exp(-dt / SETTLING_TIME)
        self._log_gains = log_gains
        gains = np.exp(log_gains)

        soft = cv2.GaussianBlur(ideal, (3, 3), 0.6)
        exposed = cv2.transform(cv2.multiply(soft, self._vignette, scale=1 / 255), np.diag(gains))
        start = rng.integers(ideal.size)
        noise = self._noise[start : start + ideal.size].reshape(ideal.shape)
        weight = READ_NOISE * float(gains.mean()) / 32
        return cv2.addWeighted(exposed, 1.0, noise, weight, -128 * weight)
