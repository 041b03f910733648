import hashlib
import os
import sys

import numpy as np
import pytest

from image_messages import image_message, scene
from networks import write_network
from tc_perception.errors import MissingLibraryError, SensorError, SettingsError
from tc_perception.layout import Layout
from tc_perception.network import open_network
from tc_perception.sensing.encoders import encode, get_encoder
from tc_perception.sensing.pictures import keep_picture, open_picture


def cosine_distance(one, other):
    return 1 - one @ other


def test_the_contract_is_whole_picture_rgb_imagenet_scaling_and_unit_length(tmp_path):
    tiles = np.random.default_rng(0).integers(0, 256, (2, 3, 3), np.uint8)
    name = f"onnx:{write_network(tmp_path / 'net.onnx')}"
    vector = encode(tiles.repeat(64, 0).repeat(32, 1), [2.5] * 24, encoder=name)
    expected = ((tiles / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    assert vector.dtype == np.float32
    expected = [*expected.ravel() / np.linalg.norm(expected), *[0.5] * 24]
    np.testing.assert_allclose(vector, expected, atol=1e-5)


def test_messages_and_kept_pictures_give_nearly_the_same_vector(tmp_path):
    encoder, rgb = get_encoder(str(write_network(tmp_path / "net.onnx"))), scene()
    live = encoder.from_rgb(rgb)
    assert cosine_distance(live, encoder.from_rgb(open_picture(keep_picture(rgb)))) < 1e-3
    for encoding in ("bgr8", "nv21", "jpeg"):
        assert cosine_distance(live, encoder.from_message(image_message(rgb, encoding))) < 1e-3


def test_a_network_is_identified_by_its_contents_and_loaded_once(tmp_path, monkeypatch):
    path = write_network(tmp_path / "net.onnx")
    monkeypatch.chdir(tmp_path)
    network, digest = open_network("net.onnx"), hashlib.sha256(path.read_bytes()).hexdigest()
    assert open_network(path) is network
    assert Layout.of("net.onnx") == Layout(f"onnx:{path}", 18, digest=digest)
    write_network(path, ("batch", 3, "height", "width"))
    assert (open_network(path).size, open_network(path).width) == ((224, 224), 3 * 14 * 14)
    assert open_network(path).digest != digest


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "no ONNX file"),
        (lambda path: path.mkdir(), "no ONNX file"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(write_network(path).read_bytes()[:-9]), "damaged"),
        (lambda path: os.truncate(write_network(path), 2**30 + 1), "limit"),
        (lambda path: write_network(path, (1, 32, 32, 3), "Relu"), "1x3xHxW"),
        (lambda path: write_network(path, (1, 128), "Relu"), "1x3xHxW"),
        (lambda path: write_network(path, (1, 3, 10**5, 10**5)), "2048 pixels"),
        (lambda path: write_network(path, (1, 3, 64, 64), "Relu"), "pooled output"),
    ],
)
def test_an_unsuitable_file_is_refused_with_the_cause(tmp_path, write, cause):
    write(tmp_path / "net.onnx")
    with pytest.raises(SettingsError, match=cause):
        open_network(tmp_path / "net.onnx")


def test_an_output_that_is_not_finite_is_no_vector(tmp_path):
    path = write_network(tmp_path / "net.onnx", (1, 3, 4, 4), "Log")
    with pytest.raises(SensorError, match="finite"):
        encode(np.zeros((4, 4, 3), np.uint8), encoder=str(path))


def test_a_missing_runtime_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingLibraryError, match="pip install onnxruntime"):
        open_network(write_network(tmp_path / "net.onnx"))
