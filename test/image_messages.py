"""Image and CompressedImage stand-ins for an RGB scene, in any encoding that a driver sends."""

from types import SimpleNamespace

import cv2
import numpy as np

PACKED = [f"{name}{bits}" for name in ("rgb", "bgr", "rgba", "bgra") for bits in (8, 16)]
MONO = ["mono8", "mono16"]
YUV = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24", "nv42"]
BAYER = [f"bayer_{name}{bits}" for name in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
COMPRESSED = ["jpeg", "png"]
COLOUR = PACKED + YUV + BAYER + COMPRESSED


def scene(width=640, height=480, seed=0):
    """A smooth wall with a few sharp, coloured rectangles on it, and a little noise."""
    rng = np.random.default_rng(seed)
    rgb = cv2.resize(rng.uniform(40, 215, (3, 4, 3)), (width, height))
    for _ in range(6):
        top, bottom = np.sort(rng.integers(0, height + 1, 2))
        left, right = np.sort(rng.integers(0, width + 1, 2))
        rgb[top:bottom, left:right] = rng.uniform(20, 235, 3)
    return np.clip(rgb + rng.normal(0, 2, rgb.shape), 0, 255).astype(np.uint8)


def header(stamp=0.0, frame_id="camera"):
    sec, nanosec = divmod(round(stamp * 1e9), 10**9)
    return SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=frame_id)


def image_message(rgb, encoding="rgb8", *, padding=0, big_endian=False, stamp=0.0):
    """An Image, or for `jpeg` and `png` a CompressedImage. `padding` bytes follow each row."""
    if encoding in COMPRESSED:
        data = cv2.imencode(f".{encoding}", np.ascontiguousarray(rgb[..., ::-1]))[1].ravel()
        return compressed_message(data, f"rgb8; {encoding} compressed bgr8", stamp)
    samples = _samples(rgb, encoding)
    if encoding.endswith("16"):
        # The low byte is unlike the high one, so that reading the wrong one shows.
        samples = (samples.astype(np.uint16) * 256 + 128).astype(">u2" if big_endian else "<u2")
    rows = np.ascontiguousarray(samples).reshape(len(samples), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    if encoding in ("nv24", "nv42"):  # A chroma row is two steps long, and is padded at its end.
        height = len(rgb)
        chroma = samples[height:].reshape(height, -1)
        rows[height:] = np.pad(chroma, ((0, 0), (0, 2 * padding))).reshape(2 * height, -1)
    return SimpleNamespace(
        header=header(stamp),
        height=rgb.shape[0],
        width=rgb.shape[1],
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows.shape[1],
        data=rows.ravel(),
    )


def compressed_message(data, format="jpeg", stamp=0.0):
    return SimpleNamespace(header=header(stamp), format=format, data=np.frombuffer(data, np.uint8))


def _samples(rgb, encoding):
    if encoding in YUV:
        return _yuv(rgb, encoding)
    name = encoding.rstrip("816")
    if name == "mono":
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if name.startswith("bayer_"):
        mosaic = np.empty(rgb.shape[:2], np.uint8)
        for site, colour in enumerate(name.removeprefix("bayer_")):
            row, column = divmod(site, 2)
            mosaic[row::2, column::2] = rgb[row::2, column::2, "rgb".index(colour)]
        return mosaic
    rgba = np.dstack([rgb, np.full(rgb.shape[:2], 200, np.uint8)])
    return rgba[..., ["rgba".index(channel) for channel in name]]


def _yuv(rgb, encoding):
    """ITU-R BT.601 in video range, with the chroma averaged over the pixels that share it."""
    height, width, _ = rgb.shape
    y = 16 + rgb @ [0.2568, 0.5041, 0.0979]
    u = 128 + rgb @ [-0.1482, -0.2910, 0.4392]
    v = 128 + rgb @ [0.4392, -0.3678, -0.0714]
    rows = 2 if encoding in ("nv12", "nv21") else 1
    columns = 1 if encoding in ("nv24", "nv42") else 2
    chroma = np.dstack([v, u] if encoding in ("nv21", "nv42") else [u, v])
    chroma = chroma.reshape(height // rows, rows, width // columns, columns, 2).mean((1, 3))
    chroma = chroma.reshape(-1, width)
    if encoding.startswith("nv"):
        samples = np.vstack([y, chroma])
    else:
        samples = np.dstack([chroma, y] if encoding in ("yuv422", "uyvy") else [y, chroma])
    return samples.round().astype(np.uint8)
