"""Draws the README's picture from the demo's drive: `python -m tools.draw_demo`."""

from pathlib import Path

import cv2
import numpy as np

from tc_perception.offline.bags import Bag
from tc_perception.offline.demo import DRIVE
from tc_perception.pipeline.debug_image import draw_reading
from tc_perception.pipeline.detector import Detector
from tc_perception.pipeline.model_io import load_model

ROOT = Path(__file__).resolve().parents[1]
SECONDS = 2.0, 18.0


def panels():
    model = load_model(ROOT / "models" / "demo.tcm")
    detector, wanted = Detector(model), list(SECONDS)
    with Bag(DRIVE) as bag:
        for topic, time, message in bag.messages(["/camera/image_raw/compressed", "/sonar"]):
            reading = (detector.on_sonar if topic == "/sonar" else detector.on_image)(message, time)
            if reading and wanted and time - bag.start >= wanted[0]:
                wanted.pop(0)
                yield draw_reading(reading, model, detector.state)[:220]


if __name__ == "__main__":
    cv2.imwrite(str(ROOT / "docs" / "images" / "demo.png"), np.vstack(list(panels()))[..., ::-1])
