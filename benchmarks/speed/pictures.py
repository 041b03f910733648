"""`classify` of a video beside a plain loop, and `import` of photos beside decoding them once."""

from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.speed import common, peer_pictures, side_by_side
from benchmarks.speed.side_by_side import run_peer, speed_up
from tc_perception.offline.classify import classify
from tc_perception.offline.ingest.importing import import_source
from tc_perception.offline.training.train import train
from tc_perception.settings import TrainSettings

RATE = 30
SECONDS, PHOTOS = (2, 20), (200, 2000)
STRIDES = {"every frame": 1, "every third": 3}


def main():
    with TemporaryDirectory() as name:
        _videos(Path(name))
        _photos(Path(name))


def _videos(folder):
    model, examples = folder / "door.tcm", folder / "examples.npz"
    train(common.write_data(folder / "door.db"), model, TrainSettings(camera_only=True))
    X, y, _ = common.examples()
    np.savez(examples, X=X[:, :300], y=y)
    side_by_side.header("`classify`: time, speed-up", [f"{seconds} s" for seconds in SECONDS])
    for size, rounds in ((common.VGA, 3), (common.FULL_HD, 1)):
        columns = []
        for seconds in SECONDS:
            video = _write_video(folder / "door.mp4", size, seconds)
            library = partial(classify, [video], model), peer_pictures.classify
            run = partial(common.run, "classify", video, "--model", model)
            for ours, peer in (library, (run, partial(run_peer, peer_pictures))):
                peers = (partial(peer, video, examples, stride) for stride in STRIDES.values())
                taken, *others = common.interleaved(ours, *peers, rounds=rounds)
                columns.append([speed_up(taken, other) for other in others])
        for reads, *cells in zip(STRIDES, *columns, strict=True):
            common.row(f"{size[0]}x{size[1]}, peer reads {reads}", *cells)


def _write_video(path, size, seconds):
    frames = [np.ascontiguousarray(rgb[..., ::-1]) for rgb in common.frames(size)]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), RATE, size)
    for number in range(RATE * seconds):
        writer.write(frames[number % len(frames)])
    writer.release()
    return path


def _photos(folder):
    side_by_side.header("`import`: time, cost beside decoding", [f"{n:,} photos" for n in PHOTOS])
    frames, new_data, cells = common.frames(common.VGA), (folder / f"{n}.db" for n in count()), []
    for total in PHOTOS:
        photos = folder / str(total)
        (photos / "closed").mkdir(parents=True)
        for number in range(total):
            shifted = np.roll(frames[number % len(frames)], number // len(frames), axis=1)
            cv2.imwrite(str(photos / "closed" / f"{number}.jpg"), shifted[..., ::-1])
        times = common.interleaved(
            lambda p=photos: import_source(p, next(new_data)),
            partial(peer_pictures.decode, photos),
            lambda p=photos: common.run("import", p, "--data", next(new_data)),
            partial(run_peer, peer_pictures, photos),
            rounds=3,
        )
        pairs = times[:2], times[2:]
        cells += [f"{common.duration(ours)}, {ours / peer:.1f}x" for ours, peer in pairs]
    common.row("640x480 JPEG", *cells)
