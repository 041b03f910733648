import numpy as np
import pytest

from image_messages import BAYER, COLOUR, MONO, PACKED, YUV, image_message, scene
from tc_perception.errors import SensorError, SettingsError
from tc_perception.layout import Layout
from tc_perception.sensing.encoders import encode, get_encoder
from tc_perception.sensing.images import decode_rgb

SCENE = scene()


def grid_tolerance(encoding):
    """The largest change in any value, as docs/cameras.md states it."""
    return 1e-5 if encoding in (*PACKED, *MONO, "png") else 0.02 if encoding in BAYER else 0.01


def test_the_vector_runs_by_row_column_and_colour_and_ends_with_the_ranges():
    cells = np.random.default_rng(0).integers(0, 256, (10, 10, 3), np.uint8)
    sonar = [-np.inf, np.inf, np.nan, 1.0] * 6
    vector = encode(cells.repeat(48, 0).repeat(64, 1), sonar, max_range=4.0)
    assert vector.dtype == np.float32
    np.testing.assert_allclose(vector, [*cells.ravel() / 255, *[0, 1, np.nan, 0.25] * 6], atol=1e-6)


@pytest.mark.parametrize("name", ["grid", "edges"])
@pytest.mark.parametrize("size", [(1, 1), (9, 4), (641, 479)])
def test_any_size_and_stride_gives_the_layouts_width(name, size):
    rgb = scene(*size)[::-1, ::-1, ::-1]
    vector = encode(rgb, encoder=name)
    assert (vector.shape, vector.dtype) == ((Layout.of(name).width,), np.float32)
    np.testing.assert_allclose(vector, encode(rgb.copy(), encoder=name), atol=1e-6)


@pytest.mark.parametrize("encoding", COLOUR)
def test_one_scene_gives_one_vector_in_every_encoding(encoding):
    message = image_message(SCENE, encoding, padding=3, big_endian=True)
    grid, edges = (get_encoder(name).from_message(message) for name in ("grid", "edges"))
    assert grid.dtype == edges.dtype == np.float32
    np.testing.assert_allclose(grid, encode(SCENE), atol=grid_tolerance(encoding))
    assert np.abs(edges - encode(SCENE, encoder="edges")).mean() < 0.015


@pytest.mark.parametrize("encoding", ["bgra16", "mono8", "uyvy", "nv12", "bayer_gbrg16", "jpeg"])
@pytest.mark.parametrize("size", [(2, 2), (34, 26), (320, 240), (1282, 962)])
def test_the_fast_path_agrees_with_full_decoding(encoding, size):
    message = image_message(scene(*size), encoding)
    fast = get_encoder("grid").from_message(message)
    np.testing.assert_allclose(fast, encode(decode_rgb(message)), atol=grid_tolerance(encoding))


@pytest.mark.parametrize("encoding", YUV)
def test_full_range_yuv_gives_the_vector_of_its_picture(encoding):
    message = image_message(SCENE, encoding)
    message.data[:] = np.random.default_rng(0).choice([0, 128, 255], message.data.size)
    live = get_encoder("grid").from_message(message)
    np.testing.assert_allclose(live, encode(decode_rgb(message)), atol=1e-5)


@pytest.mark.parametrize(
    ("rgb", "cause"),
    [
        (None, "NoneType"),
        (SCENE / 255, "float64"),
        (SCENE[..., 0], r"\(480, 640\)"),
        (np.zeros((4, 4, 4), np.uint8), r"\(4, 4, 4\)"),
        (SCENE[:0], "empty"),
        (np.broadcast_to(np.uint8(0), (10**5, 10**5, 3)), "limit"),
    ],
)
@pytest.mark.parametrize("name", ["grid", "edges"])
def test_a_bad_picture_is_refused(rgb, cause, name):
    with pytest.raises(SensorError, match=cause):
        encode(rgb, encoder=name)


def test_an_unknown_encoder_is_refused_with_the_choices():
    with pytest.raises(SettingsError, match="grid, edges or onnx"):
        encode(SCENE, encoder="hog")
