"""One reading through the library, beside cv2.resize and a FAISS flat search."""

from itertools import cycle

import cv2
import faiss
import numpy as np

from benchmarks.speed import common
from benchmarks.speed.common import FULL_HD, VGA
from tc_perception import TCClassifier, encode
from tc_perception.crop import WINDOW
from tc_perception.pipeline.vectors import Vectoriser

REGION = 0.35, 0.15, 0.6, 0.85
TO_RGB = {
    "yuyv": lambda m: cv2.cvtColor(m.data.reshape(m.height, m.width, 2), cv2.COLOR_YUV2RGB_YUY2),
    "nv21": lambda m: cv2.cvtColor(m.data.reshape(-1, m.width), cv2.COLOR_YUV2RGB_NV21),
    "bayer_rggb8": lambda m: cv2.cvtColor(m.data.reshape(-1, m.width), cv2.COLOR_BayerBG2RGB),
    "jpeg": lambda m: cv2.imdecode(m.data, cv2.IMREAD_COLOR),
}


def peer_vector(rgb, ranges):
    grid = cv2.resize(rgb, (10, 10), interpolation=cv2.INTER_AREA).ravel() / np.float32(255)
    return np.concatenate((grid, np.minimum(ranges, 5) / 5))[None]


def main():
    from image_messages import image_message

    ranges = common.drive()[0].ranges
    models = {count: _fit(count) for count in (200, 20_000)}
    common.header("`encode` plus `decide`", "Ours", "Peer", "Speed-up")
    sizes = VGA, FULL_HD, (641, 479), (3840, 2160), (160, 120)
    for count, size in [*((200, size) for size in sizes), (20_000, VGA), (20_000, FULL_HD)]:
        (model, search), rgb = models[count], common.frames(size)[0]
        common.compare(
            f"{size[0]}x{size[1]}, {count:,} examples",
            *common.interleaved(
                lambda m=model, rgb=rgb: m.decide(encode(rgb, ranges)[None]),
                lambda s=search, rgb=rgb: s(peer_vector(rgb, ranges)),
                rounds=31,
                repeat=20,
            ),
        )
    model, search = models[200]
    for size in (VGA, FULL_HD):
        rgb, box = common.frames(size)[0], _box(size)
        common.compare(
            f"{size[0]}x{size[1]}, a doorway crop",
            *common.interleaved(
                lambda rgb=rgb: model.decide(encode(rgb, ranges, region=REGION)[None]),
                lambda rgb=rgb, box=box: search(peer_vector(rgb[box], ranges)),
                rounds=31,
                repeat=20,
            ),
        )
    vectoriser = Vectoriser(model.layout_)
    for encoding, to_rgb in TO_RGB.items():
        message = image_message(common.frames(VGA)[0], encoding)
        common.compare(
            f"640x480 {encoding} message",
            *common.interleaved(
                lambda m=message: model.decide(vectoriser.from_message(m, ranges)[None]),
                lambda m=message, f=to_rgb: search(peer_vector(f(m), ranges)),
                rounds=31,
                repeat=10,
            ),
        )
    common.header("`encode` alone", "grid", "edges")
    for size in (VGA, (641, 479), FULL_HD):
        pictures = cycle(common.frames(size)[:4])
        calls = (lambda e=e, p=pictures: encode(next(p), encoder=e) for e in ("grid", "edges"))
        common.row(
            f"{size[0]}x{size[1]}",
            *map(common.duration, common.interleaved(*calls, rounds=31, repeat=10)),
        )


def _box(size):
    """The rows and columns of the region with its margin."""
    corner, far_corner = np.reshape(REGION, (2, 2))
    (x0, y0), (x1, y1) = (corner + np.reshape(WINDOW, (2, 2)) * (far_corner - corner)) * size
    return np.s_[round(y0) : round(y1), round(x0) : round(x1)]


def _fit(count):
    X, y, groups = common.examples(count)
    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return TCClassifier().fit(X, y, groups), lambda x: y[index.search(x, 1)[1][0, 0]]
