"""A detector's run as a video: each reading with its doorways, count, ring and reason for doubt."""

from pathlib import Path

import cv2
import numpy as np

from tc_perception.labels import UNKNOWN
from tc_perception.offline.replay.map_panel import draw_map
from tc_perception.offline.video.writer import RATE, VideoWriter
from tc_perception.pipeline import debug_image
from tc_perception.pipeline.debug_image import BACKGROUND, MARGIN, TEXT, TOP
from tc_perception.pipeline.detector import Detector, Reading
from tc_perception.pipeline.model import Model
from tc_perception.sensing.camera import SILENT_AFTER

FOOTER, TITLE = 62, 22
# A longer pause in the recording is cut to this many seconds.
MAX_PAUSE = 3.0


def draw_frame(
    reading: Reading, model: Model, state: str, title: str, height: int, site: np.ndarray | None
) -> np.ndarray:
    """The camera, the small panels of the debug image in a column, and the `site`'s map."""
    width, side = height * 4 // 3, (height - 2 * TITLE) // 3
    column, right = width + 2 * MARGIN, width + side + 3 * MARGIN
    total = right + (30 if site is None else site.shape[1] + MARGIN)
    # Video codecs need even sides.
    canvas = np.empty((TOP + height + FOOTER, total + total % 2, 3), np.uint8)
    cv2.rectangle(canvas, (0, 0), canvas.shape[1::-1], BACKGROUND, cv2.FILLED)
    camera = debug_image.camera_panel(reading, model, (width, height))
    canvas[TOP : TOP + height, MARGIN : MARGIN + width] = camera
    debug_image.write(canvas[:, : MARGIN + width], title, (MARGIN, TOP - 8), TEXT)
    panels = debug_image.small_panels(reading, model, side).values()
    for row, (name, panel) in enumerate(zip(("grid", "nearest", "sonar"), panels, strict=True)):
        top = TOP + row * (side + TITLE)
        canvas[top : top + side, column : column + side] = panel
        debug_image.write(canvas, name, (column, top - 6), TEXT)
    if site is not None:
        canvas[TOP : TOP + height, right : right + site.shape[1]] = site
        debug_image.write(canvas, "map and keepout mask", (right, TOP - 8), TEXT)
    debug_image.draw_status(canvas, reading, state, TOP + height + 24)
    return canvas


def title_of(source: Path) -> str:
    return source.name.encode(errors="replace").decode()


class Annotator:
    """Shows each reading until the next, at the recording's own speed. End it with `finish`."""

    def __init__(self, video: VideoWriter, model: Model, source: Path) -> None:
        self._video, self._model, self._name = video, model, title_of(source)
        self._reading: Reading | None = None
        self._picture: np.ndarray | None = None
        self._frame = 0  # The number of the video's frame at which the picture appears.
        self._silent_state = ""

    def add(self, detector: Detector, time: float, reading: Reading | None) -> None:
        if reading:
            self._reading, self._silent_state = reading, ""
            self._show(detector, time, reading)
        elif self._reading and detector.state != self._silent_state:
            self._show_silence(detector, time, self._reading)

    def finish(self, seconds: float = 1 / RATE) -> None:
        """Show the last picture for so long."""
        if self._picture is not None:
            self._video.add(self._picture, round(seconds * RATE))

    def _show_silence(self, detector: Detector, time: float, last: Reading) -> None:
        """The last frame stays in view, so say that it is old."""
        if time - self._frame / RATE > SILENT_AFTER or self._silent_state:
            self._silent_state = detector.state
            old = last._replace(run=0, guess=UNKNOWN, reason="no reading since this frame")
            self._show(detector, time, old)

    def _show(self, detector: Detector, time: float, reading: Reading) -> None:
        frame = round(time * RATE)
        if self._picture is not None and frame > self._frame:
            self.finish(min((frame - self._frame) / RATE, MAX_PAUSE))
        height = self._video.panel_height
        site = draw_map(detector, height) if detector.locator else None
        title = f"{time:.1f} s   {self._name}"
        self._picture = draw_frame(reading, self._model, detector.state, title, height, site)
        self._frame = frame
