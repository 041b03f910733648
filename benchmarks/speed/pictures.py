"""`classify` of a video beside a plain loop, and `import` of photos beside decoding them once."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.speed import common
from tc_perception.offline.classify import classify
from tc_perception.offline.ingest.importing import import_source
from tc_perception.offline.training.train import train
from tc_perception.settings import TrainSettings

RATE = 30


def main():
    with TemporaryDirectory() as name:
        _videos(Path(name))
        _photos(Path(name))


def _videos(folder):
    model = folder / "door.tcm"
    train(common.write_data(folder / "door.db"), model, TrainSettings(camera_only=True))
    X, y, _ = common.examples()
    common.header("`classify` of MPEG-4 at 30 fps", "Ours", "Peer", "Speed-up")
    for size, seconds in ((common.VGA, 3), (common.VGA, 30), (common.FULL_HD, 3)):
        video = _write_video(folder / "door.mp4", size, seconds)
        ours, *peers = common.interleaved(
            lambda v=video: classify([v], model),
            lambda v=video: _peer(v, X[:, :300], y, stride=1),
            lambda v=video: _peer(v, X[:, :300], y, stride=3),
            rounds=3,
        )
        for peer, reads in zip(peers, ("every frame", "every third"), strict=True):
            common.compare(f"{seconds} s at {size[0]}x{size[1]}, peer reads {reads}", ours, peer)


def _peer(video, X, y, stride):
    """With a stride of 3 it takes as many readings as ours, and converts no other frame."""
    knn, capture, labels = KNeighborsClassifier(1).fit(X, y), cv2.VideoCapture(str(video)), []
    numbers = count()
    while capture.grab():
        if next(numbers) % stride == 0:
            grid = cv2.resize(capture.retrieve()[1], (10, 10), interpolation=cv2.INTER_AREA)
            labels.append(knn.predict([grid[..., ::-1].ravel() / 255]))
    return labels


def _write_video(path, size, seconds):
    frames = [np.ascontiguousarray(rgb[..., ::-1]) for rgb in common.frames(size)]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), RATE, size)
    for number in range(RATE * seconds):
        writer.write(frames[number % len(frames)])
    writer.release()
    return path


def _photos(folder):
    common.header("`import` of 640x480 JPEG photos", "Ours", "Decoding once", "Ratio")
    frames, runs = common.frames(common.VGA), count()
    for total in (200, 2000):
        photos = folder / str(total) / "closed"
        photos.mkdir(parents=True)
        for number in range(total):
            shifted = np.roll(frames[number % len(frames)], number // len(frames), axis=1)
            cv2.imwrite(str(photos / f"{number}.jpg"), shifted[..., ::-1])
        ours, peer = common.interleaved(
            lambda p=photos: import_source(p.parent, folder / f"{next(runs)}.db"),
            lambda p=photos: [cv2.imread(str(path)).shape for path in p.iterdir()],
            rounds=3,
        )
        common.row(
            f"{total:,}", common.duration(ours), common.duration(peer), f"{ours / peer:.1f}x"
        )
