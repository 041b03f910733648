"""One class for each way that a camera lays out its pixels.

Each gives the whole picture with `rgb`, and the grid's mean colours with `grid`. Where averaging
first gives the same result, `grid` converts 100 cells rather than every pixel.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import cv2
import numpy as np

from tc_perception.layout import GRID
from tc_perception.sensing.compressed import Compressed
from tc_perception.sensing.grid import cell_means

# With this many samples across the frame, one on the edge of two cells hardly matters.
MIN_SAMPLES = 120

# ITU-R BT.601 in video range, as OpenCV reads it: RGB = _YUV_TO_RGB @ (Y, U, V, 1).
_YUV_MATRIX = np.array([[1.164, 0, 1.596], [1.164, -0.391, -0.813], [1.164, 2.018, 0]])
_YUV_TO_RGB = np.column_stack([_YUV_MATRIX, -_YUV_MATRIX @ (16, 128, 128)])

_CHANNEL_ORDERS = {
    (1, (0, 0, 0)): cv2.COLOR_GRAY2RGB,
    (3, (2, 1, 0)): cv2.COLOR_BGR2RGB,
    (4, (0, 1, 2)): cv2.COLOR_RGBA2RGB,
    (4, (2, 1, 0)): cv2.COLOR_BGRA2RGB,
}
# ROS names a mosaic by its first two rows, and OpenCV by its second and third.
BAYER_PATTERNS = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}


class Frame(ABC):
    """A checked view of a message's bytes, not yet converted."""

    @abstractmethod
    def rgb(self) -> np.ndarray:
        """HxWx3 uint8. It may be a read-only view of the message."""

    def grid(self) -> np.ndarray:
        """10x10x3 float32 in [0, 1]: the area mean of `rgb`."""
        return cell_means(self.rgb())

    def reduced_rgb(self, short_side: int) -> np.ndarray:
        """Like `rgb`, but as small as `short_side` where that is less work."""
        return self.rgb()


@dataclass
class Packed(Frame):
    """H x W x bytes a pixel. `order` says which of those bytes are red, green and blue."""

    pixels: np.ndarray
    order: tuple[int, ...]

    def rgb(self) -> np.ndarray:
        layout = (self.pixels.shape[2], self.order)
        if layout == (3, (0, 1, 2)):
            return self.pixels
        if layout in _CHANNEL_ORDERS:
            return cv2.cvtColor(self.pixels, _CHANNEL_ORDERS[layout])
        return np.dstack([self.pixels[..., byte] for byte in self.order])

    def grid(self) -> np.ndarray:
        return cell_means(self.pixels).take(self.order, axis=2)


@dataclass
class SubsampledYuv(Frame):
    """YUV 4:2:2 or 4:2:0, in the shape that OpenCV's colour `conversion` takes."""

    samples: np.ndarray
    conversion: int

    def rgb(self) -> np.ndarray:
        return cv2.cvtColor(self.samples, self.conversion)


@dataclass
class Yuv444(Frame):
    """Three HxW planes, for which OpenCV has no conversion in video range."""

    y: np.ndarray
    u: np.ndarray
    v: np.ndarray

    def rgb(self) -> np.ndarray:
        return cv2.transform(cv2.merge([np.maximum(self.y, 16), self.u, self.v]), _YUV_TO_RGB)


@dataclass
class Bayer(Frame):
    """H x W x bytes a pixel, of which `byte` is the most significant, under a 2x2 `pattern`."""

    pixels: np.ndarray
    byte: int
    pattern: str

    def rgb(self) -> np.ndarray:
        mosaic = np.ascontiguousarray(self.pixels[..., self.byte])
        # OpenCV leaves a mosaic under 3 pixels black, so mirror one tile out and crop it again.
        if min(mosaic.shape) < 3:
            padded = np.pad(mosaic, 2, mode="reflect")
            return cv2.cvtColor(padded, BAYER_PATTERNS[self.pattern])[2:-2, 2:-2]
        return cv2.cvtColor(mosaic, BAYER_PATTERNS[self.pattern])

    def grid(self) -> np.ndarray:
        height, width, depth = self.pixels.shape
        # Red and blue lie half a pixel from the middle of their tile, so more tiles are needed.
        if min(height, width) < 4 * MIN_SAMPLES or height % 2 or width % 2:
            return super().grid()
        tiles = self.pixels.reshape(height, width // 2, 2 * depth)
        means = np.concatenate([cell_means(tiles[0::2]), cell_means(tiles[1::2])], axis=2)
        mixture = [[(site == c) / self.pattern.count(c) for c in "rgb"] for site in self.pattern]
        return means[..., self.byte :: depth] @ np.array(mixture, np.float32)


@dataclass
class Encoded(Frame):
    """An image file. A JPEG is decoded at the smallest size that serves."""

    file: Compressed

    def rgb(self) -> np.ndarray:
        return self.file.rgb()

    def reduced_rgb(self, short_side: int) -> np.ndarray:
        width, height = self.file.width, self.file.height
        exact = (n for n in self.file.reductions if width % n == height % n == 0)
        return self.file.rgb(next((n for n in exact if min(width, height) >= n * short_side), 1))

    def grid(self) -> np.ndarray:
        height, width = self.file.height, self.file.width
        for n in self.file.reductions:
            if all(side % (n * GRID) == 0 or side >= n * MIN_SAMPLES for side in (height, width)):
                break
        return cell_means(self.file.rgb(n), (height / n, width / n))
