"""Observations to snapshots."""

from typing import Any
from uuid import uuid4

from tc_perception.doors.poses import Pose
from tc_perception.pipeline.vectors import Vectoriser
from tc_perception.sensing.images import decode_rgb
from tc_perception.sensing.pairing import Observation
from tc_perception.sensing.pictures import keep_picture
from tc_perception.storage.snapshot import Profile, Session, Snapshot

Entry = tuple[Snapshot, bytes]


def snapshot_of(
    observation: Observation,
    vectoriser: Vectoriser,
    session: Session,
    *,
    reach: float,
    mounted: bool,
    pose: Pose | None,
    **details: Any,
) -> Entry:
    """A snapshot with the vector that a whole-frame model would see, and its picture."""
    rgb = decode_rgb(observation.frame)
    vector = vectoriser.from_observation(observation)
    layout = vectoriser.layout
    size = f"{rgb.shape[1]}x{rgb.shape[0]}"
    profile = Profile(layout, size, round(reach, 2) if layout.beams else 0.0, mounted)
    ranges = observation.ranges if layout.beams else None
    snapshot = Snapshot(
        uuid4().hex,
        session=session,
        profile=profile,
        vector=vector,
        ranges=ranges,
        pose=pose,
        **details,
    )
    return snapshot, keep_picture(rgb)
