"""A camera's lens, from its CameraInfo or from its field of view."""

import math
import re
from typing import Any

from tc_perception.crop import Lens

FISHEYE_MODELS = ("equidistant", "fisheye")
# The numbers of coefficients that OpenCV's pinhole model takes.
COEFFICIENT_COUNTS = (4, 5, 8, 12, 14)


def is_rectified(image_topic: str) -> bool:
    """By ROS's naming convention, as in `image_rect_color` and `rgb/rect/image`."""
    return bool(re.search(r"(?<![a-z])rect(ified)?(?![a-z])", image_topic.lower()))


def lens_of(info: Any, size: tuple[int, int], fov: float, rectified: bool = False) -> Lens | None:
    """The lens for a frame of `size`, or None if neither `info` nor `fov` describes it.

    A calibration of another resolution is scaled. If its shape differs too, `fov` is preferred;
    without that, the frame is taken to be its middle at full width.
    """
    aspect = size[0] / size[1]
    lens, calibrated_aspect = _calibration(info, rectified) or (None, aspect)
    stretch = aspect / calibrated_aspect
    if fov and (lens is None or abs(stretch - 1) > 0.02):
        focal = 0.5 / math.tan(fov / 2)
        return Lens(focal, focal * aspect, 0.5, 0.5)
    return lens and lens._replace(fy=lens.fy * stretch, cy=0.5 + (lens.cy - 0.5) * stretch)


def _calibration(info: Any, rectified: bool) -> tuple[Lens, float] | None:
    """The lens and its picture's width over height. None for no message, or one of zeros."""
    if info is None:
        return None
    k, p, d = ([*map(float, getattr(info, n, getattr(info, n.upper(), ())))] for n in "kpd")
    fx, fy, cx, cy = (p[0], p[5], p[2], p[6]) if rectified and p[0] else (k[0], k[4], k[2], k[5])
    roi = info.roi
    width, height = (
        (roi.width, roi.height) if roi.width and roi.height else (info.width, info.height)
    )
    if not (min(fx, fy, width, height) > 0 and math.isfinite(sum([fx, fy, cx, cy, *d]))):
        return None
    fisheye = info.distortion_model in FISHEYE_MODELS and not rectified
    if fisheye:
        d = [*d, 0, 0, 0, 0][:4]
    elif rectified or not any(d) or len(d) not in COEFFICIENT_COUNTS:
        d = []
    centre = (cx + 0.5 - roi.x_offset) / width, (cy + 0.5 - roi.y_offset) / height
    return Lens(fx / width, fy / height, *centre, tuple(d), fisheye), width / height
