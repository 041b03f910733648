"""Pictures outside messages: arrays from the caller, image files, and a snapshot's small copy."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from tc_perception.errors import SensorError
from tc_perception.sensing.compressed import Compressed
from tc_perception.sensing.formats import CONVERT_PHOTO, check_size

PICTURE_SIDE = 320
PICTURE_QUALITY = 95
MAX_FILE_BYTES = 256 * 2**20
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff")
# Most of these are TIFF inside, where the first picture is only a thumbnail.
_RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".raw", ".rw2")
# EXIF orientation: (whether to mirror left to right, then the counter-clockwise quarter turns)
_TO_UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


def check_rgb(rgb: np.ndarray) -> np.ndarray:
    """Return `rgb` if it is an HxWx3 uint8 array of an acceptable size."""
    if not isinstance(rgb, np.ndarray):
        raise SensorError(
            f"A picture must be an HxWx3 uint8 RGB array, not {type(rgb).__name__}. "
            "Convert it with numpy.asarray."
        )
    if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.dtype != np.uint8:
        raise SensorError(
            f"A picture must be an HxWx3 uint8 RGB array, not {rgb.dtype} of shape {rgb.shape}."
        )
    check_size(rgb.shape[1], rgb.shape[0])
    return rgb


def keep_picture(rgb: np.ndarray) -> bytes:
    """A JPEG of at most 320 pixels a side, good enough to review and to encode again."""
    height, width, _ = check_rgb(rgb).shape
    scale = PICTURE_SIDE / max(height, width)
    if scale < 1:
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, PICTURE_QUALITY])[1].tobytes()


def open_picture(data: bytes) -> np.ndarray:
    """The upright RGB picture in the bytes of an image file."""
    file = Compressed(memoryview(data))
    rgb = file.rgb()
    mirrored, turns = _TO_UPRIGHT.get(file.orientation(), (0, 0))
    return np.rot90(np.fliplr(rgb) if mirrored else rgb, turns).copy()


def read_image_file(path: str | Path) -> np.ndarray:
    """The upright RGB picture in an image file. Alpha is dropped, and 16 bits become 8."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SensorError(f"The file is past the limit of {MAX_FILE_BYTES // 2**20} MB.")
        if not path.is_file():
            raise SensorError("It is not a file.")
        if path.suffix.lower() in _RAW_SUFFIXES:
            raise SensorError(f"Camera RAW files are not supported. {CONVERT_PHOTO}")
        return open_picture(path.read_bytes())
    except OSError as error:
        raise SensorError(f"Cannot read {path}: {error.strerror}.") from error
    except SensorError as error:
        raise SensorError(f"Cannot read {path}. {error}") from error
