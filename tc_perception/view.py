"""Which part of the picture a model looks at, and what is known of a mapped doorway in it."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

from tc_perception.crop import Crop, Lens, as_region

FRAME, REGION, DOORWAY = "frame", "region", "doorway"


class View(NamedTuple):
    """The whole `frame`, a fixed `region` of it, or each mapped `doorway`."""

    kind: str = FRAME
    region: tuple[float, ...] = ()

    @classmethod
    def of_region(cls, region: str | Sequence[float]) -> View:
        return cls(REGION, as_region(region))

    def __str__(self) -> str:
        if self.kind == REGION:
            return f"the region {','.join(f'{share:g}' for share in self.region)}"
        return "each mapped doorway" if self.kind == DOORWAY else "the whole frame"


WHOLE_FRAME = View()


class SeenDoorway(NamedTuple):
    """A mapped doorway as the sensors had it at one moment.

    `excess` is each beam's range less the one that the map predicts for a shut door, in metres,
    counter-clockwise from the beam that points at the door. It is empty without a sonar.
    """

    crop: Crop
    excess: tuple[float, ...] = ()

    def to_json(self) -> str:
        lens = self.crop.lens._asdict()
        return json.dumps({"homography": self.crop.homography, **lens, "excess": self.excess})

    @classmethod
    def from_json(cls, text: str) -> SeenDoorway:
        """Raises ValueError, TypeError or KeyError for text that `to_json` did not give."""
        values = json.loads(text)
        homography, distortion, excess = (
            tuple(map(float, values[name])) for name in ("homography", "distortion", "excess")
        )
        fx, fy, cx, cy = (float(values[name]) for name in ("fx", "fy", "cx", "cy"))
        finite = math.isfinite(sum([*homography, *distortion, *excess, fx, fy, cx, cy]))
        if not (finite and len(homography) == 9 and min(fx, fy) > 0):
            raise ValueError("a doorway's geometry is not valid")
        lens = Lens(fx, fy, cx, cy, distortion, bool(values["fisheye"]))
        return cls(Crop(homography, lens), excess)
