"""The starter on real photos. It needs the extra `starter`.

python -m benchmarks.accuracy.starter door.tcm
"""

from __future__ import annotations

import csv
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.photos import SHARED, balanced_percent, draw, has_enough, show_table
from tc_perception import encode, load_model
from tc_perception.labels import CLOSED, NO_DOOR, OPEN, UNKNOWN
from tc_perception.offline.starter.encoders import doorway_encoder, load_weights
from tc_perception.offline.training.dataset import Dataset
from tc_perception.offline.training.fitting import fit_model
from tc_perception.offline.training.starter_examples import StarterExamples
from tc_perception.pipeline.model import Model
from tc_perception.sensing.pictures import read_image_file
from tc_perception.storage.snapshot import Profile, Session, Snapshot
from tc_perception.view import DOORWAY, View

WHOLE = (0.0, 0.0, 1.0, 1.0)
SEMI = "semi"
# The starter's design was chosen on the groups of room_doors whose names sort before this.
FIRST_FINAL_GROUP = "m"
SHOTS = 3
SHARES = ["Error", "Answered", "Confident and wrong"]


class Photo(NamedTuple):
    rgb: np.ndarray
    region: tuple[float, ...]
    label: str
    group: str


def read_photos(name: str) -> list[Photo]:
    folder = SHARED / "data" / name
    with (folder / "manifest.csv").open(newline="") as manifest:
        return [
            Photo(
                read_image_file(folder / row["file"]),
                tuple(float(row[key]) for key in ("x0", "y0", "x1", "y1"))
                if "x0" in row
                else WHOLE,
                row["label"],
                row.get("group", ""),
            )
            for row in csv.DictReader(manifest)
        ]


def beside_the_door(photos: Sequence[Photo]) -> list[Photo]:
    """The wider side of each photo that has room there. A few of these show another door."""
    found = []
    for photo in photos:
        x0, y0, x1, y1 = photo.region
        left, right = (0.0, x0 - 0.05) if x0 > 1 - x1 else (x1 + 0.05, 1.0)
        if right - left > 0.25:
            found.append(photo._replace(region=(left, y0, right, y1), label=NO_DOOR))
    return found


def answers(model: Model, photos: Sequence[Photo]) -> np.ndarray:
    """Rows of the truth, the guess and the label."""
    given = (model.classify(photo.rgb, region=photo.region) for photo in photos)
    return np.array([(p.label, a.guess, a.label) for p, a in zip(photos, given, strict=True)])


def shares(rows: np.ndarray) -> list[str]:
    truth, guess, label = rows.T
    hits = guess != truth, label != UNKNOWN, (label != UNKNOWN) & (label != truth)
    return [str(len(rows)), *(f"{balanced_percent(hit, truth):.1f}" for hit in hits)]


def probe_guesses(photos: Sequence[Photo]) -> np.ndarray:
    """Logistic regression on the starter's own features, taught on all other groups' photos."""
    with tempfile.TemporaryDirectory() as scratch:
        (network := Path(scratch) / "features.onnx").write_bytes(doorway_encoder(load_weights()))
        X = [encode(photo.rgb, encoder=str(network), region=photo.region) for photo in photos]
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, class_weight="balanced"))
    y, groups = zip(*((photo.label, photo.group) for photo in photos), strict=True)
    return cross_val_predict(probe, np.array(X), np.array(y), groups=groups, cv=LeaveOneGroupOut())


def corrected(starter: StarterExamples, photos: Sequence[Photo]) -> Model:
    """What `train --starter` makes of these photos."""
    X = np.array([encode(p.rgb, encoder=starter.layout.encoder, region=p.region) for p in photos])
    grids = np.rint([255 * encode(p.rgb, region=p.region) for p in photos]).astype(np.uint8)
    session, profile = Session("photos", "photos"), Profile(starter.layout)
    snapshots = [Snapshot(str(n), p.label, session, 0, profile, X[n]) for n, p in enumerate(photos)]
    data = Dataset(snapshots, X, grids, starter.layout, view=View(DOORWAY), starter=starter)
    return fit_model(data)


def show_corrections(path: str, photos: Sequence[Photo], before: np.ndarray) -> None:
    """A hard door is one of which the starter has under three quarters confidently right."""
    starter, rng = StarterExamples.read(path), np.random.default_rng(0)
    groups, truth, pairs = np.array([photo.group for photo in photos]), before[:, 0], []
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        if has_enough(truth[own], SHOTS + 1) and np.mean(before[own, 2] == truth[own]) < 0.75:
            taught = draw(truth[own], SHOTS, rng)
            model = corrected(starter, [photos[row] for row in own[taught]])
            pairs.append((before[own[~taught]], answers(model, [photos[r] for r in own[~taught]])))
    names = "Starter", f"With {SHOTS} photos a label"
    rows = [[name, *shares(np.vstack([p[n] for p in pairs]))] for n, name in enumerate(names)]
    show_table([f"{len(pairs)} hard doors", "Photos", *SHARES], rows)


@click.command()
@click.argument("starter", type=click.Path(exists=True, dir_okay=False))
def main(starter: str) -> None:
    """Balanced percentages, and the processor time of `classify`."""
    cv2.setNumThreads(1)
    model, everything = load_model(starter), read_photos("doors/room_doors")
    photos = [photo for photo in everything if photo.label != SEMI]
    started = time.process_time()
    found = answers(model, photos)
    click.echo(f"{1000 * (time.process_time() - started) / len(photos):.1f} ms a photo\n")

    final = np.array([photo.group >= FIRST_FINAL_GROUP for photo in photos])
    parts = {"Tuning groups": ~final, "Final groups": final, "All": np.ones_like(final)}
    missed = probe_guesses(photos) != found[:, 0]
    rows = [
        [name, *shares(found[part]), f"{balanced_percent(missed[part], found[part, 0]):.1f}"]
        for name, part in parts.items()
    ]
    show_table(["room_doors", "Photos", *SHARES, "Error of a probe taught on real photos"], rows)

    others = {
        "Half open": [photo for photo in everything if photo.label == SEMI],
        "room_doors without boxes": [photo._replace(region=WHOLE) for photo in photos],
        "Beside the door": beside_the_door(photos),
        **{name: read_photos(f"doors/{name}") for name in ("lift", "bus_video", "bus_days")},
        "objects": read_photos("objects")[::4],
    }
    rows = []
    for name, each in others.items():
        truth, _, label = answers(model, each).T
        hits = [label == given for given in (OPEN, CLOSED, UNKNOWN)]
        hits.append((label != UNKNOWN) & (label != truth))
        cells = [f"{100 * hit.mean():.1f}" for hit in hits]
        rows.append([name, str(len(each)), *cells[:-1], "" if SEMI in truth else cells[-1]])
    show_table(["", "Photos", OPEN, CLOSED, UNKNOWN, "Confident and wrong"], rows)
    show_corrections(starter, photos, found)


if __name__ == "__main__":
    main()
