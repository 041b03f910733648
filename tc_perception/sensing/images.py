"""Image and CompressedImage messages to pictures.

Messages are read by their fields alone, so rclpy's and rosbags' both work, and raw pixels are not
copied. Whatever is wrong with a message, the result is a SensorError.
"""

from __future__ import annotations

import re
from operator import index
from typing import Any

import cv2
import numpy as np

from tc_perception.errors import SensorError
from tc_perception.sensing.compressed import Compressed
from tc_perception.sensing.formats import (
    check_high_bytes,
    check_size,
    refuse_known_format,
    republish_advice,
)
from tc_perception.sensing.frames import (
    BAYER_PATTERNS,
    Bayer,
    Encoded,
    Frame,
    Packed,
    SubsampledYuv,
    Yuv444,
)

_CHANNELS = {"rgb": (0, 1, 2), "bgr": (2, 1, 0), "rgba": (0, 1, 2), "bgra": (2, 1, 0)}
# encoding: (channels, bytes a channel, the channels that are red, green and blue)
_PACKED: dict[str, tuple[int, int, tuple[int, ...]]] = {
    f"{name}{8 * depth}": (len(name), depth, order)
    for name, order in _CHANNELS.items()
    for depth in (1, 2)
} | {"mono8": (1, 1, (0, 0, 0)), "mono16": (1, 2, (0, 0, 0))}
# encoding: (pattern, bytes a pixel)
_BAYER = {f"bayer_{name}{8 * depth}": (name, depth) for name in BAYER_PATTERNS for depth in (1, 2)}
_YUV422 = {"yuyv": cv2.COLOR_YUV2RGB_YUY2, "uyvy": cv2.COLOR_YUV2RGB_UYVY}
_YUV420 = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
_ALIASES = {
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
    "yuy2": "yuyv",
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
}
_DEPTH = ("16uc1", "16sc1", "32fc1", "64fc1")
# Raw pixels can start with a file's signature by chance, so its first table or chunk must follow.
_FILE_IN_RAW_IMAGE = re.compile(
    rb"\xff\xd8.{0,70000}?\xff\xdb[\0\1].[\0\x10]|\x89PNG\r\n\x1a\n\0\0\0\rIHDR", re.DOTALL
)

# Message types that hold a video stream, which cannot be decoded one message at a time.
VIDEO_TYPES = {
    message_type: republish_advice(f"{name} video", transport)
    for message_type, name, transport in (
        ("theora_image_transport/msg/Packet", "Theora", "theora"),
        ("ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "FFmpeg (H.264, H.265)", "ffmpeg"),
        ("foxglove_msgs/msg/CompressedVideo", "Foxglove (H.264, H.265)", "foxglove"),
    )
}


def decode_rgb(message: Any) -> np.ndarray:
    """The picture as HxWx3 uint8. It may be read-only, and for rgb8 is a view of the message."""
    return read_frame(message).rgb()


def frame_size(message: Any) -> tuple[int, int]:
    """(width, height), from the message's fields or the file's header, with no decoding."""
    try:
        source = _image_file(message) or message
        width, height = index(source.width), index(source.height)
    except (AttributeError, TypeError) as error:
        raise _not_an_image(error) from None
    check_size(width, height)
    return width, height


def is_depth(message: Any) -> bool:
    """Whether a message holds distances rather than a picture."""
    name = _declared_format(message).lower()
    return name.startswith(_DEPTH) or "compresseddepth" in name


def read_frame(message: Any) -> Frame:
    """Check a message, and view its bytes in the way that its encoding lays them out."""
    try:
        _refuse_depth(message)
        encoding = _declared_format(message).partition(";")[0].strip().lower()
        file = _image_file(message)
        if file is None:
            return _raw_frame(message, _ALIASES.get(encoding, encoding))
        if encoding in _BAYER and file.grey:  # image_transport compresses the mosaic as it is.
            return Bayer(file.rgb(), 0, _BAYER[encoding][0])
        return Encoded(file)
    except (AttributeError, TypeError) as error:
        raise _not_an_image(error) from None


def _declared_format(message: Any) -> str:
    return str(getattr(message, "encoding", None) or getattr(message, "format", ""))


def _image_file(message: Any) -> Compressed | None:
    """The file in a CompressedImage, or in an Image that a driver mislabelled as raw pixels."""
    data = _bytes(message).data
    if not hasattr(message, "encoding"):
        _refuse_depth(message)
    elif not _FILE_IN_RAW_IMAGE.match(data):
        return None
    return Compressed(data, _declared_format(message))


def _raw_frame(message: Any, encoding: str) -> Frame:
    if encoding in _PACKED:
        channels, depth, order = _PACKED[encoding]
        pixels = _pixels(message, channels * depth)
        if depth == 2:
            order = tuple(2 * channel + _high_byte(message) for channel in order)
            check_high_bytes(pixels[..., _high_byte(message) : 6 : 2])  # without alpha
        return Packed(pixels, order)
    if encoding in _BAYER:
        pattern, depth = _BAYER[encoding]
        pixels = _pixels(message, depth)
        if depth == 1:
            return Bayer(pixels, 0, pattern)
        check_high_bytes(pixels[..., _high_byte(message)])
        return Bayer(pixels, _high_byte(message), pattern)
    if encoding in _YUV422:
        _require_even(message, "width")
        return SubsampledYuv(_pixels(message, 2), _YUV422[encoding])
    if encoding in _YUV420:
        _require_even(message, "width")
        _require_even(message, "height")
        return SubsampledYuv(_planes(message, 1.5)[:, : message.width], _YUV420[encoding])
    if encoding in ("nv24", "nv42"):
        return _yuv444(message, u_first=encoding == "nv24")
    refuse_known_format(_bytes(message).data, encoding)
    raise SensorError(
        f"The image encoding {message.encoding[:40]!r} is not supported. Set the camera to rgb, "
        "bgr, rgba, bgra, mono or Bayer in 8 or 16 bits, or to yuyv, uyvy, nv12, nv21 or nv24."
    )


def _pixels(message: Any, pixel_bytes: int) -> np.ndarray:
    """H x W x `pixel_bytes`, without the padding of the rows."""
    width, height = frame_size(message)
    rows = _rows(message, height, width * pixel_bytes, index(message.step))
    return rows[:, : width * pixel_bytes].reshape(height, width, pixel_bytes)


def _planes(message: Any, bytes_per_pixel: float) -> np.ndarray:
    """The luma plane and then the chroma plane, as rows of one length, with their padding."""
    width, height = frame_size(message)
    step = index(message.step)
    if step * height == _bytes(message).size:
        step = int(step / bytes_per_pixel)  # Some drivers count the chroma plane into the step.
    return _rows(message, int(height * bytes_per_pixel), width, step)


def _yuv444(message: Any, u_first: bool) -> Frame:
    planes = _planes(message, 3)
    width, height = frame_size(message)
    chroma = planes[height:].reshape(height, -1)[:, : 2 * width]
    first, second = chroma[:, 0::2], chroma[:, 1::2]
    u, v = (first, second) if u_first else (second, first)
    return Yuv444(planes[:height, :width], u, v)


def _rows(message: Any, count: int, row_bytes: int, step: int) -> np.ndarray:
    """The rows with their padding. A wrong length means a wrong layout, so it is refused."""
    data = _bytes(message)
    if step < row_bytes:
        problem = f"its step is {step} bytes and a row needs {row_bytes}"
    elif data.size != count * step:
        problem = f"it has {data.size} bytes and {count} rows of {step} make {count * step}"
    else:
        return data.reshape(count, step)
    raise SensorError(
        f"The {message.width}x{message.height} {message.encoding} image is malformed: {problem}. "
        "Check the camera driver."
    )


def _bytes(message: Any) -> np.ndarray:
    try:
        return np.frombuffer(message.data, np.uint8)
    except (ValueError, BufferError) as error:
        raise _not_an_image(error) from None


def _high_byte(message: Any) -> int:
    return 0 if message.is_bigendian else 1


def _require_even(message: Any, side: str) -> None:
    if index(getattr(message, side)) % 2:
        raise SensorError(
            f"A {message.encoding} image needs an even {side}, not {getattr(message, side)}. "
            "Check the camera driver."
        )


def _refuse_depth(message: Any) -> None:
    if is_depth(message):
        raise SensorError(
            f"This is a depth image ({_declared_format(message)[:40]}), not a picture. "
            "Use the camera's colour topic."
        )


def _not_an_image(error: Exception) -> SensorError:
    return SensorError(f"The message is not an Image or a CompressedImage: {error}.")
