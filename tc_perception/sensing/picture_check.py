"""Finds unusable pictures: nearly black, overexposed, blank, or without their colour."""

import math

import cv2
import numpy as np

from tc_perception import reasons
from tc_perception.fault import Fault
from tc_perception.sensing.camera import SILENT_AFTER

# All are shares of full scale, in the 10x10 grid, where sensor noise has averaged out.
MIN_BRIGHTNESS = 0.05
WHITE = 0.88
# Standard deviation over the cells. The plainest simulated wall has 0.02, and real doors 0.04.
MIN_CONTRAST = 0.008
# The largest difference between a cell's green and its red or blue.
GREY_BELOW, COLOUR_FROM = 0.008, 0.03
# A model with this share of grey examples was taught to accept grey pictures.
GREY_SHARE = 0.1

MESSAGES = {
    reasons.TOO_DARK: "The camera's picture is nearly black. Uncover the lens, light the scene, or "
    "check the exposure and the bit depth.",
    reasons.OVEREXPOSED: "The camera's picture is blank and white. Check the exposure.",
    reasons.BLANK: "The camera's picture is blank. Uncover the lens or, if it faces a plain wall, "
    "teach that as no_door.",
    reasons.COLOUR_LOST: "The camera's picture has turned grey, where colour was expected. Check "
    "its night mode and its encoding: compressing Bayer or YUV frames can drop their colour.",
}


class PictureCheck:
    """Expects colour as a model's examples do or, without any, once the camera has shown it."""

    def __init__(self, examples: np.ndarray | None = None) -> None:
        self._follows_camera = examples is None
        self._expects_colour = self.knows_plain_walls = False
        self._fault: tuple[Fault | None, float] = None, -math.inf
        if examples is not None:
            grids = examples.astype(np.float32) / 255
            grey = sum(_colourfulness(grid) < GREY_BELOW for grid in grids)
            self._expects_colour = grey < GREY_SHARE * len(grids)
            self.knows_plain_walls = any(self.defect(grid) == reasons.BLANK for grid in grids)

    def defect(self, grid: np.ndarray) -> str:
        """Why a picture with this grid is unusable, or ""."""
        means, deviations = cv2.meanStdDev(grid.reshape(-1, 1, 3))
        brightness = sum(means.ravel().tolist()) / 3
        if brightness < MIN_BRIGHTNESS:
            return reasons.TOO_DARK
        if brightness > WHITE and grid.min() > WHITE:
            return reasons.OVEREXPOSED
        if max(deviations.ravel().tolist()) < MIN_CONTRAST:
            return reasons.BLANK
        colourfulness = _colourfulness(grid)
        if self._follows_camera and colourfulness >= COLOUR_FROM:
            self._expects_colour = True
        return reasons.COLOUR_LOST if self._expects_colour and colourfulness < GREY_BELOW else ""

    def refusal(self, grid: np.ndarray, time: float, wall_expected: bool) -> str:
        """The `defect`, which becomes a fault. A blank picture has none if it may be a wall."""
        defect = self.defect(grid)
        if not defect or (defect == reasons.BLANK and wall_expected):
            return ""
        self._fault = Fault("camera", defect, MESSAGES[defect]), time
        return defect

    def faults(self, time: float) -> list[Fault]:
        fault, seen = self._fault
        return [fault] if fault and 0 <= time - seen < SILENT_AFTER else []


def _colourfulness(grid: np.ndarray) -> float:
    red, green, blue = cv2.split(grid.reshape(-1, 1, 3))
    return max(cv2.norm(red, green, cv2.NORM_INF), cv2.norm(green, blue, cv2.NORM_INF))
