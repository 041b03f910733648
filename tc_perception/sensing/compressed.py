"""The bytes of a JPEG, PNG, WebP, BMP or TIFF file, whose size is checked before it is decoded."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import BmpImagePlugin, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, WebPImagePlugin
from PIL.Image import DecompressionBombError
from PIL.ImageFile import ImageFile

from tc_perception.errors import SensorError
from tc_perception.sensing.formats import (
    check_high_bytes,
    check_size,
    refuse_known_format,
    too_large,
)
from tc_perception.sensing.jpeg import Jpeg

# name: (its first bytes, Pillow's reader). Image.open would apply Pillow's size limit, not ours.
_FORMATS: dict[str, tuple[bytes, type[ImageFile]]] = {
    "JPEG": (rb"\xff\xd8", JpegImagePlugin.JpegImageFile),
    "PNG": (rb"\x89PNG", PngImagePlugin.PngImageFile),
    "WebP": (rb"RIFF....WEBP", WebPImagePlugin.WebPImageFile),
    "BMP": (rb"BM", BmpImagePlugin.BmpImageFile),
    "TIFF": (rb"II[*+]\0|MM\0[*+]", TiffImagePlugin.TiffImageFile),
}
_EXIF_ORIENTATION = 0x0112


class Compressed:
    """An image file of an acceptable size. `declared` is a message's name for it, used in errors.

    The format comes from the bytes, since drivers name it in many ways.
    """

    def __init__(self, data: memoryview, declared: str = "") -> None:
        self.format = _identify(data, declared)
        with self._reading():
            self._jpeg = Jpeg(data) if self.format == "JPEG" else None
            self._data = self._jpeg.header if self._jpeg else bytes(data)
            self._header = self._open()
        self.width, self.height = self._header.size
        self.grey = self._header.mode[0] in "LI"
        check_size(self.width, self.height)

    @property
    def reductions(self) -> tuple[int, ...]:
        """The factors by which the decoder can shrink the picture for less work, largest first."""
        # The loss of a progressive JPEG's last scans shows only at full size.
        return (8, 4, 2, 1) if self._jpeg and len(self._jpeg.scans) == 1 else (1,)

    def rgb(self, reduction: int = 1) -> np.ndarray:
        """HxWx3 uint8, possibly read-only. Alpha is dropped, and 16 bits become 8."""
        with self._reading():
            if self._jpeg:
                return self._jpeg.decode(reduction)
            self._open().verify()  # PNG's checksums and its last chunk
            return _to_rgb(self._open())

    def orientation(self) -> int:
        """The EXIF orientation, 1 to 8, that is still to be applied to `rgb`."""
        if self.format == "TIFF":  # Pillow applies it while decoding.
            return 1
        try:
            return int(self._header.getexif().get(_EXIF_ORIENTATION, 1))
        except Exception:  # Unreadable EXIF data does not spoil the picture.
            return 1

    def _open(self) -> ImageFile:
        return _FORMATS[self.format][1](io.BytesIO(self._data))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except SensorError:
            raise
        except DecompressionBombError as error:
            raise too_large("too large") from error
        except Exception as error:  # Pillow's errors share no narrower base.
            raise SensorError(
                f"The {self.format} image is cut short, damaged or of an unusual kind. "
                "For a camera, check the cable and the driver. For a file, copy or save it again."
            ) from error


def _identify(data: memoryview, declared: str) -> str:
    for name, (signature, _) in _FORMATS.items():
        if re.match(signature, data, re.DOTALL):
            return name
    if not data:
        raise SensorError("The image is empty. Check its source.")
    refuse_known_format(data, declared)
    labelled = f", labelled {declared[:40]!r}," if declared else ""
    raise SensorError(
        f"The image{labelled} is not JPEG, PNG, WebP, BMP or TIFF. Check its source, or convert it."
    )


def _to_rgb(image: ImageFile) -> np.ndarray:
    image.load()
    if image.mode in ("I", "F") and image.format == "TIFF":
        raise SensorError("The TIFF image has signed or 32-bit samples. Save it with 8 bits.")
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip instead of scaling
        grey = (np.asarray(image) >> 8).astype(np.uint8)
        check_high_bytes(grey)
        return np.dstack([grey] * 3)
    image.info.pop("transparency", None)  # Pillow would warn that it is lost.
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
