"""One class for each way that a camera lays out its pixels.

Each gives the whole picture with `rgb`, and the grid's mean colours with `grid`. A mean commutes
with reordering channels, with the YUV matrix and with demosaicing, so `grid` converts 100 cells
rather than every pixel.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import cv2
import numpy as np

from tc_perception.layout import GRID
from tc_perception.sensing.compressed import Compressed
from tc_perception.sensing.grid import cell_means

# With this many samples across the frame, one that straddles two cells hardly matters.
MIN_SAMPLES = 120

# ITU-R BT.601 in video range, as OpenCV and cv_bridge read it.
_YUV_ZERO = np.array([16, 128, 128], np.float32) / 255
_YUV_TO_RGB = np.array([[1.164, 1.164, 1.164], [0, -0.391, 2.018], [1.596, -0.813, 0]], np.float32)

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

    @abstractmethod
    def grid(self) -> np.ndarray:
        """10x10x3 float32 in [0, 1]: the area mean of `rgb`."""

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
        rgb = np.empty((*self.pixels.shape[:2], 3), np.uint8)
        for channel, byte in enumerate(self.order):
            rgb[..., channel] = self.pixels[..., byte]
        return rgb

    def grid(self) -> np.ndarray:
        return cell_means(self.pixels).take(self.order, axis=2)


@dataclass
class Yuv422(Frame):
    """HxWx2, in which each pair of pixels is Y U Y V, or U Y V Y."""

    pixels: np.ndarray
    luma_first: bool

    def rgb(self) -> np.ndarray:
        code = cv2.COLOR_YUV2RGB_YUY2 if self.luma_first else cv2.COLOR_YUV2RGB_UYVY
        return cv2.cvtColor(self.pixels, code)

    def grid(self) -> np.ndarray:
        height, width, _ = self.pixels.shape
        if width < 2 * MIN_SAMPLES:
            return cell_means(self.rgb())
        means = cell_means(self.pixels.reshape(height, width // 2, 4))
        left, u, right, v = (0, 1, 2, 3) if self.luma_first else (1, 0, 3, 2)
        means[..., left] = (means[..., left] + means[..., right]) / 2
        return _yuv_to_rgb(means.take((left, u, v), axis=2))


@dataclass
class Yuv420(Frame):
    """H rows of Y, then H/2 rows of U V pairs (NV12) or V U pairs (NV21)."""

    planes: np.ndarray
    u_first: bool

    def rgb(self) -> np.ndarray:
        code = cv2.COLOR_YUV2RGB_NV12 if self.u_first else cv2.COLOR_YUV2RGB_NV21
        return cv2.cvtColor(self.planes, code)

    def grid(self) -> np.ndarray:
        height, width = len(self.planes) * 2 // 3, self.planes.shape[1]
        if min(height, width) < 2 * MIN_SAMPLES:
            return cell_means(self.rgb())
        luma = cell_means(self.planes[:height, :, None])
        chroma = cell_means(self.planes[height:].reshape(height // 2, width // 2, 2))
        return _yuv_to_rgb(np.concatenate([luma, chroma[..., :: 1 if self.u_first else -1]], 2))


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
            return cell_means(self.rgb())
        tiles = self.pixels.reshape(height, width // 2, 2 * depth)
        means = np.concatenate([cell_means(tiles[0::2]), cell_means(tiles[1::2])], axis=2)
        mixture = [[(site == c) / self.pattern.count(c) for c in "rgb"] for site in self.pattern]
        return means[..., self.byte :: depth] @ np.array(mixture, np.float32)


@dataclass
class Encoded(Frame):
    """A JPEG or PNG file."""

    file: Compressed

    def rgb(self) -> np.ndarray:
        return cv2.cvtColor(self.file.bgr(), cv2.COLOR_BGR2RGB)

    def reduced_rgb(self, short_side: int) -> np.ndarray:
        width, height = self.file.width, self.file.height
        exact = (n for n in self.file.reductions if width % n == height % n == 0)
        reduction = next((n for n in exact if min(width, height) >= n * short_side), 1)
        return cv2.cvtColor(self.file.bgr(reduction), cv2.COLOR_BGR2RGB)

    def grid(self) -> np.ndarray:
        sides = (self.file.height, self.file.width)
        for n in self.file.reductions:
            if all(side % (n * GRID) == 0 or side >= n * MIN_SAMPLES for side in sides):
                break
        return cell_means(self.file.bgr(n), (sides[0] / n, sides[1] / n)).take((2, 1, 0), axis=2)


def _yuv_to_rgb(yuv: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum((yuv - _YUV_ZERO) @ _YUV_TO_RGB, 0), 1)
