"""Replay of 640x480 bags at 30 fps with a 10 Hz ring, as a library call and as a command."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed import common, peer_replay, side_by_side
from benchmarks.speed.side_by_side import run_peer, speed_up
from tc_perception.offline.replay.run import replay

# In a small process of its own, since a child's peak counts that of the parent it forked from.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""

SECONDS = 2, 20
# The file's name, and the options with which rosbags converts an MCAP bag to it.
STORAGES = {
    "MCAP": None,
    "sqlite3": ("converted", "--dst-storage sqlite3"),
    "ROS 1": ("converted.bag", ""),
    "zstd MCAP": ("converted", "--dst-storage mcap --compress zstd --compress-mode storage"),
}


def main():
    with TemporaryDirectory() as name:
        folder = Path(name)
        model, examples = common.write_model(folder), folder / "examples.npz"
        np.savez(examples, **dict(zip("Xy", common.examples(), strict=False)))
        side_by_side.header("`replay`: time, speed-up", [f"{seconds} s" for seconds in SECONDS])
        for encoding in ("rgb8", "jpeg"):
            bags = [_write(folder / str(seconds), encoding, seconds) for seconds in SECONDS]
            for storage, conversion in STORAGES.items():
                cells = []
                for bag in bags:
                    with TemporaryDirectory() as scratch:
                        stored = _convert(bag, Path(scratch), *conversion) if conversion else bag
                        cells += _compare(stored, model, examples)
                common.row(f"{encoding} in {storage}", *cells)
        common.header("`replay` of JPEG in MCAP", "Command's peak memory")
        for seconds in (30, 300):
            bag = _write(folder / "bag", "jpeg", seconds)
            command = [sys.executable, "-c", PEAK, *common.COMMAND, "replay", bag, "--model", model]
            common.row(f"{seconds} s", f"{int(subprocess.check_output(command)) / 1024:.0f} MB")


def _compare(bag, model, examples):
    readings = replay(bag, model)["readings"], peer_replay.replay(bag, examples)
    if readings[0] != readings[1]:
        raise RuntimeError(f"The reading rates differ: {readings}")
    times = common.interleaved(
        lambda: replay(bag, model),
        lambda: peer_replay.replay(bag, examples),
        lambda: common.run("replay", bag, "--model", model),
        lambda: run_peer(peer_replay, bag, examples),
        rounds=3,
    )
    return speed_up(*times[:2]), speed_up(*times[2:])


def _convert(bag, folder, name, options):
    command = [sys.executable, "-m", "rosbags.convert", "--src", bag, "--dst", folder / name]
    subprocess.run([*command, *options.split()], check=True)
    return folder / name


def _write(path, encoding, seconds):
    from image_messages import header, image_message
    from world import scan, write_bag

    messages = [image_message(rgb, encoding) for rgb in common.frames(common.VGA)]

    def events():
        for number in range(30 * seconds):
            time, shown = 1000 + number / 30, number // 3 % len(messages)
            if number % 3 == 0:
                yield "/sonar", time, scan(common.drive()[shown].ranges, time)
            messages[shown].header = header(time)
            yield "/image", time + 0.001, messages[shown]

    shutil.rmtree(path, ignore_errors=True)
    return write_bag(path, events(), "MCAP")
