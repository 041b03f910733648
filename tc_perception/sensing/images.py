"""Image and CompressedImage messages to pictures.

Messages are read by their fields alone and their bytes are never copied, so rclpy's and rosbags'
serve alike. Whatever is wrong with one, the result is a SensorError.
"""

from __future__ import annotations

from operator import index
from typing import Any

import numpy as np

from tc_perception.errors import SensorError
from tc_perception.sensing.compressed import Compressed, check_size
from tc_perception.sensing.frames import (
    BAYER_PATTERNS,
    Bayer,
    Encoded,
    Frame,
    Packed,
    Yuv420,
    Yuv422,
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
_ALIASES = {
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
    "yuy2": "yuyv",
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
}
_DEPTH = ("16uc1", "16sc1", "32fc1", "64fc1")

_REMEDY = (
    "Use the camera's raw or JPEG topic, or make one with "
    "`ros2 run image_transport republish`, from the `{}` transport to `raw`."
)
# Message types that hold a video stream, which cannot be decoded one message at a time.
VIDEO_TYPES = {
    message_type: f"{name} video is not supported. {_REMEDY.format(transport)}"
    for message_type, name, transport in (
        ("theora_image_transport/msg/Packet", "Theora", "theora"),
        ("ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "FFmpeg (H.264, H.265)", "ffmpeg"),
        ("foxglove_msgs/msg/CompressedVideo", "Foxglove (H.264, H.265)", "foxglove"),
    )
}


def decode_rgb(message: Any) -> np.ndarray:
    """The picture as HxWx3 uint8. For rgb8 it is a view of the message, and may be read-only."""
    return read_frame(message).rgb()


def frame_size(message: Any) -> tuple[int, int]:
    """(width, height), from the message's fields or the file's header, with no decoding."""
    try:
        if not hasattr(message, "encoding"):
            file = _compressed_file(message)
            return file.width, file.height
        width, height = index(message.width), index(message.height)
    except (AttributeError, TypeError) as error:
        raise _not_an_image(error) from None
    check_size(width, height)
    return width, height


def is_depth(message: Any) -> bool:
    """Whether a message holds distances rather than a picture."""
    name = str(getattr(message, "encoding", None) or getattr(message, "format", "")).lower()
    return name.startswith(_DEPTH) or "compresseddepth" in name


def read_frame(message: Any) -> Frame:
    """Check a message, and view its bytes in the way that its encoding lays them out."""
    try:
        return _raw_frame(message) if hasattr(message, "encoding") else _compressed_frame(message)
    except (AttributeError, TypeError) as error:
        raise _not_an_image(error) from None


def _raw_frame(message: Any) -> Frame:
    encoding = message.encoding.lower()
    encoding = _ALIASES.get(encoding, encoding)
    if encoding in _PACKED:
        channels, depth, order = _PACKED[encoding]
        if depth == 2:
            order = tuple(2 * channel + _high_byte(message) for channel in order)
        return Packed(_pixels(message, channels * depth), order)
    if encoding in _BAYER:
        pattern, depth = _BAYER[encoding]
        return Bayer(_pixels(message, depth), _high_byte(message) if depth == 2 else 0, pattern)
    if encoding in ("yuyv", "uyvy"):
        _require_even(message, "width")
        return Yuv422(_pixels(message, 2), luma_first=encoding == "yuyv")
    if encoding in ("nv12", "nv21"):
        return Yuv420(_semi_planar(message), u_first=encoding == "nv12")
    _refuse_depth(message, message.encoding)
    raise SensorError(
        f"The image encoding {message.encoding[:40]!r} is not supported. Set the camera to rgb, "
        "bgr, rgba, bgra, mono or Bayer in 8 or 16 bits, or to yuyv, uyvy, nv12 or nv21."
    )


def _compressed_frame(message: Any) -> Frame:
    file = _compressed_file(message)
    source = message.format.partition(";")[0].strip().lower()
    if source in _BAYER and file.grey:  # image_transport compresses the mosaic as it is.
        return Bayer(file.bgr(), 0, _BAYER[source][0])
    return Encoded(file)


def _compressed_file(message: Any) -> Compressed:
    _refuse_depth(message, message.format)
    return Compressed.parse(_bytes(message))


def _pixels(message: Any, pixel_bytes: int) -> np.ndarray:
    width, height = frame_size(message)
    rows = _rows(message, height, width * pixel_bytes, index(message.step))
    return rows.reshape(height, width, pixel_bytes)


def _semi_planar(message: Any) -> np.ndarray:
    width, height = frame_size(message)
    _require_even(message, "width")
    _require_even(message, "height")
    step = index(message.step)
    if step * height == _bytes(message).size and step % 3 == 0:
        step = step * 2 // 3  # Some drivers count the chroma plane into the step.
    return _rows(message, height * 3 // 2, width, step)


def _rows(message: Any, count: int, row_bytes: int, step: int) -> np.ndarray:
    """The rows without their padding. A wrong length means a wrong layout, so it is refused."""
    data = _bytes(message)
    if step < row_bytes:
        problem = f"its step is {step} bytes and a row needs {row_bytes}"
    elif data.size != count * step:
        problem = f"it has {data.size} bytes and {count} rows of {step} make {count * step}"
    else:
        return data.reshape(count, step)[:, :row_bytes]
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


def _refuse_depth(message: Any, name: str) -> None:
    if is_depth(message):
        raise SensorError(
            f"This is a depth image ({name[:40]}), not a picture. Use the camera's colour topic."
        )


def _not_an_image(error: Exception) -> SensorError:
    return SensorError(f"The message is not an Image or a CompressedImage: {error}.")
