"""The operator: takes five snapshots of each door, open and closed, from each side."""

from __future__ import annotations

import math
from contextlib import suppress
from itertools import product
from pathlib import Path

from benchmarks.navigation import messages
from simulator import DOORS, Localiser, Office, teaching_snapshots
from tc_perception.errors import SensorError
from tc_perception.labels import CLOSED, OPEN
from tc_perception.offline.training.train import train
from tc_perception.pipeline.recorder import Recorder
from tc_perception.settings import DoorSettings, RecordSettings, SensorSettings, VectorSettings
from tc_perception.storage.snapshot import Session
from tc_perception.storage.store import SnapshotStore

VIEWS = 5
SECONDS_PER_VIEW = 1.0


def teach(office: Office, folder: Path, doors: DoorSettings, seed: int) -> Path:
    """One session with the collector, in one light, which gives a model file."""
    settings = SensorSettings(), VectorSettings(), RecordSettings(), doors
    recorder, localiser = Recorder(Session("1", "teaching"), *settings), Localiser(seed)
    messages.send_setup(recorder, office)
    entries, time = [], 0.0
    for door, side, label in product(DOORS, (1, -1), (OPEN, CLOSED)):
        recorder.door = door
        views = teaching_snapshots(office, door, label, VIEWS, light=seed, seed=seed, side=side)
        for view in views:
            time += SECONDS_PER_VIEW
            messages.send_pose(recorder, time, view.pose, localiser.locate(view.pose, math.inf))
            messages.send_scan(recorder, time, view.ranges)
            messages.send_picture(recorder, time, view.rgb)
            with suppress(SensorError):  # The pose's error can make a near view seem too slanted.
                entries.append(recorder.capture(label, time))
    with SnapshotStore(folder / "door.db", create=True) as store:
        store.add(entries)
    train(folder / "door.db", folder / "door.tcm")
    return folder / "door.tcm"
