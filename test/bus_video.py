"""The real video of a bus door that is closed, then open, then closed, as lessons and a drive."""

import csv

import numpy as np

from image_messages import compressed_message
from world import run, scan, write_bag

RATE = 5


def frames(shared_data):
    folder = shared_data / "doors" / "bus_video"
    with (folder / "manifest.csv").open(newline="") as manifest:
        rows = sorted(csv.DictReader(manifest), key=lambda row: row["file"].split("/")[1])
    return [(row["label"], folder / row["file"]) for row in rows]


def lessons(shared_data):
    """Five frames of each label, spread over the video."""
    chosen = []
    for label in ("open", "closed"):
        own = [frame for frame in frames(shared_data) if frame[0] == label]
        chosen += [own[index] for index in np.linspace(0, len(own) - 1, 5).round().astype(int)]
    return chosen


def events(shown, scans=None):
    for number, (_, path) in enumerate(shown):
        time = 500 + number / RATE
        if scans is not None:
            yield "/sonar", time, scan(scans[number], time)
        yield "/image", time + 0.001, compressed_message(path.read_bytes(), stamp=time)


def teach(shared_data, folder, scans=None):
    shown = lessons(shared_data)
    bag = write_bag(folder / "lessons", events(shown, scans))
    (folder / "spans.csv").write_text("start,end,label\n0,0.9,open\n0.9,2,closed\n")
    run("import", bag, "--spans", folder / "spans.csv", "--data", folder / "bus.db")
    run("train", "--data", folder / "bus.db", "--out", folder / "bus.tcm")
    return folder / "bus.tcm"
