"""Pictures outside messages: arrays from the caller, image files, and a snapshot's small copy."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from tc_perception.errors import SensorError
from tc_perception.sensing.compressed import Compressed, check_size

PICTURE_SIDE = 320
PICTURE_QUALITY = 95
MAX_FILE_BYTES = 256 * 2**20
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff")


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
    """The upright RGB picture in the bytes of a JPEG or PNG file."""
    file = Compressed.parse(np.frombuffer(data, np.uint8))
    return cv2.cvtColor(file.bgr(upright=True), cv2.COLOR_BGR2RGB)


def read_image_file(path: str | Path) -> np.ndarray:
    """The upright RGB picture in a JPEG or PNG file. Alpha is dropped, and 16 bits become 8."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SensorError(f"The file is past the limit of {MAX_FILE_BYTES // 2**20} MB.")
        if not path.is_file():
            raise SensorError("It is not a file.")
        return open_picture(path.read_bytes())
    except OSError as error:
        raise SensorError(f"Cannot read {path}: {error.strerror}.") from error
    except SensorError as error:
        raise SensorError(f"Cannot read {path}. {error}") from error
