"""The records of a data file: snapshots, their sessions and sensors, and their counts."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from tc_perception.layout import Layout
from tc_perception.view import SeenDoorway


class Session(NamedTuple):
    """One run of the collector, or one import. The `key` stays the same in every data file."""

    key: str
    name: str

    @classmethod
    def begin(cls, what: str) -> Session:
        return cls(uuid4().hex, f"{what} {datetime.now():%Y-%m-%d %H:%M:%S}")


@dataclass(frozen=True)
class Profile:
    """The sensors behind a snapshot, and the layout of its stored vector.

    `camera` is the frame's size and `reach` the sonar's own maximum range in metres. Each is
    empty or 0 where it is not known. With `mounted`, TF placed the camera and the beams.
    """

    layout: Layout
    camera: str = ""
    reach: float = 0.0
    mounted: bool = False

    def __str__(self) -> str:
        camera = f"{self.camera} camera" if self.camera else "image files"
        placed = ", placed by TF" if self.mounted else ""
        if not self.layout.beams:
            return f"{camera}, no sonar{placed}"
        reach = f" to {self.reach:g} m" if self.reach else ""
        return f"{camera}, {self.layout.beams} sonar beams{reach}{placed}"


def same_reach(one: float, other: float, max_range: float) -> bool:
    """Whether two sonars' maximum ranges, clipped to `max_range`, are about equal."""
    near, far = sorted(min(reach, max_range) for reach in (one, other))
    return not near or near >= 0.85 * far


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One labelled view. Its picture is stored separately, since training seldom needs it.

    `key` identifies it in every data file, so that nothing is imported twice. A `pending` one
    waits for review, perhaps with no label, and is not trained on. `vector` is of the whole frame.
    `doorway` says where the mapped door is in the picture, if that was known. A person has checked
    the label of a `confirmed` one, so `review` no longer doubts it. The robot gave the label of a
    `self_labelled` one, and no person has accepted or changed it since.
    """

    key: str
    label: str
    session: Session
    time: float
    profile: Profile
    vector: np.ndarray
    ranges: np.ndarray | None = None
    door: str = ""
    pose: tuple[float, float, float] | None = None
    source: str = ""
    pending: bool = False
    deleted: bool = False
    id: int = 0
    doorway: SeenDoorway | None = None
    confirmed: bool = False
    self_labelled: bool = False


class OwnLabel(NamedTuple):
    """A self-labelled snapshot in brief, with the robot's place."""

    id: int
    session: int
    label: str
    door: str
    x: float
    y: float
    pending: bool
    deleted: bool


class Tally(NamedTuple):
    """The number of snapshots with one session, label, door and review status."""

    session: int
    label: str
    door: str
    pending: bool
    deleted: bool
    number: int

    @property
    def usable(self) -> bool:
        return not (self.pending or self.deleted)
