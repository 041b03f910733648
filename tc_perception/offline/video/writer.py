"""Pictures to a video file or a GIF."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import Image

from tc_perception.errors import SettingsError, StorageError
from tc_perception.storage.atomic import replacing

RATE = 10  # Frames a second.
GIF = ".gif"
# OpenCV's wheels cannot encode H.264.
CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".avi": "MJPG", ".webm": "VP80"}
# Pillow keeps a whole GIF in memory.
MAX_GIF_PICTURES = 600
GIF_COLOURS = 128
FAST_OCTREE = 2  # Image.Quantize is newer than Pillow 9.0.
VIDEO_HEIGHT, GIF_HEIGHT = 480, 300

# Takes an RGB picture, always of one size, and the number of frames for which it is shown.
AddPicture = Callable[[np.ndarray, int], None]


class VideoWriter(NamedTuple):
    """`panel_height` is the height in pixels that suits a camera's picture in this kind of file."""

    add: AddPicture
    panel_height: int


@contextmanager
def writing_video(path: Path) -> Iterator[VideoWriter]:
    """The kind of file follows from its suffix. It appears only if the block ends well."""
    suffix = path.suffix.lower()
    if suffix not in (*CODECS, GIF):
        raise SettingsError(f"{path} must end in {', '.join(CODECS)} or {GIF}.")
    with replacing(path) as file, _gif(file) if suffix == GIF else _encoded(file, suffix) as add:
        yield VideoWriter(add, GIF_HEIGHT if suffix == GIF else VIDEO_HEIGHT)


@contextmanager
def _encoded(file: BinaryIO, suffix: str) -> Iterator[AddPicture]:
    writer: Any = cv2.VideoWriter()
    with TemporaryDirectory(prefix="tc_perception_") as scratch:
        temporary = Path(scratch) / f"video{suffix}"

        def add(rgb: np.ndarray, frames: int) -> None:
            if not writer.isOpened():
                codec = cv2.VideoWriter.fourcc(*CODECS[suffix])
                if not writer.open(str(temporary), cv2.CAP_FFMPEG, codec, RATE, rgb.shape[1::-1]):
                    raise StorageError(f"This OpenCV cannot write {suffix} files. Write a {GIF}.")
            bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
            for _ in range(frames):
                writer.write(bgr)

        try:
            yield add
        finally:
            writer.release()
        with temporary.open("rb") as video:
            shutil.copyfileobj(video, file)


@contextmanager
def _gif(file: BinaryIO) -> Iterator[AddPicture]:
    pictures: list[Image.Image] = []
    milliseconds: list[int] = []

    def add(rgb: np.ndarray, frames: int) -> None:
        if len(pictures) == MAX_GIF_PICTURES:
            raise SettingsError(
                f"A GIF holds up to {MAX_GIF_PICTURES} pictures, which is a minute. Write an .mp4."
            )
        pictures.append(Image.fromarray(rgb).quantize(GIF_COLOURS, FAST_OCTREE))
        milliseconds.append(1000 * frames // RATE)

    yield add
    first, *others = pictures
    first.save(file, "GIF", save_all=True, append_images=others, duration=milliseconds, loop=0)
