import struct

import cv2
import numpy as np
import pytest

from image_messages import image_message, scene
from tc_perception.errors import SensorError
from tc_perception.sensing import pictures
from tc_perception.sensing.encoders import encode
from tc_perception.sensing.pictures import keep_picture, open_picture, read_image_file

SCENE = scene(64, 48)


def assert_encodes_alike(rgb):
    kept = open_picture(keep_picture(rgb))
    assert np.abs(encode(kept) - encode(rgb)).max() < 0.02
    assert np.abs(encode(kept, encoder="edges") - encode(rgb, encoder="edges")).mean() < 0.015


@pytest.mark.parametrize(
    ("size", "shape"),
    [
        ((640, 480), (240, 320)),
        ((360, 640), (320, 180)),
        ((64, 48), (48, 64)),
        ((999, 1), (1, 320)),
    ],
)
def test_a_kept_picture_is_small_and_keeps_its_shape(size, shape):
    assert open_picture(keep_picture(scene(*size))).shape == (*shape, 3)


@pytest.mark.parametrize("size", [(320, 240), (640, 480), (641, 479), (1920, 1080)])
def test_a_kept_picture_gives_nearly_the_live_vector(size):
    assert_encodes_alike(scene(*size))


def test_so_does_a_real_door(shared_data):
    paths = sorted(shared_data.glob("doors/*/*/*.jpg"))[::60]
    assert paths
    for path in paths:
        assert_encodes_alike(cv2.resize(read_image_file(path), (640, 480)))


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (SCENE[..., ::-1], SCENE),
        (SCENE[..., 0], SCENE[..., [0, 0, 0]]),
        (cv2.cvtColor(SCENE, cv2.COLOR_RGB2BGRA), SCENE),
        (SCENE[..., ::-1].astype(np.uint16) * 257, SCENE),
    ],
)
def test_colour_grey_alpha_and_16_bit_files_under_any_name(tmp_path, stored, expected):
    path = tmp_path / "Tür 门 #1.jpg"
    path.write_bytes(cv2.imencode(".png", stored)[1])
    np.testing.assert_array_equal(read_image_file(path), expected)


def test_a_photo_is_turned_upright(tmp_path):
    data = image_message(SCENE, "jpeg").data.tobytes()
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x0112, 3, 1, 6, 0, 0)
    path = tmp_path / "phone.jpg"
    path.write_bytes(data[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + data[2:])
    np.testing.assert_array_equal(read_image_file(path), np.rot90(open_picture(data), -1))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (None, "No such file"),
        (b"", "neither JPEG nor PNG"),
        (b"not a picture", "neither JPEG nor PNG"),
        (keep_picture(SCENE)[:-50], "cut short"),
        (bytes(2**20 + 1), "limit of 1 MB"),
    ],
    ids=["missing", "empty", "text", "truncated", "large"],
)
def test_a_bad_file_is_refused_by_name(tmp_path, monkeypatch, contents, cause):
    monkeypatch.setattr(pictures, "MAX_FILE_BYTES", 2**20)
    path = tmp_path / "bad.jpg"
    if contents is not None:
        path.write_bytes(contents)
    with pytest.raises(SensorError, match=rf"bad\.jpg.*{cause}"):
        read_image_file(path)
