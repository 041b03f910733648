"""Observations to vectors of one layout."""

from typing import Any

import numpy as np

from tc_perception.errors import StorageError
from tc_perception.layout import Layout
from tc_perception.sensing.encoders import get_encoder
from tc_perception.sensing.pairing import Observation
from tc_perception.sensing.ranges import normalise_ranges


class Vectoriser:
    """Opens the layout's encoder, and checks that it is the one the layout was made with."""

    def __init__(self, layout: Layout) -> None:
        actual = Layout.of(layout.encoder)
        if (actual.digest, actual.image_width) != (layout.digest, layout.image_width):
            raise StorageError(
                f"{layout.encoder} is not the encoder that the model was taught with. "
                "Restore that file, or train again."
            )
        self.layout = layout
        self._encoder = get_encoder(layout.encoder)

    def from_observation(self, observation: Observation) -> np.ndarray:
        if self.layout.encoder == "grid":
            return self.join(observation.grid, observation.ranges)
        return self.from_message(observation.frame, observation.ranges)

    def from_message(self, frame: Any, ranges: np.ndarray | None) -> np.ndarray:
        return self.join(self._encoder.from_message(frame), ranges)

    def from_rgb(self, rgb: np.ndarray, ranges: np.ndarray | None) -> np.ndarray:
        return self.join(self._encoder.from_rgb(rgb), ranges)

    def join(self, image: np.ndarray, ranges: np.ndarray | None) -> np.ndarray:
        """An encoded image and, if the layout has sonar, the ranges in its scale."""
        if ranges is None or not self.layout.beams:
            return image
        return np.concatenate((image, normalise_ranges(ranges, self.layout.max_range)))
