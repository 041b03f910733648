import numpy as np
import pytest
from PIL import Image

from floor_plans import fill, four_rooms, greys, save_map
from tc_perception.errors import SettingsError
from tc_perception.offline.door_map.map_file import read_map

CELLS = fill(four_rooms(), 1, 7, 3, 8, -1)
GREYS = greys(CELLS)


def cells_of(path):
    return read_map(path)[0].cells


def with_alpha():
    return Image.fromarray(
        np.dstack([GREYS | 254 * (GREYS > 0), 255 * (GREYS != 205)]).astype("u1")
    )


@pytest.mark.parametrize(
    ("image", "picture", "values"),
    [
        ("map.pgm", Image.fromarray(GREYS), {}),
        ("map.pgm", Image.fromarray(GREYS), {"mode": "Trinary", "free_thresh": 0.25}),
        ("map.pgm", Image.fromarray(255 - GREYS), {"negate": 1}),
        ("map.pgm", Image.fromarray(255 - GREYS), {"negate": True}),
        ("map.pgm", Image.fromarray(CELLS[::-1].astype(np.uint8)), {"mode": "raw"}),
        ("my map.PNG", Image.fromarray(GREYS).convert("RGB"), {}),
        ("map.png", Image.fromarray(GREYS).convert("P"), {}),
        ("map.png", Image.fromarray(GREYS.astype(np.uint16) * 257), {}),
        ("map.png", with_alpha(), {"mode": "scale"}),
        ("map.bmp", Image.fromarray(GREYS), {}),
    ],
)
def test_each_way_of_saving_a_map_gives_the_same_cells(tmp_path, image, picture, values):
    assert np.array_equal(cells_of(save_map(tmp_path, None, picture, image, **values)), CELLS)


def test_the_thresholds_and_the_mode_are_those_of_map_server(tmp_path):
    picture = Image.fromarray(np.array([[255, 205, 153, 102, 51]], np.uint8))
    limits = {"free_thresh": 0.3, "occupied_thresh": 0.7}
    assert cells_of(save_map(tmp_path, None, picture, **limits)).tolist() == [[0, 0, -1, -1, 100]]
    scaled = save_map(tmp_path, None, picture, mode="scale", **limits)
    assert cells_of(scaled).tolist() == [[0, 0, 25, 75, 100]]


@pytest.mark.parametrize("name", ["images/a.pgm", "/robot/maps/b.pgm", "C:\\maps\\b.pgm"])
def test_a_file_that_was_typed_or_copied_finds_its_image(tmp_path, name):
    (tmp_path / "images").mkdir()
    for image in ("images/a.pgm", "b.pgm"):
        Image.fromarray(GREYS).save(tmp_path / image)
    text = f"\ufeff# Floor 2\r\nImage: {name}\r\n\r\nresolution: 5e-2\r\norigin: [-1, '2', 0.]\r\n"
    (tmp_path / "floor.YML").write_bytes(text.encode())
    site_map, _ = read_map(tmp_path / "floor.YML")
    assert np.array_equal(site_map.cells, CELLS)
    assert (site_map.resolution, site_map.origin) == (0.05, (-1, 2, 0))


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"resolution": None}, "write a number"),
        ({"resolution": "0,05"}, "resolution has '0,05'"),
        ({"resolution": 50}, "cells are 50 m"),
        ({"origin": [0, 0]}, r"\[x, y, yaw\]"),
        ({"origin": ""}, "has no origin"),
        ({"mode": "binary"}, "trinary, scale, raw"),
        ({"negate": 2}, "0 or 1"),
        ({"occupied_thresh": 65}, "occupied_thresh <= 1"),
        ({"doors": {}}, "is a door map"),
    ],
)
def test_a_bad_value_is_named(tmp_path, values, words):
    with pytest.raises(SettingsError, match=words):
        read_map(save_map(tmp_path, **values))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "Cannot read the image"),
        (b"P5 9 9 255 ab", "Save it"),
        (b"P5 9000 9000 255 ", "limit"),
    ],
)
def test_a_bad_image_is_named(tmp_path, content, words):
    path = save_map(tmp_path)
    (tmp_path / "map.pgm").write_bytes(content)
    with pytest.raises(SettingsError, match=words):
        read_map(path)
    with pytest.raises(SettingsError, match="Give the map's YAML"):
        read_map(tmp_path / "map.pgm")
    (tmp_path / "map.pgm").unlink()
    with pytest.raises(SettingsError, match="missing"):
        read_map(path)
