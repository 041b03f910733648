import io
import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from image_messages import scene
from tc_perception.errors import SensorError
from tc_perception.sensing import pictures
from tc_perception.sensing.encoders import encode
from tc_perception.sensing.pictures import keep_picture, open_picture, read_image_file

SCENE = scene(64, 48)


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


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


def test_a_kept_picture_of_a_real_door_gives_nearly_the_live_vector(shared_data):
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
        (SCENE[..., 0].astype(np.uint16) * 257, SCENE[..., [0, 0, 0]]),
    ],
)
@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_colour_grey_alpha_and_16_bit_files_under_any_name(tmp_path, stored, expected, suffix):
    path = tmp_path / "Tür 门 #1.jpg"
    path.write_bytes(cv2.imencode(suffix, stored)[1])
    np.testing.assert_array_equal(read_image_file(path), expected)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright(format, orientation):
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x0112, 3, 1, orientation, 0, 0)
    tag = {"tiffinfo": {0x0112: orientation}} if format == "TIFF" else {"exif": exif}
    photo = Image.fromarray(SCENE)
    as_stored = Image.fromarray(open_picture(saved(photo, format)))
    as_stored.info["exif"] = exif
    upright = ImageOps.exif_transpose(as_stored)
    np.testing.assert_array_equal(open_picture(saved(photo, format, **tag)), upright)


@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        ("WEBP", "RGBA", {"lossless": True}),
        ("BMP", "RGB", {}),
        ("BMP", "P", {}),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}),
        ("TIFF", "CMYK", {}),
        ("PNG", "P", {"transparency": b"\x80\x40"}),
        ("PNG", "LA", {}),
        ("JPEG", "CMYK", {"quality": 100}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_each_kind_of_photo_is_read_whole_or_refused(format, mode, options):
    photo = Image.fromarray(SCENE).convert(mode)
    data = saved(photo, format, **options)
    np.testing.assert_allclose(open_picture(data), photo.convert("RGB"), atol=2)
    with pytest.raises(SensorError, match="cut short"):
        open_picture(data[: len(data) * 3 // 4])


def test_a_camera_raw_file_is_not_read_as_its_thumbnail(tmp_path):
    path = tmp_path / "door.NEF"
    path.write_bytes(saved(Image.fromarray(SCENE), "TIFF"))
    with pytest.raises(SensorError, match=r"RAW.*Convert it"):
        read_image_file(path)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"not a picture", "not JPEG, PNG, WebP, BMP or TIFF"),
        (keep_picture(SCENE)[:-50], "cut short"),
        (keep_picture(SCENE)[:-50] + b"\xff\xd9", "cut short"),
        (bytes(2**20 + 1), "limit of 1 MB"),
        (b"\0\0\0\x18ftypheic", "HEIC.*Convert it"),
        (b"\0\0\0\x1cftypavif", "AVIF.*Convert it"),
        (saved(Image.fromarray(SCENE), "GIF"), "GIF.*Convert it"),
        (saved(Image.new("F", (8, 8)), "TIFF"), "32-bit"),
        (cv2.imencode(".png", SCENE[..., 0].astype(np.uint16) * 16)[1].tobytes(), "12 bits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name(tmp_path, monkeypatch, contents, cause):
    monkeypatch.setattr(pictures, "MAX_FILE_BYTES", 2**20)
    path = tmp_path / "bad.jpg"
    if contents is not None:
        path.write_bytes(contents)
    with pytest.raises(SensorError, match=rf"bad\.jpg.*{cause}"):
        read_image_file(path)
