import array
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from image_messages import (
    BAYER,
    COLOUR,
    MONO,
    PACKED,
    YUV,
    compressed_message,
    image_message,
    scene,
)
from tc_perception.errors import SensorError
from tc_perception.sensing.encoders import get_encoder
from tc_perception.sensing.images import decode_rgb, frame_size

SCENE = scene(64, 48)


def changed(message, **fields):
    return SimpleNamespace(**vars(message) | fields)


@pytest.mark.parametrize("encoding", [*PACKED, "png"])
@pytest.mark.parametrize("big_endian", [False, True])
def test_lossless_encodings_give_the_scene_back(encoding, big_endian):
    message = image_message(SCENE, encoding, big_endian=big_endian)
    np.testing.assert_array_equal(decode_rgb(message), SCENE)


@pytest.mark.parametrize("encoding", [*YUV, *BAYER, "jpeg"])
@pytest.mark.parametrize("size", [(2, 2), (16, 12)])
def test_lossy_encodings_keep_the_colour(encoding, size):
    orange = np.full((*size, 3), (220, 120, 30), np.uint8)
    np.testing.assert_allclose(decode_rgb(image_message(orange, encoding)), orange, atol=2)


@pytest.mark.parametrize("encoding", MONO)
def test_mono_is_grey(encoding):
    grey = cv2.cvtColor(SCENE, cv2.COLOR_RGB2GRAY)
    np.testing.assert_array_equal(decode_rgb(image_message(SCENE, encoding)), np.dstack([grey] * 3))


@pytest.mark.parametrize("encoding", COLOUR + MONO)
@pytest.mark.parametrize("padding", [1, 64])
def test_padding_byte_order_and_rclpy_arrays_change_nothing(encoding, padding):
    message = image_message(SCENE, encoding, padding=padding, big_endian=True)
    message.data = array.array("B", message.data)
    np.testing.assert_array_equal(decode_rgb(message), decode_rgb(image_message(SCENE, encoding)))
    assert frame_size(message) == (64, 48)


@pytest.mark.parametrize(("name", "same"), [("8UC1", "mono8"), ("8UC3", "bgr8"), ("NV21", "nv21")])
def test_other_names(name, same):
    message = image_message(SCENE, same)
    np.testing.assert_array_equal(decode_rgb(changed(message, encoding=name)), decode_rgb(message))


def test_a_step_that_counts_the_chroma_plane():
    message = image_message(SCENE, "nv12")
    np.testing.assert_array_equal(decode_rgb(changed(message, step=96)), decode_rgb(message))


def test_rgb8_is_not_copied():
    message = image_message(SCENE, padding=4)
    assert np.shares_memory(decode_rgb(message), message.data)


@pytest.mark.parametrize("name", ["", "jpg", "png", "bgr8; jpeg compressed bgr8", "bayer_rggb8; j"])
def test_the_format_never_swaps_channels(name):
    message = image_message(SCENE, "jpeg")
    np.testing.assert_array_equal(decode_rgb(changed(message, format=name)), decode_rgb(message))


def test_a_compressed_mosaic_is_demosaiced():
    raw = image_message(SCENE, "bayer_grbg8")
    png = cv2.imencode(".png", raw.data.reshape(48, 64))[1]
    message = compressed_message(png, "bayer_grbg8; png compressed ")
    np.testing.assert_array_equal(decode_rgb(message), decode_rgb(raw))


@pytest.mark.parametrize(
    "message",
    [
        changed(image_message(SCENE, "mono16"), encoding="16UC1"),
        changed(image_message(SCENE, "rgba8"), encoding="32FC1"),
        changed(image_message(SCENE, "png"), format="16UC1; png compressed "),
        changed(image_message(SCENE, "png"), format="32FC1; compressedDepth rvl"),
        changed(image_message(SCENE, "png"), format="compressedDepth"),
    ],
)
def test_depth_is_refused_by_name(message):
    with pytest.raises(SensorError, match=r"depth image \((16UC1|32FC1|compressedDepth)"):
        decode_rgb(message)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"encoding": "h264"}, "'h264' is not supported"),
        ({"width": 0}, "empty"),
        ({"width": 2**32 - 1, "height": 2**32 - 1}, "limit"),
        ({"width": 9000, "height": 9000}, "limit"),
        ({"step": 64}, "step is 64"),
        ({"height": 47}, "malformed"),
        ({"data": b""}, "0 bytes"),
        ({"data": None}, "not an Image"),
        ({"encoding": "yuyv", "width": 63}, "even width"),
        ({"encoding": "nv12", "height": 47}, "even height"),
    ],
)
def test_refusals_name_the_cause(fields, cause):
    with pytest.raises(SensorError, match=cause):
        decode_rgb(changed(image_message(SCENE), **fields))


@pytest.mark.parametrize("encoding", ["jpeg", "png"])
def test_no_truncated_file_passes(encoding):
    data = image_message(scene(16, 16), encoding).data
    for length in range(len(data)):
        with pytest.raises(SensorError):
            decode_rgb(compressed_message(data[:length]))


def test_a_thumbnail_is_not_taken_for_the_picture_or_its_end():
    thumbnail, data = (image_message(rgb, "jpeg").data.tobytes() for rgb in (scene(8, 8), SCENE))
    data = data[:2] + b"\xff\xe1" + struct.pack(">H", len(thumbnail) + 2) + thumbnail + data[2:]
    assert frame_size(compressed_message(data)) == (64, 48)
    with pytest.raises(SensorError, match="cut short"):
        decode_rgb(compressed_message(data[:-100]))


@pytest.mark.parametrize("encoding", ["jpeg", "png"])
def test_a_padded_file_is_read(encoding):
    data = image_message(SCENE, encoding).data.tobytes() + bytes(500)
    assert decode_rgb(compressed_message(data)).shape == SCENE.shape


@pytest.mark.parametrize(
    ("encoding", "mark", "skip", "size", "cause"),
    [
        ("jpeg", b"\xff\xc0", 5, struct.pack(">HH", 30000, 30000), "limit"),
        ("jpeg", b"\xff\xc0", 5, struct.pack(">HH", 7000, 7000), "cut short"),
        ("png", b"IHDR", 4, struct.pack(">II", 30000, 30000), "limit"),
    ],
)
def test_a_header_that_claims_too_much_is_refused_undecoded(encoding, mark, skip, size, cause):
    data = bytearray(image_message(SCENE, encoding).data)
    at = data.index(mark) + skip
    data[at : at + len(size)] = size
    with pytest.raises(SensorError, match=cause):
        frame_size(compressed_message(data))


def test_ten_thousand_mangled_messages_give_a_picture_or_a_sensor_error():
    rng = np.random.default_rng(0)
    sound = [image_message(scene(12, 8), name) for name in COLOUR + MONO + ["jpeg", "png"] * 6]
    values = [0, 1, 2, 3, 4, 8, 12, 18, 24, 36, -1, 2**32 - 1, 1.5, None, "", b"", [], *COLOUR]
    refused = 0
    for _ in range(10_000):
        message = changed(sound[rng.integers(len(sound))])
        data = message.data = message.data.copy()
        data[rng.integers(len(data), size=3)] = rng.integers(256, size=3)
        if rng.random() < 0.2:
            message.data = data[: rng.integers(len(data))]
        for field in rng.choice(list(vars(message)), rng.integers(3)):
            setattr(message, field, values[rng.integers(len(values))])
        try:
            vector = get_encoder("grid").from_message(message)
            assert decode_rgb(message).shape == (*frame_size(message)[::-1], 3)
            assert 0 <= vector.min() <= vector.max() <= 1
        except SensorError:
            refused += 1
    assert 3000 < refused < 9000
