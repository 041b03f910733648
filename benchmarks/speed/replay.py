"""Replay of 640x480 bags at 30 fps with a 10 Hz ring, as a library call and as a command."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed import common, peer_replay
from tc_perception.offline.replay.run import replay

# In a small process of its own, since a child's peak counts that of the parent it forked from.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def main():
    with TemporaryDirectory() as name:
        folder = Path(name)
        model, examples = common.write_model(folder), folder / "examples.npz"
        np.savez(examples, **dict(zip("Xy", common.examples(), strict=False)))
        common.header("`replay` of 30 s", "Ours", "Peer", "Speed-up")
        for storage in ("MCAP", "SQLITE3"):
            for encoding in ("rgb8", "jpeg"):
                bag = _write(folder / "bag", encoding, storage, 30)
                _compare(f"{encoding} in {storage.lower()}", bag, model, examples)
        common.header("`replay` of JPEG in mcap", "Library", "Command's peak memory")
        for seconds in (60, 600):
            bag = _write(folder / "bag", "jpeg", "MCAP", seconds)
            (taken,) = common.interleaved(lambda b=bag: replay(b, model), rounds=3)
            command = [sys.executable, "-c", PEAK, *common.COMMAND, "replay", bag, "--model", model]
            common.row(
                f"{seconds} s",
                common.duration(taken),
                f"{int(subprocess.check_output(command)) / 1024:.0f} MB",
            )


def _compare(work, bag, model, examples):
    readings = replay(bag, model)["readings"], peer_replay.replay(bag, examples)
    if readings[0] != readings[1]:
        raise RuntimeError(f"The reading rates differ: {readings}")
    peer = [sys.executable, peer_replay.__file__, bag, examples]
    times = common.interleaved(
        lambda: replay(bag, model),
        lambda: peer_replay.replay(bag, examples),
        lambda: common.run("replay", bag, "--model", model),
        lambda: subprocess.run(peer, check=True, capture_output=True),
        rounds=5,
    )
    common.compare(f"{work}, library", *times[:2])
    common.compare(f"{work}, command", *times[2:])


def _write(path, encoding, storage, seconds):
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
    return write_bag(path, events(), storage)
