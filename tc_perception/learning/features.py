"""Features of a vector for the metric to measure, in place of its raw columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tc_perception.layout import GRID, ORIENTATIONS, Layout

CELLS = GRID * GRID
ZOOM = 1.2
RING_WEIGHT = 1.5
OPENING_FEATURES = 2
OPENING_DEPTH = 0.4  # Metres.
# The most examples that are given all their augmentations, and a mirror image.
FULLY_AUGMENTED, MIRRORED = 100, 500


class Features(NamedTuple):
    """One row a vector.

    `values` are scaled so that unrelated scenes are about 1 apart, and end with the sonar's.
    The cosine between two rows of `appearance` says whether they show the same place.
    """

    vectors: np.ndarray
    values: np.ndarray
    appearance: np.ndarray


class FeatureExtractor:
    """For columns with no known arrangement, such as an embedding. They are used as they are."""

    #: The cosine that unrelated scenes reach by chance.
    chance_similarity = 0.3
    #: The share of the examples' usual cosine that a query must reach as well.
    similarity_share = 0.88
    #: The cosine from which a query is trusted in full.
    full_similarity = 0.7
    #: The squared length of an appearance that is only noise.
    noise_floor = 1e-6
    #: Whether the image columns are RGB values.
    is_rgb = False
    #: How many of the appearance's last columns are colour alone.
    colour_width = 0

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.sonar_width = layout.beams + OPENING_FEATURES if layout.beams else 0
        aside = max(round(layout.beams / 24), 1)
        self._forward = layout.image_width + np.array([-aside, 0, aside]) % max(layout.beams, 1)
        self._differences = np.diff(np.eye(3, dtype=np.float32)) * layout.max_range / OPENING_DEPTH

    def transform(self, X: np.ndarray) -> Features:
        image = X[:, : self.layout.image_width]
        return Features(X, self._with_sonar(X, image * np.float32(0.6)), image)

    def image_part(self, values: np.ndarray) -> np.ndarray:
        """The feature values without the sonar's."""
        return values[..., : values.shape[-1] - self.sonar_width]

    def balanced(self, X: np.ndarray) -> np.ndarray:
        """The feature values, with the ring scaled to count about as much as the picture."""
        values = self.transform(X).values
        if self.layout.beams:
            values[:, -self.sonar_width :] *= np.sqrt(RING_WEIGHT / self.layout.beams)
        return values

    def augment(self, X: np.ndarray) -> list[np.ndarray]:
        """Altered copies of `X` that have the same labels, the most useful first."""
        return []

    def transform_augmented(self, X: np.ndarray) -> Features:
        """Each part as examples x copies x columns, where copy 0 is the example itself.

        The more examples there are, the fewer copies are added.
        """
        copies = [X, *self.augment(X)]
        if len(X) > FULLY_AUGMENTED:
            copies = copies[: 2 if len(X) <= MIRRORED else 1]
        parts = zip(*map(self.transform, copies), strict=True)
        return Features(*(np.stack(part, axis=1) for part in parts))

    def _with_sonar(self, X: np.ndarray, *image_features: np.ndarray) -> np.ndarray:
        """Append the ranges and the *opening*: the differences between the three forward ranges,
        sorted. A flat surface has none at any distance."""
        if not self.layout.beams:
            return np.concatenate(image_features, axis=1)
        forward = X.take(self._forward, axis=1)
        forward.sort()
        opening = np.tanh(forward.dot(self._differences))
        return np.concatenate((*image_features, X[:, self.layout.image_width :], opening), axis=1)


class _CellFeatures(FeatureExtractor):
    """For vectors that start with a grid of cells, which can be mirrored and zoomed."""

    mirrored_channels: np.ndarray

    def augment(self, X: np.ndarray) -> list[np.ndarray]:
        cells = X[:, : self.layout.image_width].reshape(len(X), GRID, GRID, -1)
        sonar = X[:, self.layout.image_width :]
        opposite = sonar[:, -np.arange(sonar.shape[1])]
        opposite = np.where(np.isnan(sonar + opposite), sonar, opposite)  # NaN stays in place.
        copies = [(cells[:, :, ::-1, self.mirrored_channels], opposite)]
        copies += [(_zoom(z) @ cells.reshape(len(X), CELLS, -1), sonar) for z in (ZOOM, 1 / ZOOM)]
        return [np.hstack([image.reshape(len(X), -1), ring]) for image, ring in copies]


class GridFeatures(_CellFeatures):
    """Three views of the RGB grid that do not change with exposure or white balance.

    All start from three planes: log brightness and two log colour ratios.

    - gradients: the saturated differences between neighbouring cells, also blurred sideways.
    - contrast: the size of those differences, pooled, which a small shift of the camera keeps.
    - palette: each row's colours less the frame's mean, sorted, so their place does not matter.
    """

    chance_similarity = 0.25
    similarity_share = 0.0
    full_similarity = 0.6
    noise_floor = 4.0
    is_rgb = True
    colour_width = 4 * GRID * (GRID - 1)
    mirrored_channels = np.arange(3)

    # asinh(x / DARK) is a logarithm that flattens near black, where noise dominates.
    DARK = 0.04
    # For each plane: the difference at which a gradient saturates, and each view's weight.
    SATURATION = (0.15, 0.05, 0.05)
    GRADIENT_WEIGHTS = (0.040, 0.032, 0.032)
    CONTRAST_WEIGHTS = (0.26, 0.11, 0.11)
    PALETTE_WEIGHT = 0.006

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        opponents = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / [[3], [2**0.5], [6**0.5]]
        self._to_planes = (opponents / np.array(self.SATURATION)[:, None]).astype(np.float32)
        line, step = np.eye(GRID), np.diff(np.eye(GRID), axis=0)
        differences = np.vstack([np.kron(step, line), np.kron(line, step)])
        centring = (np.eye(CELLS) - 1 / CELLS) * self.PALETTE_WEIGHT
        self._spatial = np.ascontiguousarray(np.vstack([differences, centring]).T, np.float32)

        # One square matrix that gives the distances of the sharp and blurred gradients together.
        sideways = _gradient_filter(np.eye, lambda n: _blur(n, 1.5, n))
        values, vectors = np.linalg.eigh(np.eye(len(sideways)) + 1.5 * sideways.T @ sideways)
        self._blur = ((vectors * np.sqrt(values)) @ vectors.T).astype(np.float32)
        pooling = _gradient_filter(lambda n: _blur(n, 0.8, 7), lambda n: _blur(n, 1.3, 4))
        self._pool = np.ascontiguousarray(pooling.T, np.float32)
        scales = (
            np.repeat(self.GRADIENT_WEIGHTS, len(sideways)),
            np.repeat(self.CONTRAST_WEIGHTS, len(pooling)),
            np.ones(2 * CELLS + self.sonar_width),
        )
        self._scale = np.concatenate(scales).astype(np.float32)

    def transform(self, X: np.ndarray) -> Features:
        count, width = len(X), len(self._blur)
        logs = np.arcsinh(X[:, : 3 * CELLS] / self.DARK).reshape(count, CELLS, 3)
        # For one vector, a product for each plane is twice as quick as one for all three.
        shape = (3, 1, CELLS) if count == 1 else (-1, CELLS)
        planes = (self._to_planes @ logs.transpose(0, 2, 1)).reshape(shape) @ self._spatial
        gradients = np.tanh(planes[..., :width])
        palette = planes.reshape(count, 3, -1)[:, 1:, width:].reshape(count, 2, GRID, GRID)
        palette.sort()
        views = gradients @ self._blur, np.abs(gradients) @ self._pool, palette
        values = self._with_sonar(X, *(view.reshape(count, -1) for view in views))
        values *= self._scale
        return Features(X, values, gradients.reshape(count, -1))


class EdgeFeatures(_CellFeatures):
    """The histograms as they are. Their appearance leaves out what all indoor scenes share:
    each cell's total, and each orientation's."""

    similarity_share = 0.72
    full_similarity = 0.95
    noise_floor = 0.5
    mirrored_channels = -np.arange(ORIENTATIONS)

    def transform(self, X: np.ndarray) -> Features:
        image = X[:, : self.layout.image_width]
        cells = image.reshape(len(X), CELLS, ORIENTATIONS)
        cells = cells - cells.mean(1, keepdims=True)
        cells -= cells.mean(2, keepdims=True)
        return Features(X, self._with_sonar(X, image * np.float32(0.19)), cells.reshape(len(X), -1))


@lru_cache(maxsize=8)
def extractor_for(layout: Layout) -> FeatureExtractor:
    kinds = {"grid": GridFeatures, "edges": EdgeFeatures}
    return kinds.get(layout.encoder, FeatureExtractor)(layout)


def _zoom(factor: float) -> np.ndarray:
    """Bilinear magnification of the grid about its centre, as a matrix over the cells."""
    cell, centre = np.arange(GRID), (GRID - 1) / 2
    source = np.clip((cell - centre) / factor + centre, 0, GRID - 1)
    line = np.maximum(1 - np.abs(source[:, None] - cell), 0).astype(np.float32)
    return np.kron(line, line)


def _blur(length: int, sigma: float, samples: int) -> np.ndarray:
    """Gaussian means over a line of cells, at evenly spread places."""
    places = (np.arange(samples) + 0.5) * length / samples - 0.5
    weights = np.exp(-0.5 * ((places[:, None] - np.arange(length)) / sigma) ** 2)
    return weights / weights.sum(1, keepdims=True)


def _gradient_filter(
    down: Callable[[int], np.ndarray], across: Callable[[int], np.ndarray]
) -> np.ndarray:
    """A separable filter as one matrix over the 9x10 vertical and 10x9 horizontal gradients."""
    first = np.kron(down(GRID - 1), across(GRID))
    second = np.kron(down(GRID), across(GRID - 1))
    return np.block([[first, np.zeros_like(first)], [np.zeros_like(second), second]])
