"""Random colours and materials for one door and its rooms."""

from __future__ import annotations

import colorsys

import cv2
import mujoco
import numpy as np

from simulator.model import add_material
from simulator.plan import Colour
from simulator.textures import SIZE, blocks, books, noise, poster

PICTURES = ("picture0", "picture1", "picture2", "poster", "notice")
CLUTTER = ("", "", "wood", "fabric", "picture0", "picture1", "books", "cupboard", "pattern")
# The shares of a leaf's finishes.
FINISHES = {"paint": 0.42, "wood": 0.28, "boards": 0.08, "weathered": 0.12, "metal": 0.1}


def any_colour(rng: np.random.Generator) -> Colour:
    return colorsys.hsv_to_rgb(rng.random(), 0.9 * rng.random() ** 1.5, rng.uniform(0.08, 0.95))


def pale_colour(rng: np.random.Generator) -> Colour:
    hue = rng.uniform(0.05, 0.17) if rng.random() < 0.6 else rng.random()
    return colorsys.hsv_to_rgb(hue, 0.35 * rng.random() ** 2, rng.uniform(0.7, 1.0))


def wood_colour(rng: np.random.Generator) -> Colour:
    value = rng.uniform(0.12, 0.85)
    return colorsys.hsv_to_rgb(
        0.01 + value * rng.uniform(0.05, 0.12), rng.uniform(0.4, 0.85), value
    )


def furnishing_colour(rng: np.random.Generator) -> Colour:
    return (any_colour, pale_colour, wood_colour)[rng.integers(3)](rng)


def add_materials(spec: mujoco.MjSpec, rng: np.random.Generator) -> None:
    def add(name: str, image: np.ndarray, **properties: object) -> None:
        image = image if image.ndim == 3 else np.dstack([image] * 3)
        add_material(spec, name, image, **{"specular": 0, **properties})

    gloss = {"specular": rng.random() ** 2, "shininess": rng.uniform(0.1, 0.9)}
    grain = 0.85 + rng.uniform(0.02, 0.1) * (noise(rng, 3, 48) + noise(rng, 4, 8))
    add("wood", grain, **gloss)
    add("paint", 0.93 + rng.uniform(0, 0.03) * noise(rng, 5, 3), **gloss)
    add("boards", grain * blocks(rng, 1, 2 ** int(rng.integers(2, 5)), 0.05), **gloss)
    add("weathered", _weathered(rng), **gloss)
    streaks = noise(rng, 1, 6) + 0.5 * noise(rng, 2, 24) + noise(rng, int(rng.integers(2, 9)), 2)
    add("metal", 0.7 + rng.uniform(0.04, 0.18) * streaks, specular=1, shininess=0.8)
    folds = noise(rng, 1, int(rng.integers(8, 30))) + 0.4 * noise(rng, 3, 12)
    add("curtain", 0.8 + rng.uniform(0.05, 0.15) * folds, emission=0.5 * rng.random())
    add("pattern", _pattern(rng))
    add("fabric", 0.75 + 0.15 * noise(rng, 2, 24) + 0.05 * noise(rng, 30, 30))
    add("cupboard", 0.9 * blocks(rng, rng.choice((1, 4)), 2, 0.03))
    add("books", books(rng))
    add("poster", poster(rng))
    add("notice", _notice(rng))
    for name in PICTURES[:3]:
        add(name, _dead_leaves(rng))
    add("outdoors", _outdoors(rng), emission=0.7)
    add("frosted", 0.7 + 0.2 * noise(rng, 4, 2) + 0.04 * noise(rng, 48, 32), emission=rng.random())
    add("reflection", 0.4 + 0.6 * cv2.blur(_dead_leaves(rng), (5, 9)), specular=1)
    spec.add_material(name="glow", emission=1, specular=0)
    for side in ("near", "far"):
        add(f"{side}_wall", _wall(rng), texuniform=True, texrepeat=rng.uniform(0.6, 2, 2))
        add(f"{side}_floor", _floor(rng), texuniform=True, texrepeat=[rng.uniform(0.8, 3)] * 2)


def _wall(rng: np.random.Generator) -> np.ndarray:
    kind = rng.random()
    if kind < 0.12:
        rows, columns = 2 ** rng.integers(2, 5, 2)
        return 0.85 * blocks(rng, rows, columns, rng.uniform(0, 0.12))
    if kind > 0.8:
        return _pattern(rng) if kind > 0.9 else _weathered(rng)
    rough = 0.08 if kind < 0.22 else 0.01
    return 0.92 + rough * (noise(rng, 4, 4) + noise(rng, 40, 40))


def _weathered(rng: np.random.Generator) -> np.ndarray:
    """Stains at every scale, as on stone, old wood or peeling paint."""
    stains = [rng.random() * noise(rng, side, side) for side in (3, 6, 12, 24, 48)]
    return 0.75 + rng.uniform(0.05, 0.16) * np.sum(stains, axis=0)


def _pattern(rng: np.random.Generator) -> np.ndarray:
    """A repeated motif, as on tiles, wallpaper or a rug."""
    side = SIZE // 2 ** int(rng.integers(2, 5))
    motif = cv2.resize(_dead_leaves(rng)[:48, :48], (side, side), interpolation=cv2.INTER_AREA)
    mirrored = np.pad(motif, ((0, SIZE - side), (0, SIZE - side), (0, 0)), "symmetric")
    return 0.8 + rng.uniform(0.5, 1.5) * (mirrored - motif.mean())


def _floor(rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.15:
        return _pattern(rng)
    rows, columns = [(2, 2), (4, 4), (2, 16), (16, 2), (1, 1)][rng.integers(5)]
    pattern = blocks(rng, rows, columns, rng.uniform(0, 0.12))
    return 0.85 * pattern + rng.uniform(0, 0.07) * (noise(rng, 48, 48) + noise(rng, 5, 5))


def _dead_leaves(rng: np.random.Generator) -> np.ndarray:
    """Overlapping shapes of all sizes, which have the statistics of a photograph."""
    palette = np.array([furnishing_colour(rng) for _ in range(6)])
    image = np.ones((SIZE, SIZE, 3)) * palette[0]
    for radius in np.sort(rng.uniform(0.025, 0.4, rng.integers(20, 120)) ** -1)[::-1]:
        colour = (palette[rng.integers(6)] * rng.uniform(0.6, 1.3)).tolist()
        (x, y), (a, b) = rng.integers(SIZE, size=2), (radius * rng.uniform(0.3, 2, 2)).astype(int)
        if rng.random() < 0.5:
            cv2.rectangle(image, (x - a, y - b), (x + a, y + b), colour, -1)
        else:
            cv2.ellipse(image, (x, y), (a, b), rng.uniform(0, 180), 0, 360, colour, -1)
    return image


def _notice(rng: np.random.Generator) -> np.ndarray:
    image, ink = np.full((SIZE, SIZE, 3), 240, np.uint8), rng.integers(120, size=3).tolist()
    for line in range(22, SIZE, rng.integers(16, 40)):
        text = "".join(map(chr, rng.integers(ord("a"), ord("z"), rng.integers(4, 10))))
        cv2.putText(image, text, (10, line), cv2.FONT_HERSHEY_SIMPLEX, 0.6, ink, 2)
    return image / 255


def _outdoors(rng: np.random.Generator) -> np.ndarray:
    """Sky, then foliage, then buildings and whatever else stands on the ground."""
    height = np.linspace(1, 0, SIZE)[:, None] + 0.1 * noise(rng, 8, 12) + 0.05 * noise(rng, 40, 40)
    foliage = (0.8 + 0.4 * noise(rng, 50, 60))[..., None] * (0.3, 0.45, 0.2)
    low = np.where(height[..., None] < rng.uniform(0, 0.5), _dead_leaves(rng), foliage)
    return np.where(height[..., None] > rng.uniform(0.4, 0.9), (0.85, 0.93, 1.0), low)
