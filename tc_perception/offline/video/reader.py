"""A video file as a camera's upright frames, read through OpenCV's FFmpeg."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from tc_perception.errors import SensorError
from tc_perception.progress import Progress, quietly
from tc_perception.sensing.pairing import SLACK
from tc_perception.sensing.pictures import IMAGE_SUFFIXES
from tc_perception.settings import SensorSettings

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".avi", ".webm", ".mkv"),
    *(".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv"),
)
_SIGNATURES = re.compile(rb"....ftyp(iso|mp4|qt|avc|3gp)|RIFF....AVI |\x1aE\xdf\xa3", re.DOTALL)
# A damaged frame fails to decode just as the end does. So many failures in a row are the end.
MAX_FAILURES = 300
# Seconds by which the frames may end before the stated duration, which includes the sound.
DURATION_TOLERANCE = 1.0
# OpenCV 4.6, which Ubuntu 24.04 has, makes a phone video's quarter turn the wrong way.
_TURNS_WRONG_WAY = cv2.__version__.startswith("4.6.")


def is_video(path: Path) -> bool:
    """By its suffix or, if that is not a video's or a photo's, by its first bytes."""
    suffix = path.suffix.lower()
    try:
        if suffix in IMAGE_SUFFIXES or not path.is_file():
            return False
        if suffix in VIDEO_SUFFIXES:
            return True
        with path.open("rb") as file:
            return bool(_SIGNATURES.match(file.read(12)))
    except OSError:
        return False


def video_sensors(reading_period: float | None = None) -> SensorSettings:
    """A video has no sonar. Compression repeats a still scene exactly, which is no fault."""
    values = {"reading_period": reading_period, "sonar_type": "none", "frozen_after": 0.0}
    return SensorSettings.pick(values)


class Video:
    """Times are seconds from its start. `notes` says what could not be read, after `frames`."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.notes: list[str] = []
        self.frames_read = 0
        with self._capture() as capture:
            rate, count = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self._interval = 1 / rate if 0 < rate < math.inf else 1 / 30
        self._stated_duration = max(count, 0) * self._interval

    @cached_property
    def duration(self) -> float:
        """A stream, such as a browser records, states none, and is read through to find it."""
        if self._stated_duration:
            return self._stated_duration
        with self._capture() as capture:
            return max(self._times(capture), default=0.0) + self._interval

    def frames(
        self, period: float, progress: Progress = quietly, until: float = math.inf
    ) -> Iterator[tuple[float, Any]]:
        """(time, Image message), about `period` apart. The frames between are not converted."""
        taken = previous = -math.inf
        total = math.ceil(min(self._stated_duration, until))
        with self._capture() as capture:
            upside_down = _TURNS_WRONG_WAY and capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180
            for time in self._times(capture, until):
                interval, previous = min(time - previous, period), time
                self.frames_read += 1
                if time - taken >= period - SLACK * interval:
                    converted, bgr = capture.retrieve()
                    if converted:
                        taken, bgr = time, cv2.rotate(bgr, cv2.ROTATE_180) if upside_down else bgr
                        progress(self.path.name, int(time), max(total, int(time) + 1))
                        yield time, image_message(bgr, "bgr8", time)
        if taken < 0:
            raise SensorError(
                f"No frame of {self.path} can be decoded. Copy it again, or convert it to H.264."
            )
        if previous + self._interval < min(self._stated_duration - DURATION_TOLERANCE, until):
            self.notes.append(
                f"{self.path.name} lasts {self._stated_duration:.1f} s, but its frames end at "
                f"{previous:.1f} s. If it is cut short, copy it again."
            )

    def _times(self, capture: Any, until: float = math.inf) -> Iterator[float]:
        """Decode each frame in turn, and give its own time, since the frame rate may vary."""
        time, failures, damaged = -self._interval, 0, 0
        while failures < MAX_FAILURES and time < until:
            if not capture.grab():
                failures += 1
                continue
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            # Some containers, and OpenCV 4.6, give the last frames a time of 0.
            time = stamp if stamp > time else time + self._interval
            damaged, failures = damaged + failures, 0
            yield time
        note = f"{self.path.name} is damaged. Frames that could not be decoded: {damaged}."
        if damaged and note not in self.notes:
            self.notes.append(note)

    @contextmanager
    def _capture(self) -> Iterator[Any]:
        try:
            file = self.path.open("rb")
        except OSError as error:
            raise SensorError(f"Cannot read {self.path}: {error.strerror}.") from error
        with file:
            # Not by name, in which FFmpeg would take `a:` for a protocol and `%d` for a pattern.
            capture = cv2.VideoCapture(f"/dev/fd/{file.fileno()}", cv2.CAP_FFMPEG)
            try:
                if not capture.isOpened():
                    raise SensorError(
                        f"{self.path} is not a video, or is cut short: an MP4 or MOV file cannot "
                        "be read without its end. Copy it again."
                    )
                capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
                yield capture
            finally:
                capture.release()


def image_message(pixels: np.ndarray, encoding: str, time: float = 0.0) -> Any:
    """HxWx3 pixels with the fields of a sensor_msgs/Image."""
    height, width, _ = pixels.shape
    sec, nanosec = divmod(round(time * 1e9), 10**9)
    return SimpleNamespace(
        header=SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=""),
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=0,
        step=3 * width,
        data=pixels.ravel(),
    )
