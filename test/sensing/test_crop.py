import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tc_perception import encode
from tc_perception.crop import WINDOW, Crop, Lens
from tc_perception.errors import SettingsError
from world import picture


@given(st.floats(0.2, 0.4), st.floats(0.1, 0.3), st.floats(0.1, 0.4), st.floats(0.3, 0.55))
def test_a_region_is_its_box_with_a_margin(x, y, width, height):
    rgb = cv2.GaussianBlur(picture("open", size=(640, 480)), (0, 0), 3)
    corner, size = np.array([x, y]), np.array([width, height])
    x0, y0, x1, y1 = np.rint((corner + np.reshape(WINDOW, (2, 2)) * size) * (640, 480)).ravel()
    by_hand = encode(rgb[int(y0) : int(y1), int(x0) : int(x1)])
    assert np.abs(encode(rgb, region=(x, y, x + width, y + height)) - by_hand).max() < 0.05


@pytest.mark.parametrize("size", [(1, 1), (160, 120), (1920, 1080)])
@pytest.mark.parametrize(("encoder", "width"), [("grid", 303), ("edges", 603)])
def test_a_region_may_touch_the_edge_of_any_picture(size, encoder, width):
    vector = encode(picture("open", size=size), [1, 2, 3], encoder, region=(0, 0, 1, 1))
    assert vector.shape == (width,) and np.isfinite(vector).all()


@pytest.mark.parametrize(
    "region", [(), (0, 0, 1), (0.5, 0, 0.5, 1), (10, 20, 300, 400), (0, 0, np.nan, 1), "a,b,c,d", 3]
)
def test_a_bad_region_is_refused(region):
    with pytest.raises(SettingsError, match="x0,y0,x1,y1"):
        encode(picture("open"), region=region)


@pytest.mark.parametrize("left", [-0.2, -0.7])
def test_a_lens_with_next_to_no_distortion_crops_as_one_with_none(left):
    rgb, homography = picture("open", size=(640, 480)), (0.4, 0, left, 0, 0.8, -0.5, 0.2, 0, 1)
    lenses = (Lens(0.8, 1.0, 0.5, 0.5, distortion) for distortion in ((), (1e-9, 0, 0, 0)))
    direct, by_table = (Crop(homography, lens).rectify(rgb, (80, 80)) for lens in lenses)
    assert cv2.absdiff(direct, by_table).mean() < 0.2


def test_the_outline_of_a_region_is_its_box():
    outline = Crop.of_region("0.2, 0.1, 0.6, 0.9").outline()
    np.testing.assert_allclose([*outline.min(0), *outline.max(0)], [0.2, 0.1, 0.6, 0.9])
