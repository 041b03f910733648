"""Simulated data for the speed benchmarks, and fair timing."""

import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from simulator import Office, approach, teaching_snapshots
from tc_perception import Layout, encode
from tc_perception.offline.training.train import train
from tc_perception.sensing.pictures import keep_picture
from tc_perception.storage.snapshot import Profile, Session, Snapshot
from tc_perception.storage.store import SnapshotStore

# The tests' message builders serve here too.
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "test"))

COMMAND = (sys.executable, "-m", "tc_perception")
VGA, FULL_HD = (640, 480), (1920, 1080)


@cache
def lessons():
    """200 snapshots of one door, open and closed, each with the light that it was taken in."""
    with Office() as office:
        return [
            (snapshot, light)
            for light in (1, 2)
            for label in ("open", "closed")
            for snapshot in teaching_snapshots(office, "lab", label, 50, light=light, seed=light)
        ]


@cache
def drive():
    """An approach to that door at 640x480, in a third light."""
    with Office(*VGA) as office:
        return list(approach(office, "lab", light=3, start=2.5))


def frames(size):
    return [cv2.resize(frame.rgb, size) for frame in drive()]


def examples(count=200):
    """X, y and groups. Past 200, the snapshots repeat with noise."""
    X = np.array([encode(snapshot.rgb, snapshot.ranges) for snapshot, _ in lessons()])
    rows = np.arange(count) % len(X)
    noise = np.random.default_rng(0).normal(0, 0.01, (count, X.shape[1])) * (count > len(X))
    y, groups = zip(*((snapshot.label, light) for snapshot, light in lessons()), strict=True)
    return (
        np.clip(X[rows] + noise, 0, 1).astype(np.float32),
        np.array(y)[rows],
        np.array(groups)[rows],
    )


def entries(count, prefix=""):
    pictures = [keep_picture(snapshot.rgb) for snapshot, _ in lessons()]
    profile = Profile(Layout.of("grid", 24), "320x240", 5.0)
    for row, (x, label, light) in enumerate(zip(*examples(count), strict=True)):
        session, ranges = Session(str(light), f"light {light}"), lessons()[row % 200][0].ranges
        yield (
            Snapshot(f"{prefix}{row}", label, session, row, profile, x, ranges),
            pictures[row % 200],
        )


def write_data(path, count=200):
    with SnapshotStore(path, create=True) as store:
        store.add(entries(count))
    return path


def write_model(folder):
    train(write_data(folder / "door.db"), folder / "door.tcm")
    return folder / "door.tcm"


def write_doorway_model(folder):
    """Of all seven doors, from five snapshots of each label on each side. Also doors.yaml."""
    subprocess.run([sys.executable, "-m", "simulator", "teach", folder], check=True)
    data = "--data", folder / "doorway.db"
    labels = "--spans", folder / "teach.csv", "--doors", folder / "doors.yaml"
    run("import", folder / "teach.mcap", *labels, *data)
    run("train", *data, "--out", folder / "doorway.tcm")
    return folder / "doorway.tcm"


def interleaved(*calls, rounds=7, repeat=1):
    """Each call's median seconds. They take turns, so that a busy moment slows them all."""
    times = [[] for _ in calls]
    for _ in range(rounds):
        for call, own in zip(calls, times, strict=True):
            start = time.perf_counter()
            for _ in range(repeat):
                call()
            own.append((time.perf_counter() - start) / repeat)
    return [median(own) for own in times]


def run(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)


def memory(pid, field):
    """In MB."""
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return int(status[field].split()[0]) / 1024


def duration(seconds):
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def header(*columns):
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def compare(work, ours, peer):
    row(work, duration(ours), duration(peer), f"{peer / ours:.1f}x")
