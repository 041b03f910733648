"""A snapshot as coloured text, for review in a terminal."""

import math

import cv2
import numpy as np
from rich.color import Color
from rich.style import Style
from rich.text import Text

from tc_perception.sensing.pictures import open_picture
from tc_perception.sensing.ranges import normalise_ranges
from tc_perception.storage.snapshot import Snapshot

ECHO, NO_ECHO, FAULTY = (86, 180, 233), (70, 72, 78), (213, 94, 0)


def half_blocks(snapshot: Snapshot, jpeg: bytes, columns: int, lines: int) -> Text:
    """The picture and, beside it, the ring. Each character is two pixels, one above the other."""
    rgb = open_picture(jpeg)
    ring = 0 if snapshot.ranges is None else min(columns // 3, 2 * lines)
    scale = min((columns - ring) / rgb.shape[1], 2 * lines / rgb.shape[0])
    width, height = (max(int(side * scale), 1) for side in (rgb.shape[1], rgb.shape[0]))
    pixels = np.zeros((2 * math.ceil(max(height, ring) / 2), width + ring, 3), np.uint8)
    pixels[:height, :width] = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
    if snapshot.ranges is not None:
        shares = normalise_ranges(snapshot.ranges, snapshot.profile.layout.max_range)
        pixels[:ring, width:] = _ring(shares, ring)
    text = Text(no_wrap=True, end="")
    for upper, lower in zip(pixels[::2].tolist(), pixels[1::2].tolist(), strict=True):
        for top, bottom in zip(upper, lower, strict=True):
            text.append("▀", Style.from_color(Color.from_rgb(*top), Color.from_rgb(*bottom)))
        text.append("\n")
    return text


def _ring(shares: np.ndarray, side: int) -> np.ndarray:
    """Each pixel takes the colour of its beam, out as far as the echo. The front is up."""
    axis = np.linspace(1, -1, side)
    left, ahead = np.meshgrid(axis, axis)
    beam = np.rint(np.arctan2(left, ahead) / math.tau * len(shares)).astype(int) % len(shares)
    colours = np.array([FAULTY if np.isnan(s) else NO_ECHO if s == 1 else ECHO for s in shares])
    inside = np.hypot(left, ahead) <= np.nan_to_num(shares, nan=1.0)[beam]
    return colours[beam] * inside[..., None]
