"""JPEG and PNG bytes, whose size and completeness are checked before anything is decoded."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass

import cv2
import numpy as np

from tc_perception.errors import SensorError

MAX_SIDE = 16_384
MAX_PIXELS = 64_000_000
MAX_JPEG_SEGMENTS = 4096

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_END = re.compile(b"IEND\xaeB`\x82")
_JPEG_END = re.compile(b"\xff\xd9")
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_SCAN_MARKER = 0xDA
_PIXELS_PER_JPEG_BYTE = 512  # Each 8x8 block takes at least one bit.
_REDUCTIONS = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}


def check_size(width: int, height: int) -> None:
    """Refuse an empty picture, and one past the limits."""
    if width < 1 or height < 1:
        raise SensorError(f"The image is empty: it is {width}x{height} pixels.")
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise SensorError(
            f"The image is {width}x{height} pixels, past the limit of {MAX_SIDE} a side and "
            f"{MAX_PIXELS // 10**6} megapixels. Use a lower resolution."
        )


@dataclass(frozen=True)
class Compressed:
    """A whole JPEG or PNG file of an acceptable size."""

    data: np.ndarray
    kind: str
    width: int
    height: int
    grey: bool

    @classmethod
    def parse(cls, data: np.ndarray) -> Compressed:
        """Read the header. The kind comes from the bytes, since drivers name it in many ways."""
        view = data.data
        try:
            if view[:2] == b"\xff\xd8":
                return cls(data, "JPEG", *_jpeg_header(view))
            if view[:8] == _PNG_SIGNATURE:
                return cls(data, "PNG", *_png_header(view))
        except struct.error:
            raise SensorError("The image is cut short inside its header.") from None
        raise SensorError(f"The image's {data.size} bytes are neither JPEG nor PNG.")

    @property
    def reductions(self) -> tuple[int, ...]:
        """The factors by which the decoder can shrink the picture for less work, largest first."""
        return (8, 4, 2, 1) if self.kind == "JPEG" else (1,)

    def bgr(self, reduction: int = 1, upright: bool = False) -> np.ndarray:
        """The pixels in OpenCV's channel order. `upright` applies the EXIF orientation."""
        flags = _REDUCTIONS[reduction] | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
        try:
            pixels = cv2.imdecode(self.data, flags)
        except cv2.error:
            pixels = None
        if pixels is None:
            raise SensorError(f"The {self.kind} image is damaged and cannot be decoded.")
        return pixels


def _jpeg_header(view: memoryview) -> tuple[int, int, bool]:
    """Walk the segments up to the first scan, so that an EXIF thumbnail is not mistaken for it."""
    position, width, height, components = 2, 0, 0, 0
    for _ in range(MAX_JPEG_SEGMENTS):
        lead, marker, length = struct.unpack_from(">BBH", view, position)
        if lead != 0xFF or marker == 0xFF:  # Filler between segments, which libjpeg skips too.
            position += 1
            continue
        if marker == _JPEG_SCAN_MARKER:
            break
        if marker in _JPEG_FRAME_MARKERS and not components:
            height, width, components = struct.unpack_from(">HHB", view, position + 5)
            check_size(width, height)
        position += 2 + length
    if marker != _JPEG_SCAN_MARKER or not components:
        raise SensorError("The JPEG image is damaged: its header describes no picture.")
    # libjpeg paints whatever is missing grey, and calls that a success.
    ended = view[-2:] == b"\xff\xd9" or _JPEG_END.search(view, position)
    if not ended or (len(view) - position) * _PIXELS_PER_JPEG_BYTE < width * height:
        raise SensorError(f"The JPEG image is cut short after {len(view)} bytes.")
    return width, height, components == 1


def _png_header(view: memoryview) -> tuple[int, int, bool]:
    chunk, width, height, _, colour_type = struct.unpack_from(">4sIIBB", view, 12)
    if chunk != b"IHDR":
        raise SensorError("The PNG image is damaged: its header describes no picture.")
    check_size(width, height)
    if view[-8:] != _PNG_END.pattern and not _PNG_END.search(view):
        raise SensorError(f"The PNG image is cut short after {len(view)} bytes.")
    return width, height, colour_type == 0
