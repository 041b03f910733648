"""What the witnesses of an approach say of a door, and whether they agree."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tc_perception.doors import echo
from tc_perception.doors.door_map import Door
from tc_perception.doors.echo import Echo, Sweep
from tc_perception.doors.poses import Pose, wrap
from tc_perception.labels import CLOSED, OPEN, UNKNOWN

PASSAGE, BLOCKED, STARTER = "the passage", "the failed passage", "the starter"
SONAR, PLAIN = "the sonar", "a plain surface in the picture"
# The pairs that do not share a mistake. A door that is ajar can give long echoes and look open, so
# `open` needs the passage. A person in the doorway can echo like a leaf and stop the robot, so
# `closed` needs the camera. The floor beyond an open door is plain too, so that needs the sonar.
INDEPENDENT = {
    OPEN: ({PASSAGE, SONAR}, {PASSAGE, STARTER}),
    CLOSED: ({SONAR, PLAIN}, {SONAR, STARTER}, {BLOCKED, STARTER}),
}
MOVED = "the view changed"
IN_THE_WAY = "something was in the way"
LOST = "the pose was lost"

SONAR_METRES = 2.0
MIN_SWEEPS, FIRST_SWEEPS = 3, 10
# Shares of the sweeps. A shut leaf gives a few long echoes too, by a second bounce.
MIN_PLANE_SHARE, MAX_BEYOND_SHARE = 0.6, 0.15
MIN_BEYOND_SHARE, MAX_BEFORE_SHARE = 0.4, 0.5
MIN_ANSWERS = 2


def hear(sweep: Sweep, excess: np.ndarray, pose: Pose, door: Door) -> Echo | None:
    """The echo of the beam that points at the door, or None if that says nothing.

    `excess` is from `door_echoes`, whose own echo must be right in a single sweep. This one need
    only be right in most, so it reaches further: to where one beam's cone fits between the jambs.
    """
    one, other = (math.atan2(y - pose.y, x - pose.x) for x, y in door.jambs)
    opening = wrap(other - one)
    off_centre = np.abs(np.angle(np.exp(1j * (pose.yaw + sweep.angles - one - opening / 2))))
    fits = (
        off_centre[~np.isnan(sweep.ranges)].min(initial=math.pi) <= (abs(opening) - sweep.cone) / 2
    )
    if excess[0] > echo.BEYOND:
        return Echo.BEYOND
    if not (fits and excess[0]):
        return None
    if excess[0] < -echo.BEFORE:
        return Echo.BEFORE
    flat = np.ptp(excess[excess != 0]) < echo.FLATNESS
    return Echo.PLANE if flat else Echo.UNCLEAR


def in_the_way(sweeps: Sequence[Echo]) -> bool:
    before = sweeps.count(Echo.BEFORE)
    return before >= MIN_SWEEPS and before > MAX_BEFORE_SHARE * len(sweeps)


def opened_late(sweeps: Sequence[Echo]) -> bool:
    """Whether the first sweeps heard a leaf. The camera sees too little from there to notice."""
    return sum(each in (Echo.PLANE, Echo.BEFORE) for each in sweeps[:FIRST_SWEEPS]) >= MIN_SWEEPS


def sonar_says(sweeps: Sequence[Echo]) -> dict[str, str]:
    plane, beyond = sweeps.count(Echo.PLANE), sweeps.count(Echo.BEYOND)
    if beyond >= max(MIN_SWEEPS, MIN_BEYOND_SHARE * len(sweeps)):
        return {SONAR: OPEN}
    leaf = plane >= max(MIN_SWEEPS, MIN_PLANE_SHARE * len(sweeps))
    return {SONAR: CLOSED} if leaf and beyond <= MAX_BEYOND_SHARE * len(sweeps) else {}


def starter_says(answers: Sequence[str]) -> dict[str, str]:
    """Its confident answers count if there are several, and they all agree."""
    counts = Counter(answer for answer in answers if answer != UNKNOWN)
    if len(counts) == 1 and counts.total() >= MIN_ANSWERS:
        return {STARTER: next(iter(counts))}
    return {}


class Verdict(NamedTuple):
    """With `agreed`, the label is used at once. Otherwise it waits for review."""

    label: str
    witnesses: tuple[str, ...]
    agreed: bool


def verdict_of(label: str, said: dict[str, str]) -> Verdict:
    """The starter errs at some doors, so two other witnesses overrule it."""
    witnesses = tuple(witness for witness in said if said[witness] == label)
    return Verdict(label, witnesses, any(pair <= set(witnesses) for pair in INDEPENDENT[label]))
