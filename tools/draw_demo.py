"""Draws the README's animation from the demo's drive: `python -m tools.draw_demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from tc_perception.offline.demo import navigation
from tc_perception.offline.video.writer import RATE, VideoWriter

OUT = Path(__file__).resolve().parents[1] / "docs" / "images" / "demo.gif"
HEIGHT, COLOURS = 270, 128
# To keep the file small, only the readings just before an event are all shown.
BEFORE_EVENT, STRIDE = 5, 5


def pictures():
    """Each with its milliseconds."""
    drawn = []
    with TemporaryDirectory() as scratch:
        navigation.teach(Path(scratch))
        video = VideoWriter(lambda rgb, frames: drawn.append((rgb, frames)), HEIGHT)
        navigation.drive(Path(scratch) / navigation.MODEL, video)
    for number, (rgb, frames) in enumerate(drawn):
        coming = [frames for _, frames in drawn[number : number + BEFORE_EVENT]]
        if number % STRIDE == 0 or navigation.EVENT_FRAMES in coming:
            yield rgb, 1000 * max(frames, 2) // RATE


def main():
    shown, milliseconds = zip(*pictures(), strict=True)
    sample = cv2.resize(np.vstack(shown), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST)
    # One palette, so that what stays the same from picture to picture is stored once.
    palette = Image.fromarray(sample).quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3)
    first, *others = (
        Image.fromarray(rgb).quantize(palette=palette, dither=Image.Dither.NONE) for rgb in shown
    )
    first.save(OUT, save_all=True, append_images=others, duration=list(milliseconds), loop=0)


if __name__ == "__main__":
    main()
