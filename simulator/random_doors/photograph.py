"""From a flat rendering and its depths to a picture from an arbitrary camera in arbitrary light."""

from __future__ import annotations

import cv2
import numpy as np

from simulator.lighting import tint

# Enough for a model of these pictures to accept a monochrome camera.
GREY_SHARE = 0.15


def relight(
    rgb: np.ndarray, points: np.ndarray, beyond: np.ndarray, gain: float, rng: np.random.Generator
) -> np.ndarray:
    """Float RGB with the light that the renderer lacks. `points` is each pixel's place in metres.

    What is `beyond` the door is `gain` times as bright. Corners are shaded, the light is uneven,
    and there may be a patch of sun.
    """
    y = points[..., 1].clip(-8, 8)
    hollows = [np.clip((y - cv2.blur(y, (n, n))) / (0.01 * n), 0, 1) for n in (5, 21)]
    light = 1 - rng.uniform(0.03, 0.25) * np.sum(hollows, axis=0)
    for wavelength in (5.0, 1.5):
        wave = points @ rng.normal(0, 3 / wavelength, 3).astype(np.float32)
        light *= 1 + np.sin(wave + rng.uniform(0, 6)) * rng.uniform(0, 0.07 * wavelength)
    if rng.random() < 0.15:
        edges = points @ rng.normal(0, 1.2, (3, 2)).astype(np.float32) + rng.uniform(0, 6)
        sun = np.clip(np.sin(edges).min(2) * rng.uniform(3, 40), 0, 1)
        light *= 1 + rng.uniform(0.5, 3) * sun
    far = gain * tint(np.clip(rng.normal(0, 0.8), -2.5, 2.5)) - 1
    return rgb * (light / 255)[..., None] * (1 + beyond[..., None] * far.astype(np.float32))


def develop(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """uint8 RGB after exposure, glare, colour, blur, a lower resolution, noise and JPEG."""
    side = len(scene)
    level = rng.uniform(0.18, 0.7) / max(float(scene.clip(0, 1.5).mean()), 0.03)
    scene = scene * (level ** rng.uniform(0.6, 1) * np.exp(rng.normal(0, 0.05, 3))).astype("f4")
    scene += rng.uniform(0, 0.6) * cv2.blur(np.maximum(scene - 1, 0), (15, 15))
    saturation = 0.0 if rng.random() < GREY_SHARE else rng.uniform(0.6, 1.3)
    scene = cv2.transform(scene, saturation * np.eye(3) + (1 - saturation) / 3)
    curve = 255 * np.linspace(0, 1, 256) ** rng.uniform(0.75, 1.4)
    rgb = cv2.LUT(cv2.convertScaleAbs(np.maximum(scene, 0), alpha=255), curve.astype(np.uint8))
    rgb = cv2.GaussianBlur(rgb, (0, 0), 0.4 + 1.8 * rng.random() ** 4)
    if rng.random() < 0.15:
        rgb = cv2.blur(rgb, rng.permutation([1, int(rng.integers(3, 9))]).tolist())
    small = int(side * (1 - 0.7 * rng.random() ** 3))
    rgb = cv2.resize(rgb, (small, small), interpolation=cv2.INTER_AREA)
    noise = rng.standard_normal((small, small, 1), np.float32) * rng.uniform(0, 4)
    rgb = (rgb + noise).clip(0, 255).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
