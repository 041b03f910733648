"""Procedural textures. Grey ones are tinted by the colour of the surface that wears them."""

from __future__ import annotations

import cv2
import numpy as np

SIZE = 128
POSTERS = 6


def noise(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Smooth noise that tiles, with about `rows` by `columns` blobs."""
    coarse = np.tile(rng.normal(size=(rows, columns)), (3, 3))
    smooth = cv2.resize(coarse, (3 * SIZE, 3 * SIZE), interpolation=cv2.INTER_CUBIC)
    return smooth[SIZE:-SIZE, SIZE:-SIZE]


def blocks(rng: np.random.Generator, rows: int, columns: int, spread: float) -> np.ndarray:
    """Tiles or boards of uneven shade, with dark joints."""
    shades = 1 + spread * rng.normal(size=(rows, columns))
    image = np.kron(shades, np.ones((SIZE // rows, SIZE // columns)))
    image[:: SIZE // rows] *= 0.7
    image[:, :: SIZE // columns] *= 0.7
    return image


def poster(rng: np.random.Generator) -> np.ndarray:
    image = np.ones((SIZE, SIZE, 3)) * rng.uniform(0.5, 1.0, 3)
    for top, left, height, width in rng.integers(8, SIZE // 2, (7, 4)):
        image[top * 3 // 2 :, left * 3 // 2 :][:height, :width] = rng.uniform(0.1, 0.9, 3)
    return image


def books(rng: np.random.Generator) -> np.ndarray:
    spines = rng.uniform(0.1, 0.6, (4, 16, 1)) + rng.uniform(0, 0.3, (4, 16, 3))
    image = np.kron(spines, np.ones((SIZE // 4, SIZE // 16, 1)))
    image[np.arange(SIZE) % (SIZE // 4) < 8] = 0.12
    return image


def floor_textures(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Floors as RGB in [0, 1]; they repeat."""
    floors = {
        "stone": (blocks(rng, 2, 2, 0.08), (0.66, 0.62, 0.56)),
        "lino": (blocks(rng, 4, 4, 0.06), (0.56, 0.54, 0.46)),
        "tiles": (blocks(rng, 4, 4, 0.04), (0.60, 0.62, 0.62)),
        "parquet": (blocks(rng, 2, 16, 0.10), (0.60, 0.43, 0.26)),
        "blue_carpet": (1 + 0.08 * noise(rng, 64, 64), (0.32, 0.37, 0.46)),
        "brown_carpet": (1 + 0.08 * noise(rng, 64, 64), (0.42, 0.33, 0.28)),
        "concrete": (1 + 0.05 * noise(rng, 12, 12), (0.50, 0.50, 0.48)),
    }
    return {
        name: (pattern + 0.03 * noise(rng, 5, 5))[..., None] * colour
        for name, (pattern, colour) in floors.items()
    }


def panel_textures(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Walls, doors and pictures as RGB in [0, 1]; each is stretched over its panel."""
    wood = 0.88 + 0.06 * noise(rng, 3, 40) + 0.03 * noise(rng, 4, 6)
    panels = wood.copy()
    for top, bottom in ((10, 56), (68, 116)):
        for left in (14, 70):
            cv2.rectangle(panels, (left, top), (left + 44, bottom), (0.5,), 3)
    steel = 0.9 + 0.03 * noise(rng, 60, 3)
    steel[-20:] = 0.55
    grey = {
        "plaster": 0.95 + 0.014 * noise(rng, 4, 8) + 0.012 * noise(rng, 48, 64),
        "paint": 0.95 + 0.015 * noise(rng, 6, 4),
        "wood": wood,
        "panels": panels,
        "steel": steel,
        "cupboard": 0.92 * blocks(rng, 1, 2, 0.03),
    }
    return {
        **{name: np.dstack([image] * 3) for name, image in grey.items()},
        **{f"poster{index}": poster(rng) for index in range(POSTERS)},
        "books": books(rng),
    }
