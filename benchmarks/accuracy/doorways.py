"""Simulated approaches to mapped doors, through the Recorder, `train` and the Detector.

python -m benchmarks.accuracy.doorways
"""

from __future__ import annotations

import math
import tempfile
from collections import Counter, defaultdict
from contextlib import nullcontext
from dataclasses import replace
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import click
import numpy as np
from joblib import Parallel, delayed

from benchmarks.navigation import messages
from benchmarks.navigation.teaching import teach
from benchmarks.photos import show_table
from simulator import DOORS, GLASS_DOOR, Frame, Localiser, Office, approach, bags, write_door_map
from tc_perception.doors import echo
from tc_perception.doors.viewpoints import Viewpoints
from tc_perception.labels import CLOSED, OPEN, UNKNOWN
from tc_perception.offline.training import doorways
from tc_perception.offline.training.dataset import load_dataset
from tc_perception.offline.training.fitting import fit_model
from tc_perception.pipeline import doorways as finder
from tc_perception.pipeline import judges
from tc_perception.pipeline.detector import Detector, Reading
from tc_perception.pipeline.model import Model
from tc_perception.pipeline.model_io import load_model
from tc_perception.settings import DoorSettings, TrainSettings
from tc_perception.storage.store import SnapshotStore

WITHIN, ANY_ANGLE = math.radians(30), math.radians(55)
DEFAULT = "doorway model"
UNCHANGED = nullcontext()
# Five drives in seven are at an open door, and half of those have a person.
KINDS = [(OPEN, None), (OPEN, "standing"), (CLOSED, None), (OPEN, "crossing"), (OPEN, None)]
KINDS += [("ajar", None), (OPEN, "standing"), (OPEN, None), (CLOSED, None), (OPEN, "crossing")]
KINDS += [(OPEN, None), (CLOSED, "standing"), (OPEN, "standing"), (OPEN, None)]


class Variant(NamedTuple):
    """A model for each door, and what is changed while it runs."""

    models: dict[str, Model]
    change: Any = UNCHANGED


def variants(folder: Path, ablate: bool) -> dict[str, Variant]:
    model = load_model(folder / "door.tcm")

    def everywhere(one: Model = model, change: Any = UNCHANGED) -> Variant:
        return Variant(dict.fromkeys(DOORS, one), change)

    if not ablate:
        return {DEFAULT: everywhere()}
    with SnapshotStore(folder / "door.db") as store:
        dataset, frames = (load_dataset(store, TrainSettings(view=view)) for view in ("", "frame"))
    names = np.array([snapshot.door for snapshot in dataset.snapshots])

    def by_door(rows: Any) -> Variant:
        return Variant({d: fit_model(dataset.take(np.flatnonzero(rows(d)))) for d in DOORS})

    with patch.object(doorways, "BUILT_IN_WIDTHS", {}):
        without_halves = by_door(lambda door: names == door)
    return {
        DEFAULT: everywhere(),
        "without snapping": everywhere(
            change=patch.object(finder, "snap_to_jambs", lambda rgb, crop, error: crop)
        ),
        "without the second classifier": everywhere(replace(model, closed_check=None)),
        "without its rise with the slant": everywhere(
            change=patch.object(judges, "LOG_ODDS_PER_SLANT", 0)
        ),
        "without its say on an early echo": everywhere(
            change=patch.object(
                judges.DoorwayJudge, "_surely_open", lambda _, answer, x: answer.label == OPEN
            )
        ),
        "without the heading's error": everywhere(change=patch.object(echo, "YAW_ERROR", 0)),
        "without the echo from before": everywhere(change=patch.object(echo, "BEFORE", np.inf)),
        "without the plane's limits": everywhere(
            change=patch.multiple(echo, MIN_CONES=0, FLATNESS=np.inf)
        ),
        "only this door taught": by_door(lambda door: names == door),
        "that, without half-covered examples": without_halves,
        "this door untaught": by_door(lambda door: names != door),
        "whole-frame model": everywhere(whole_frame := fit_model(frames)),
        "that, without taught viewpoints": everywhere(
            whole_frame, patch.object(Viewpoints, "refusal", lambda *_: "")
        ),
    }


def read(
    detector: Detector, office: Office, frames: list[Frame], seed: int
) -> list[Reading | None]:
    """For each frame, the reading of the door that is approached."""
    localiser, readings = Localiser(seed), []
    messages.send_setup(detector, office)
    for frame in frames:
        believed = localiser.locate(frame.pose)
        messages.send_pose(detector, frame.time, frame.pose, believed, bags.AMCL_AHEAD)
        messages.send_scan(detector, frame.time, frame.ranges)
        reading = messages.send_picture(detector, frame.time, frame.rgb)
        readings.append(
            next((r for r in reading.each if r.door == frame.door), None) if reading else None
        )
    return readings


def count(frames: list[Frame], readings: list[Reading | None], state: str, person: Any) -> Counter:
    counts: Counter = Counter()
    alerts = [(f.distance, r.label) for f, r in zip(frames, readings, strict=True) if r and r.alert]
    closed_at = max((distance for distance, label in alerts if label == CLOSED), default=0)
    glass = frames[0].door == GLASS_DOOR

    def note(name: str, happened: bool) -> None:
        counts[name, "of"] += 1
        counts[name] += bool(happened)

    if state == OPEN:
        note("Glass: false `closed`" if glass else "False `closed`", closed_at)
    else:
        note("False `open`", any(label == OPEN for _, label in alerts))
        if not person and not glass:
            note(f"{'Shut' if state == CLOSED else 'Ajar'}, by 3 m", closed_at >= 3)
        elif not person and state == CLOSED:
            note("Glass, by 1.5 m", closed_at >= 1.5)
            note("Glass, by 1 m", closed_at >= 1)
    for frame, reading in zip(frames, readings, strict=True):
        if not glass and not person and frame.off_axis <= WITHIN:
            guess, label = (reading.guess, reading.label) if reading else (UNKNOWN, UNKNOWN)
            if guess != UNKNOWN:
                note("Error", guess != frame.truth)
            note("Answered", label != UNKNOWN)
            note("Confident and wrong", label not in (UNKNOWN, frame.truth))
    return counts


def run(seed: int, drives: int, ablate: bool) -> dict[str, Counter]:
    counts: defaultdict[str, Counter] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch, Office() as office:
        write_door_map(door_map := Path(scratch) / "doors.yaml")
        settings = DoorSettings(doors=str(door_map))
        teach(office, Path(scratch), settings, seed)
        tried = variants(Path(scratch), ablate)
        for number, (kind, door) in enumerate(islice(cycle(product(KINDS, DOORS)), drives)):
            (state, person), episode = kind, 1000 * seed + number
            angle = ANY_ANGLE if state == OPEN else WITHIN
            options = {"side": None, "person": person, "start": 6.0, "off_axis": angle}
            frames = list(approach(office, door, state, light=episode, seed=episode, **options))
            for name, (models, change) in tried.items():
                with change:
                    readings = read(Detector(models[door], doors=settings), office, frames, episode)
                counts[name] += count(frames, readings, state, person)
    return counts


@click.command(context_settings={"show_default": True})
@click.option("--seed", default=3000, help="The first seed. Tune on seeds under 3000.")
@click.option("--teachings", default=14, help="Each has its own seed and light.")
@click.option("--drives", default=len(KINDS) * len(DOORS), help="For each teaching.")
@click.option("--ablate", is_flag=True, help="Also switch each part off in turn.")
@click.option("--jobs", default=-1, help="Processes. -1 is one a core.")
def main(seed: int, teachings: int, drives: int, ablate: bool, jobs: int) -> None:
    """Percentages of readings, and counts of drives."""
    results = Parallel(jobs)(delayed(run)(seed + n, drives, ablate) for n in range(teachings))
    totals = {name: sum((each[name] for each in results), Counter()) for name in results[0]}
    shares = ["Error", "Answered", "Confident and wrong"]
    alerts = ["False `closed`", "False `open`", "Shut, by 3 m", "Ajar, by 3 m"]
    alerts += ["Glass: false `closed`", "Glass, by 1.5 m", "Glass, by 1 m"]
    rows = [
        [
            name,
            *(f"{100 * total[key] / max(total[key, 'of'], 1):.2f}" for key in shares),
            *(f"{total[key]} of {total[key, 'of']}" for key in alerts),
        ]
        for name, total in totals.items()
    ]
    show_table(["", *shares, *alerts], rows)


if __name__ == "__main__":
    main()
