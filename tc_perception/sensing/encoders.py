"""The encoders, which turn a picture into the image part of a feature vector."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tc_perception.crop import Crop
from tc_perception.layout import DEFAULT_ENCODER, DEFAULT_MAX_RANGE, onnx_path
from tc_perception.network import open_network
from tc_perception.sensing.edges import SIDE, edge_features
from tc_perception.sensing.embedding import embed
from tc_perception.sensing.grid import cell_means
from tc_perception.sensing.images import read_frame
from tc_perception.sensing.pictures import check_rgb
from tc_perception.sensing.ranges import normalise_ranges


class Encoder(ABC):
    """Gives a flat float32 vector. The two methods agree within the documented tolerance."""

    crop_side: int  # The pixels a side that a crop is sampled at.

    def from_crop(self, rgb: np.ndarray, crop: Crop) -> np.ndarray:
        """Encode the doorway and its surroundings, seen square-on."""
        return self.from_rgb(crop.rectify(check_rgb(rgb), (self.crop_side, self.crop_side)))

    @abstractmethod
    def from_rgb(self, rgb: np.ndarray) -> np.ndarray:
        """Encode an HxWx3 uint8 picture."""

    @abstractmethod
    def from_message(self, message: Any) -> np.ndarray:
        """Encode an Image or a CompressedImage, converting no more of it than is needed."""


class GridEncoder(Encoder):
    """The mean colour of each cell of the grid."""

    crop_side = 80

    def from_rgb(self, rgb: np.ndarray) -> np.ndarray:
        return cell_means(check_rgb(rgb)).ravel()

    def from_message(self, message: Any) -> np.ndarray:
        return read_frame(message).grid().ravel()


class EdgeEncoder(Encoder):
    """The gradient orientations in each cell of the grid."""

    crop_side = 2 * SIDE

    def from_rgb(self, rgb: np.ndarray) -> np.ndarray:
        return edge_features(check_rgb(rgb))

    def from_message(self, message: Any) -> np.ndarray:
        return edge_features(read_frame(message).reduced_rgb(2 * SIDE))


class EmbeddingEncoder(Encoder):
    """The output of the image network in an ONNX file."""

    def __init__(self, path: str) -> None:
        self._network = open_network(path)
        self.crop_side = 2 * max(self._network.size)

    def from_rgb(self, rgb: np.ndarray) -> np.ndarray:
        return embed(self._network, check_rgb(rgb))

    def from_message(self, message: Any) -> np.ndarray:
        return embed(self._network, read_frame(message).reduced_rgb(2 * max(self._network.size)))


_BUILT_IN: dict[str, Encoder] = {"grid": GridEncoder(), "edges": EdgeEncoder()}


def get_encoder(name: str) -> Encoder:
    """The encoder called `grid`, `edges` or `onnx:FILE`."""
    path = onnx_path(name)
    return _BUILT_IN[name] if path is None else EmbeddingEncoder(path)


def encode(
    rgb: np.ndarray,
    sonar: ArrayLike | None = None,
    encoder: str = DEFAULT_ENCODER,
    max_range: float = DEFAULT_MAX_RANGE,
    region: Sequence[float] | None = None,
) -> np.ndarray:
    """The float32 vector of an HxWx3 uint8 picture and, if given, a ring's ranges in metres.

    With `grid` it starts with 300 values (row, column, RGB), each a cell's mean / 255. The ranges
    follow in [0, 1]: 0 is too close, 1 no echo, and NaN a faulty beam.

    `region` is the doorway's box, x0, y0, x1, y1, as shares of the picture's width and height. The
    grid then covers that box and a margin.
    """
    chosen = get_encoder(encoder)
    image = (
        chosen.from_rgb(rgb) if region is None else chosen.from_crop(rgb, Crop.of_region(region))
    )
    if sonar is None:
        return image
    return np.concatenate((image, normalise_ranges(sonar, max_range)))
