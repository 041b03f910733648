import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tc_perception import encode
from tc_perception.crop import WINDOW, Crop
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


def test_the_outline_of_a_region_is_its_box():
    outline = Crop.of_region("0.2, 0.1, 0.6, 0.9").outline()
    np.testing.assert_allclose([*outline.min(0), *outline.max(0)], [0.2, 0.1, 0.6, 0.9])
