"""Video files of the drawn door, and what phones do to them."""

import struct

import cv2
import numpy as np

from world import picture

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".avi": "MJPG", ".webm": "VP80"}
LEGS = ("closed", 1), ("open", 1), ("closed", 1)


def write_video(path, legs=LEGS, rate=30, tripod=False, turns=0):
    """Legs are (label, seconds). `turns` are quarter turns that the file says to undo."""
    labels = [label for label, seconds in legs for _ in range(round(seconds * rate))]
    path.parent.mkdir(parents=True, exist_ok=True)
    plain = path.with_name(f"plain{path.suffix.lower()}")
    size = (120, 160) if turns % 2 else (160, 120)
    codec = cv2.VideoWriter.fourcc(*CODECS[plain.suffix])
    writer = cv2.VideoWriter(str(plain), cv2.CAP_FFMPEG, codec, rate, size)
    for number, label in enumerate(labels):
        rgb = picture(label, 0 if tripod else number)
        writer.write(np.rot90(rgb, turns)[..., ::-1].copy())
    writer.release()
    plain.rename(path)
    if turns:
        cos, sin = (round(f(turns * np.pi / 2)) << 16 for f in (np.cos, np.sin))
        _patch(path, b"tkhd", 44, struct.pack(">9i", cos, sin, 0, -sin, cos, 0, 0, 0, 1 << 30))
    return path


def slow_down(path, first_frames, factor):
    """Make the rate of an MP4 vary: its frames after the first ones last `factor` times as long."""
    data = bytearray(path.read_bytes())
    table = data.rindex(b"stts") + 8
    _, count, ticks = struct.unpack_from(">3I", data, table)
    runs = first_frames, ticks, count - first_frames, ticks * factor
    data[table : table + 12] = struct.pack(">5I", 2, *runs)
    for box in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts"):
        place = data.rindex(box) - 4
        struct.pack_into(">I", data, place, struct.unpack_from(">I", data, place)[0] + 8)
    total = first_frames * ticks + (count - first_frames) * ticks * factor
    struct.pack_into(">I", data, data.rindex(b"mdhd") + 20, total)
    path.write_bytes(data.replace(b"edts", b"free"))
    return path


def read_frames(path):
    capture, frames = cv2.VideoCapture(str(path)), []
    while (bgr := capture.read()[1]) is not None:
        frames.append(bgr[..., ::-1])
    return frames


def _patch(path, box, offset, content):
    data = bytearray(path.read_bytes())
    start = data.rindex(box) + offset
    data[start : start + len(content)] = content
    path.write_bytes(data)
