"""The starter on simulated approaches to the office's doors, none of which it was taught.

python -m benchmarks.accuracy.starter_drives door.tcm
"""

from __future__ import annotations

import tempfile
from collections import Counter, defaultdict
from itertools import cycle, islice, product
from pathlib import Path

import click
import numpy as np

from benchmarks.accuracy.doorways import ANY_ANGLE, KINDS, WITHIN, count, read
from benchmarks.navigation.teaching import teach
from benchmarks.photos import show_table
from simulator import DOORS, GLASS_DOOR, Office, approach, write_door_map
from tc_perception import load_model
from tc_perception.labels import OPEN
from tc_perception.offline.training.dataset import load_dataset
from tc_perception.offline.training.fitting import fit_model
from tc_perception.pipeline.detector import Detector
from tc_perception.pipeline.model import Model
from tc_perception.settings import DoorSettings, TrainSettings
from tc_perception.storage.store import SnapshotStore

SHARES = ("Error", "Answered", "Confident and wrong")
ALERTS = ("False `closed`", "False `open`", "Shut, by 3 m", "Ajar, by 3 m")
ALERTS += ("Glass: false `closed`", "Glass: false `open`", "Glass, by 1 m")


def built_on(starter: str, data: Path) -> dict[str, dict[str, Model]]:
    """For each variant, the model that is used at each door."""
    with SnapshotStore(data) as store:
        dataset = load_dataset(store, TrainSettings(starter=starter))
    names = np.array([snapshot.door for snapshot in dataset.snapshots])
    return {
        "with five snapshots a label and side": dict.fromkeys(DOORS, fit_model(dataset)),
        "with only the other doors taught": {
            door: fit_model(dataset.take(np.flatnonzero(names != door))) for door in DOORS
        },
    }


@click.command(context_settings={"show_default": True})
@click.argument("starter", type=click.Path(exists=True, dir_okay=False))
@click.option("--seed", default=2000, help="Tune on seeds under 1000.")
@click.option("--drives", default=2 * len(KINDS) * len(DOORS))
@click.option("--taught", is_flag=True, help="Also drive with models from `train --starter`.")
def main(starter: str, seed: int, drives: int, taught: bool) -> None:
    """Percentages of readings, and counts of drives."""
    totals: defaultdict[str, Counter] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch, Office() as office:
        write_door_map(door_map := Path(scratch) / "doors.yaml")
        settings = DoorSettings(doors=str(door_map))
        variants = {"starter": dict.fromkeys(DOORS, load_model(starter))}
        if taught:
            teach(office, Path(scratch), settings, seed)
            variants |= built_on(starter, Path(scratch) / "door.db")
        for number, (kind, door) in enumerate(islice(cycle(product(KINDS, DOORS)), drives)):
            (state, person), episode = kind, 1000 * seed + number
            angle = ANY_ANGLE if state == OPEN else WITHIN
            options = {"side": None, "person": person, "start": 6.0, "off_axis": angle}
            frames = list(approach(office, door, state, light=episode, seed=episode, **options))
            for name, models in variants.items():
                readings = read(Detector(models[door], doors=settings), office, frames, episode)
                counts = count(frames, readings, state, person)
                if door == GLASS_DOOR and state != OPEN:
                    counts["Glass: false `open`"] = counts.pop("False `open`")
                    counts["Glass: false `open`", "of"] = counts.pop(("False `open`", "of"))
                totals[name] += counts
    rows = [
        [
            name,
            *(f"{100 * total[key] / max(total[key, 'of'], 1):.2f}" for key in SHARES),
            *(f"{total[key]} of {total[key, 'of']}" for key in ALERTS),
        ]
        for name, total in totals.items()
    ]
    show_table(["", *SHARES, *ALERTS], rows)


if __name__ == "__main__":
    main()
