"""Views of a vector: what a metric may measure in place of the raw columns.

Each encoder's view gives *features*, scaled so that unrelated scenes are about 1 apart, and an
*appearance*, whose cosine says whether two pictures show the same place.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tc_perception.layout import GRID, ORIENTATIONS, Layout

CELLS = GRID * GRID
ZOOM = 1.2
RING_WEIGHT = 1.5
OPENINGS = 2
OPENING_DEPTH = 0.4

LineFilter = Callable[[int], np.ndarray]


class Seen(NamedTuple):
    """One row a vector. `features` ends with `Views.sonar_width` columns from the sonar."""

    features: np.ndarray
    appearance: np.ndarray


class Views:
    """Columns that have no known arrangement, such as an embedding, taken as they are."""

    #: The cosine that unrelated scenes reach by chance, and the share of the taught examples'
    #: usual cosine that a query must reach. See familiarity.py.
    chance_likeness = 0.3
    likeness_share = 0.88
    #: A squared appearance length below which there is nothing to see.
    faint = 1e-6
    #: Whether the columns' mean is the picture's brightness.
    has_brightness = False
    #: The part of the appearance that is colour alone.
    colour_columns = slice(0)

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.sonar_width = layout.beams + OPENINGS if layout.beams else 0
        aside = max(round(layout.beams / 24), 1)
        self._ahead = layout.image_width + np.array([-aside, 0, aside]) % max(layout.beams, 1)
        self._rises = np.diff(np.eye(3, dtype=np.float32)) * (layout.max_range / OPENING_DEPTH)

    def see(self, X: np.ndarray) -> Seen:
        image = X[:, : self.layout.image_width]
        return Seen(self._with_sonar(X, image * np.float32(0.6)), image)

    def balanced(self, X: np.ndarray) -> np.ndarray:
        """The features, with the ring scaled to count about as much as the picture."""
        features = self.see(X).features
        if self.layout.beams:
            features[:, -self.sonar_width :] *= np.sqrt(RING_WEIGHT / self.layout.beams)
        return features

    def variants(self, X: np.ndarray) -> list[np.ndarray]:
        """The same scenes as the robot might have met them, most useful first."""
        return []

    def log_range_ahead(self, x: np.ndarray) -> float:
        """Of the middle one of a vector's three forward ranges, or NaN without two of them."""
        if not self.layout.beams:
            return math.nan
        ahead = sorted(r for r in x.take(self._ahead).tolist() if not math.isnan(r))
        return math.log(max(ahead[1], 0.01)) if len(ahead) > 1 else math.nan

    def _with_sonar(self, X: np.ndarray, *parts: np.ndarray) -> np.ndarray:
        """Appends the beams, and the *opening*: how far the middle and the longest of the three
        forward ranges each exceed the next shorter. A shut leaf is flat at any distance."""
        if not self.layout.beams:
            return np.concatenate(parts, axis=1)
        ahead = X.take(self._ahead, axis=1)
        ahead.sort()
        opening = np.tanh(ahead.dot(self._rises))
        return np.concatenate((*parts, X[:, self.layout.image_width :], opening), axis=1)


class _CellViews(Views):
    """Vectors that start with a grid of cells, which can be mirrored and zoomed."""

    likeness_share = 0.4
    mirrored_channels: np.ndarray

    def variants(self, X: np.ndarray) -> list[np.ndarray]:
        cells = X[:, : self.layout.image_width].reshape(len(X), GRID, GRID, -1)
        sonar = X[:, self.layout.image_width :]
        opposite = sonar[:, -np.arange(sonar.shape[1])]
        opposite = np.where(np.isnan(sonar + opposite), sonar, opposite)  # Gaps stay in place.
        mirror = cells[:, :, ::-1, self.mirrored_channels], opposite
        zooms = [
            ((_zoom(factor) @ cells.reshape(len(X), CELLS, -1)), sonar)
            for factor in (ZOOM, 1 / ZOOM)
        ]
        return [np.hstack([image.reshape(len(X), -1), ring]) for image, ring in (mirror, *zooms)]


class GridViews(_CellViews):
    """Three views of the RGB grid, which a change of exposure or white balance leaves alone.

    All start from log brightness and two log colour ratios.
    *steps*: the saturated difference between neighbouring cells, sharp and blurred sideways.
    *contrast*: the size of those steps, pooled, which survives a shift of the camera.
    *palette*: each row's colours less the frame's mean, sorted, so their place does not matter.
    """

    chance_likeness = 0.25
    faint = 4.0
    has_brightness = True
    colour_columns = slice(2 * GRID * (GRID - 1), None)
    mirrored_channels = np.arange(3)

    DARK = 0.04  # asinh(x / DARK) is a logarithm that flattens near black, where noise rules.
    BRIGHTNESS_STEP = 0.15
    COLOUR_STEP = 0.05

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        opponents = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / [[3], [2**0.5], [6**0.5]]
        steps = [[self.BRIGHTNESS_STEP], [self.COLOUR_STEP], [self.COLOUR_STEP]]
        self._opponents = (opponents / steps).astype(np.float32)
        line, step = np.eye(GRID), np.diff(np.eye(GRID), axis=0)
        differences = np.vstack([np.kron(step, line), np.kron(line, step)])
        palette = (np.eye(CELLS) - 1 / CELLS) * self.COLOUR_STEP * 0.19
        self._spatial = np.ascontiguousarray(np.vstack([differences, palette]).T, np.float32)

        sideways = _over_steps(np.eye, lambda n: _blur(n, 1.5, n))
        values, vectors = np.linalg.eigh(np.eye(len(sideways)) + 1.5 * sideways.T @ sideways)
        self._soften = ((vectors * np.sqrt(values)) @ vectors.T).astype(np.float32)
        pooling = _over_steps(lambda n: _blur(n, 0.8, 7), lambda n: _blur(n, 1.3, 4))
        self._pool = np.ascontiguousarray(pooling.T, np.float32)
        step_scale = np.repeat([0.040, 0.032, 0.032], len(sideways))
        contrast_scale = np.repeat([0.26, 0.11, 0.11], len(pooling))
        rest = np.ones(2 * CELLS + self.sonar_width)
        self._scale = np.concatenate([step_scale, contrast_scale, rest]).astype(np.float32)

    def see(self, X: np.ndarray) -> Seen:
        count, steps_wide = len(X), len(self._soften)
        logs = np.arcsinh(X[:, : 3 * CELLS] / self.DARK).reshape(count, CELLS, 3)
        # For one vector, a product for each plane is twice as quick as one for all three.
        stack = (3, 1, CELLS) if count == 1 else (-1, CELLS)
        planes = (self._opponents @ logs.transpose(0, 2, 1)).reshape(stack) @ self._spatial
        steps = np.tanh(planes[..., :steps_wide])
        palette = planes.reshape(count, 3, -1)[:, 1:, steps_wide:].reshape(count, 2, GRID, GRID)
        palette.sort()
        features = self._with_sonar(
            X,
            (steps @ self._soften).reshape(count, -1),
            (np.abs(steps) @ self._pool).reshape(count, -1),
            palette.reshape(count, -1),
        )
        features *= self._scale
        return Seen(features, steps.reshape(count, -1))


class EdgeViews(_CellViews):
    """The histograms as they are. Their appearance leaves out what all built scenes share:
    how busy each cell is, and how common each orientation is."""

    chance_likeness = 0.3
    likeness_share = 0.72
    faint = 0.1
    mirrored_channels = -np.arange(ORIENTATIONS)

    def see(self, X: np.ndarray) -> Seen:
        image = X[:, : self.layout.image_width]
        cells = image.reshape(len(X), CELLS, ORIENTATIONS)
        cells = cells - cells.mean(1, keepdims=True)
        cells -= cells.mean(2, keepdims=True)
        return Seen(self._with_sonar(X, image * np.float32(0.3)), cells.reshape(len(X), -1))


@lru_cache(maxsize=8)
def views_of(layout: Layout) -> Views:
    return {"grid": GridViews, "edges": EdgeViews}.get(layout.encoder, Views)(layout)


def _zoom(factor: float) -> np.ndarray:
    """Bilinear magnification of the grid about its centre, as a matrix over the cells."""
    cell, centre = np.arange(GRID), (GRID - 1) / 2
    source = np.clip((cell - centre) / factor + centre, 0, GRID - 1)
    line = np.maximum(1 - np.abs(source[:, None] - cell), 0).astype(np.float32)
    return np.kron(line, line)


def _blur(length: int, sigma: float, samples: int) -> np.ndarray:
    """Gaussian means over a line of cells, at evenly spread places."""
    places = (np.arange(samples) + 0.5) * length / samples - 0.5
    bell = np.exp(-0.5 * ((places[:, None] - np.arange(length)) / sigma) ** 2)
    return bell / bell.sum(1, keepdims=True)


def _over_steps(down: LineFilter, across: LineFilter) -> np.ndarray:
    """A separable filter as one matrix over the 9x10 downward and the 10x9 sideways steps."""
    first = np.kron(down(GRID - 1), across(GRID))
    second = np.kron(down(GRID), across(GRID - 1))
    return np.block([[first, np.zeros_like(first)], [np.zeros_like(second), second]])
