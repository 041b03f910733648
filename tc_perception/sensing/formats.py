"""The limits on a picture, and the errors that name what is refused and the remedy."""

from __future__ import annotations

import re

import numpy as np

from tc_perception.errors import SensorError

MAX_SIDE = 16_384
MAX_PIXELS = 64_000_000
CONVERT_PHOTO = "Convert it to JPEG or PNG."

# name: (its spellings in `format` or `encoding`, its first bytes, the image_transport plugin)
_STREAMS = {
    "H.265 video": (r"[hx]\.?265|hevc", rb"\0\0\0?\x01[\x02\x26\x28\x40\x46\x4e]\x01", "ffmpeg"),
    "H.264 video": (r"[hx]\.?264|avc", rb"\0\0\0?\x01", "ffmpeg"),
    "AV1 video": (r"av0?1", rb"\x12\0", "ffmpeg"),
    "VP9 video": (r"vp0?9", rb".\x49\x83\x42", "ffmpeg"),
    "VP8 video": (r"vp0?8|vpx", rb"...\x9d\x01\x2a", "ffmpeg"),
    "Theora video": (r"theora", rb"[\x80-\x82]theora", "theora"),
    "FFmpeg video": (r"ffmpeg|mpe?g[124]|mp4", rb"....ftyp(isom|mp4)", "ffmpeg"),
    "The zstd transport": (r"zstd", rb"\x28\xb5\x2f\xfd", "zstd"),
}
_OTHER_PHOTOS = {
    "AVIF": rb"....ftypavi[fs]",
    "HEIC": rb"....ftyp(hei|hev|mif1|msf1)",
    "GIF": rb"GIF8[79]a",
    "JPEG XL": rb"\xff\x0a|....JXL ",
    "JPEG 2000": rb"\xff\x4f\xff\x51|....jP  ",
    "Netpbm (PGM, PPM)": rb"P[1-7]\s",
    "Photoshop": rb"8BPS",
    "PDF": rb"%PDF",
}


def check_size(width: int, height: int) -> None:
    """Refuse an empty picture, and one past the limits."""
    if width < 1 or height < 1:
        raise SensorError(f"The image is empty: it is {width}x{height} pixels. Check its source.")
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise too_large(f"{width}x{height} pixels")


def too_large(size: str) -> SensorError:
    return SensorError(
        f"The image is {size}, past the limit of {MAX_SIDE} a side and "
        f"{MAX_PIXELS // 10**6} megapixels. Use a lower resolution."
    )


def check_high_bytes(high_bytes: np.ndarray) -> None:
    """Refuse 16-bit samples that all fit in 12 bits, since their white level is unknown."""
    if high_bytes[::16, ::16].max() < 16 and high_bytes.max() < 16:  # A sample settles most.
        raise SensorError(
            "The 16-bit image has no value above 4095: it is nearly black, or has 10 or 12 bits in "
            "the low end. Set the camera to an 8-bit encoding, and check the light."
        )


def republish_advice(name: str, transport: str) -> str:
    """What to do about a topic that carries a stream instead of single pictures."""
    return (
        f"{name} is not supported. Use the camera's raw or JPEG topic, or make one with "
        f"`ros2 run image_transport republish`, from the `{transport}` transport to `raw`."
    )


def refuse_known_format(data: memoryview, declared: str) -> None:
    """Raise if a message's `format` or `encoding`, or else its first bytes, name what it holds."""
    for name, (spellings, _, transport) in _STREAMS.items():
        if re.search(spellings, declared, re.IGNORECASE):
            raise SensorError(republish_advice(name, transport))
    for name, signature in _OTHER_PHOTOS.items():
        if re.match(signature, data, re.DOTALL):
            raise SensorError(f"The {name} format is not supported. {CONVERT_PHOTO}")
    for name, (_, signature, transport) in _STREAMS.items():
        if re.match(signature, data, re.DOTALL):
            raise SensorError(republish_advice(name, transport))
