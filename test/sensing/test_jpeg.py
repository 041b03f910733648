"""A JPEG that lost data is refused, and a whole one is decoded, whatever surrounds it."""

import io
import re

import cv2
import numpy as np
import pytest
from PIL import Image

from image_messages import compressed_message, scene
from tc_perception.errors import SensorError
from tc_perception.sensing.compressed import Compressed
from tc_perception.sensing.images import decode_rgb

END = b"\xff\xd9"
OPTIONS = {
    "baseline": [],
    "grey": [],
    "mjpeg": [cv2.IMWRITE_JPEG_RST_INTERVAL, 7],
    "restarts": [cv2.IMWRITE_JPEG_RST_INTERVAL, 30],
    "optimised": [cv2.IMWRITE_JPEG_OPTIMIZE, 1],
    "progressive": [cv2.IMWRITE_JPEG_PROGRESSIVE, 1],
}
SINGLE_SCAN = [kind for kind in OPTIONS if kind != "progressive"]
NOISY = scene(163, 121)
# As a noiseless simulator draws it. The floor has the colour that libjpeg gives to missing data.
GREY_FLOOR = np.full((240, 320, 3), 128, np.uint8)
GREY_FLOOR[:100] = scene(8, 4).repeat(25, 0).repeat(40, 1)
each_scene = pytest.mark.parametrize("rgb", [NOISY, GREY_FLOOR], ids=["noisy", "grey floor"])


def jpeg(rgb, kind):
    data = cv2.imencode(".jpg", rgb[..., 1] if kind == "grey" else rgb, OPTIONS[kind])[1].tobytes()
    if kind == "mjpeg":  # Webcams leave out the standard Huffman tables.
        return data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xdd") :]
    return data


def assert_refused(data):
    for reduction in (1, 2, 4, 8):
        with pytest.raises(SensorError, match="JPEG image is cut short"):
            file = Compressed(memoryview(data))
            file.rgb(min(reduction, max(file.reductions)))


def assert_decodes_like(data, original):
    expected = cv2.imdecode(np.frombuffer(original, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    np.testing.assert_allclose(decode_rgb(compressed_message(data)), expected, atol=1)
    file = Compressed(memoryview(data))
    for n in file.reductions:
        assert file.rgb(n).shape[:2] == (np.ceil(file.height / n), np.ceil(file.width / n))


@each_scene
@pytest.mark.parametrize("kind", OPTIONS)
def test_a_cut_is_refused_however_it_is_ended(rgb, kind, capfd):
    data = jpeg(rgb, kind)
    for share in np.linspace(0.1, 0.99, 24):
        cut = data[: int(share * len(data))]
        padded = cut.ljust(len(data) + 64, b"\0")
        for damaged in (cut, cut + END, cut + END + bytes(500), padded, padded + END):
            assert_refused(damaged)
    assert_refused(data[:-100] + data)
    assert not capfd.readouterr().err


def test_a_progressive_file_without_one_of_its_scans_is_refused():
    data = jpeg(NOISY, "progressive")
    starts = [found.start() for found in re.finditer(b"\xff\xda", data)]
    for start, following in zip(starts[1:], [*starts[2:], -2], strict=True):
        assert_refused(data[:start] + END)
        assert_refused(data[:start] + data[following:])


def test_zeros_in_the_main_scans_or_at_the_end_of_a_progressive_file_are_refused():
    data = jpeg(scene(), "progressive")
    means, low_frequencies, *_ = (found.start() for found in re.finditer(b"\xff\xda", data))
    for offset in range(100, 1100, 100):
        for start in (means + offset, low_frequencies + offset):
            assert_refused(data[:start] + bytes(200) + data[start + 200 :])
        assert_refused(data[:-offset] + bytes(50_000) + END)


@pytest.mark.parametrize("kind", SINGLE_SCAN)
@pytest.mark.parametrize("length", [300, 1024])
def test_a_missing_or_zeroed_stretch_is_refused(kind, length):
    data = jpeg(NOISY, kind)
    for start in range(700, len(data) - length - 2, 211):
        assert_refused(data[:start] + data[start + length :])
        assert_refused(data[:start] + bytes(length) + data[start + length :])


@pytest.mark.parametrize("intervals", range(1, 10))
def test_missing_restart_intervals_are_refused(intervals):
    data = jpeg(NOISY, "mjpeg")
    markers = [found.start() for found in re.finditer(b"\xff[\xd0-\xd7]", data)]
    assert_refused(data[: markers[1]] + data[markers[1 + intervals] :])


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_each_subsampling_is_decoded_and_its_cut_refused(subsampling):
    file = io.BytesIO()
    Image.fromarray(NOISY).save(file, "JPEG", subsampling=subsampling, restart_marker_blocks=16)
    data = file.getvalue()
    assert_decodes_like(data, data)
    for marker in re.finditer(b"\xff[\xd0-\xd7\xd9]", data):
        assert_refused(data[: marker.start() - 50] + data[marker.start() :])


def test_zeros_that_would_be_flat_blocks_are_refused_where_they_replace_detail():
    data = jpeg(GREY_FLOOR, "optimised")
    assert bytes(32) in data
    middle = len(data) // 2
    assert_refused(data[:middle] + bytes(300) + data[middle + 300 :])


@each_scene
@pytest.mark.parametrize("kind", OPTIONS)
def test_stray_bytes_decode_quietly(rgb, kind, capfd):
    data = jpeg(rgb, kind)
    for harmless in (
        data,
        data[:-2] + b"\1" * 12 + END,
        data[:-2] + b"\xff" * 5 + END,
        data[:-2] + b"\3\xff\xe5\x70" + END,
        data + bytes(5000),
        data + data[100:],
        data[:2] + data,
        data[:2] + b"\1\2" + data[2:],
        data.replace(b"\xff\xdb", b"\0\7\xff\xff\xdb").replace(b"\xff\xda", b"\5\xff\xda"),
        re.sub(b"(?=\xff[\xd0-\xd7])", b"\1\2\3", data),
    ):
        assert_decodes_like(harmless, data)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("kind", OPTIONS)
def test_zero_padding_before_the_end_marker_is_harmless(kind):
    data = jpeg(cv2.blur(NOISY, (9, 9)), kind)
    assert_decodes_like(data[:-2] + bytes(4000) + END, data)


@pytest.mark.parametrize("kind", OPTIONS)
@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("shape", [(1, 1), (9, 17), (480, 640)])
def test_a_flat_picture_is_whole(kind, level, shape):
    data = jpeg(np.full((*shape, 3), level, np.uint8), kind)
    np.testing.assert_allclose(decode_rgb(compressed_message(data)), level, atol=1)


def test_real_photos_are_decoded_and_their_cuts_refused(shared_data):
    paths = sorted(shared_data.glob("doors/*/*/*.jpg"))[::40]
    assert paths
    for path in paths:
        data = path.read_bytes()
        assert_decodes_like(data, data)
        assert_refused(data[: len(data) * 99 // 100] + END)
