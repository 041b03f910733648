"""Observations to vectors of one layout."""

from typing import Any

import numpy as np

from tc_perception.crop import Crop
from tc_perception.errors import StorageError
from tc_perception.layout import Layout
from tc_perception.sensing.encoders import get_encoder
from tc_perception.sensing.pairing import Observation
from tc_perception.sensing.ranges import normalise_ranges
from tc_perception.view import WHOLE_FRAME, SeenDoorway, View

# For a photo of a door whose box is not known.
WHOLE_PICTURE = SeenDoorway(Crop.of_region((0, 0, 1, 1)))


class Vectoriser:
    """Opens the layout's encoder, and checks that it is the one the layout was made with."""

    def __init__(self, layout: Layout, view: View = WHOLE_FRAME) -> None:
        actual = Layout.of(layout.encoder)
        if (actual.digest, actual.image_width) != (layout.digest, layout.image_width):
            raise StorageError(
                f"{layout.encoder} is not the encoder that the model was taught with. "
                "Restore that file, or train again."
            )
        self.layout, self.view = layout, view
        self._encoder = get_encoder(layout.encoder)

    def from_observation(self, observation: Observation) -> np.ndarray:
        if self.view.region:
            return self.from_rgb(observation.picture, observation.ranges)
        if self.layout.encoder == "grid":
            return self.join(observation.grid, observation.ranges)
        return self.from_message(observation.frame, observation.ranges)

    def from_message(self, frame: Any, ranges: np.ndarray | None) -> np.ndarray:
        return self.join(self._encoder.from_message(frame), ranges)

    def from_rgb(self, rgb: np.ndarray, ranges: np.ndarray | None) -> np.ndarray:
        if self.view.region:
            return self.join(self._encoder.from_crop(rgb, Crop.of_region(self.view.region)), ranges)
        return self.join(self._encoder.from_rgb(rgb), ranges)

    def from_doorway(self, rgb: np.ndarray, doorway: SeenDoorway) -> np.ndarray:
        """The doorway square-on. A beam is 0.5 where its echo is that of a shut door."""
        excess = np.array(doorway.excess or [0.0] * self.layout.beams)
        ranges = np.maximum(excess + self.layout.max_range / 2, 0)
        return self.join(self._encoder.from_crop(rgb, doorway.crop), ranges)

    def join(self, image: np.ndarray, ranges: np.ndarray | None) -> np.ndarray:
        """An encoded image and, if the layout has sonar, the ranges in its scale."""
        if ranges is None or not self.layout.beams:
            return image
        return np.concatenate((image, normalise_ranges(ranges, self.layout.max_range)))
