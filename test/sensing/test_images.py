import array
import struct
import zlib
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
from tc_perception.sensing.images import VIDEO_TYPES, decode_rgb, frame_size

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


@pytest.mark.parametrize(("encoding", "step"), [("nv12", 96), ("nv24", 192)])
def test_a_step_that_counts_the_chroma_plane(encoding, step):
    message = image_message(SCENE, encoding)
    np.testing.assert_array_equal(decode_rgb(changed(message, step=step)), decode_rgb(message))


@pytest.mark.parametrize("encoding", ["nv24", "nv42"])
def test_yuv_444_keeps_the_colour_of_each_pixel_at_an_odd_size(encoding):
    rgb = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
    np.testing.assert_allclose(decode_rgb(image_message(rgb, encoding, padding=3)), rgb, atol=2)


@pytest.mark.parametrize("encoding", ["mono16", "rgb16", "bgra16", "bayer_rggb16"])
@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("bits", [10, 12])
def test_bits_in_the_low_end_of_16_are_refused(encoding, big_endian, bits):
    message = image_message(SCENE, encoding, big_endian=big_endian)
    samples = message.data.view(">u2" if big_endian else "<u2")
    samples >>= 16 - bits
    if encoding == "bgra16":
        samples[3::4] = 65535
    with pytest.raises(SensorError, match=r"10 or 12 bits.*8-bit encoding"):
        decode_rgb(message)
    samples[1] = 4096
    assert decode_rgb(message).shape == SCENE.shape


@pytest.mark.parametrize("kind", ["jpeg", "png"])
@pytest.mark.parametrize("encoding", ["yuv422", "rgb8", "mono8", "bayer_rggb8", "mjpeg", ""])
@pytest.mark.parametrize("buffer_size", [0, 160 * 120 * 2])
def test_a_file_inside_a_raw_image_is_decoded(kind, encoding, buffer_size):
    file = image_message(SCENE, kind)
    raw = image_message(scene(160, 120), "yuv422")
    message = changed(raw, encoding=encoding, data=file.data.tobytes().ljust(buffer_size, b"\0"))
    np.testing.assert_array_equal(decode_rgb(message), decode_rgb(file))
    assert frame_size(message) == (64, 48)


@pytest.mark.parametrize("kind", ["jpeg", "png"])
@pytest.mark.parametrize("length", [30, 200, 900])
def test_part_of_a_file_inside_a_raw_image_is_not_taken_for_pixels(kind, length):
    message = image_message(SCENE, "yuv422")
    message.data[:] = 0
    message.data[:length] = image_message(SCENE, kind).data[:length]
    with pytest.raises(SensorError, match="cut short"):
        decode_rgb(message)


@pytest.mark.parametrize(
    "start", [b"\xff\xd8\xff", b"\xff\xd8\xff\xe0\0\x10JFIF\0", b"\x89PNG\r\n\x1a\n", b"\0\0\0\1"]
)
def test_raw_pixels_that_start_like_a_file_stay_raw(start):
    rgb = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    rgb.ravel()[: len(start)] = list(start)
    np.testing.assert_array_equal(decode_rgb(image_message(rgb)), rgb)


@pytest.mark.parametrize(
    ("declared", "start", "name"),
    [
        ("h264", b"", "H.264"),
        ("H.265", b"", "H.265"),
        ("hevc_nvenc", b"\0\0\0\1\x67", "H.265"),
        ("av1", b"", "AV1"),
        ("vp8", b"", "VP8"),
        ("libvpx-vp9", b"", "VP9"),
        ("theora", b"", "Theora"),
        ("ffmpeg", b"", "FFmpeg"),
        ("zstd", b"", "zstd"),
        ("jpeg", b"\0\0\0\1\x67\x42", "H.264"),
        ("", b"\0\0\1\x41\x9a", "H.264"),
        ("", b"\0\0\0\1\x40\1", "H.265"),
        ("", b"\x12\0\x0a", "AV1"),
        ("", b"\x82\x49\x83\x42", "VP9"),
        ("", b"\x50\x42\0\x9d\1\x2a", "VP8"),
        ("", b"\x28\xb5\x2f\xfd", "zstd"),
    ],
)
def test_a_stream_is_refused_by_name_with_the_remedy(declared, start, name):
    data = start + b"\7" * 100
    raw = changed(image_message(SCENE), encoding=declared, data=data)
    for message in (compressed_message(data, declared), raw):
        with pytest.raises(SensorError, match=f"{name}.*not supported.*image_transport republish"):
            decode_rgb(message)


def test_a_video_message_type_has_its_remedy():
    assert "from the `theora` transport" in VIDEO_TYPES["theora_image_transport/msg/Packet"]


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
        ({"encoding": "yuv411"}, "'yuv411' is not supported"),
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
    checksum_of_the_end_chunk = 4 if encoding == "png" else 0
    for length in range(len(data) - checksum_of_the_end_chunk):
        with pytest.raises(SensorError):
            decode_rgb(compressed_message(data[:length]))


def test_a_damaged_png_is_refused_quietly(capfd):
    data = image_message(SCENE, "png").data.tobytes()
    for at in range(50, len(data) - 120, 97):
        for damaged in (
            data[:at] + data[-12:],
            data[:at].ljust(len(data), b"\0"),
            data[:at] + data[at + 100 :],
            data[:at] + bytes(100) + data[at + 100 :],
        ):
            with pytest.raises(SensorError, match="PNG image is cut short"):
                decode_rgb(compressed_message(damaged))
    assert not capfd.readouterr().err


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


def test_a_header_that_claims_too_much_is_refused_undecoded():
    jpeg, png = (bytearray(image_message(SCENE, kind).data) for kind in ("jpeg", "png"))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 30000, 30000)
    struct.pack_into(">II", png, 16, 30000, 30000)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    for data in (jpeg, png):
        with pytest.raises(SensorError, match="limit"):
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
