import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tc_perception.sensing import grid
from tc_perception.sensing.grid import cell_means


def noise(height, width, channels=3):
    return np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)


def assert_exact(pixels, extent=None):
    """Compare with each pixel weighted by its overlap with each cell, in float64."""
    weights = []
    for count, length in zip(pixels.shape, extent or pixels.shape[:2], strict=False):
        edges, left = np.linspace(0, length, 11)[:, None], np.arange(count)
        overlap = np.minimum(edges[1:], left + 1) - np.maximum(edges[:-1], left)
        weights.append(np.maximum(overlap, 0) * 10 / length)
    exact = weights[1] @ np.tensordot(weights[0], pixels / 255, 1)
    np.testing.assert_allclose(cell_means(pixels, extent), exact, rtol=0, atol=5e-6)


@pytest.mark.parametrize("opencv_sums", [False, True])
@pytest.mark.parametrize(
    "shape", [(480, 640), (479, 641), (1080, 1920), (1, 1), (3, 700), (700, 3), (2571, 12)]
)
def test_means_are_exact_by_either_way_of_summing(shape, opencv_sums, monkeypatch):
    monkeypatch.setattr(grid, "_OPENCV_SUMS_FASTER", opencv_sums)
    assert_exact(noise(*shape))


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([1, 2, 3, 4, 6, 8]))
def test_any_size_and_channel_count(height, width, channels):
    assert_exact(noise(height, width, channels))


def test_every_width_is_exact():
    for width in range(1, 2100):
        assert_exact(noise(1, width))


@pytest.mark.parametrize("shape", [(2570, 16), (2579, 16), (16384, 11), (479, 641), (7, 3)])
@pytest.mark.parametrize("level", [0, 255])
def test_black_and_white_neither_overflow_nor_leave_the_range(shape, level):
    means = cell_means(np.full((*shape, 3), level, np.uint8))
    assert 0 <= means.min() <= means.max() <= 1
    np.testing.assert_allclose(means, level / 255, atol=5e-6)


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[::-1],
        lambda a: a[:, ::-1],
        lambda a: a[..., ::-1],
        lambda a: a[5:90:2, 7:100:3],
        lambda a: a[3:, 5:],
        lambda a: a[..., :1],
        lambda a: a.transpose(1, 0, 2),
        np.asfortranarray,
        lambda a: np.broadcast_to(a[:1], a.shape),
        lambda a: np.broadcast_to(a[0, 0, 0], a.shape),
    ],
)
def test_views_of_any_stride(view):
    assert_exact(view(noise(97, 123)))


def test_extent_leaves_out_the_rest_of_the_last_row_and_column():
    assert_exact(noise(120, 161), (119.25, 160.125))
