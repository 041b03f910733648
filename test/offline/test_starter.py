"""The starter, from the real download of its network to alerts."""

import json
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from corridor import DOORS, Rig
from needs import need
from tc_perception import encode, load_model, reasons
from tc_perception.network import Network
from tc_perception.sensing.pictures import keep_picture, open_picture, read_image_file
from tc_perception.view import SeenDoorway
from world import picture, refusal, run, states

WHOLE = (0, 0, 1, 1)
AHEAD = (2.0, 2.5, 0.0)
COMMAND = "from tc_perception.cli import main; main()"


@pytest.fixture(autouse=True, scope="module")
def extra():
    for library in ("huggingface_hub", "onnx", "onnxruntime", "safetensors"):
        need(library)


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    path = tmp_path_factory.mktemp("starter") / "door.tcm"
    assert run("starter", "--out", path)["network"] == str(path.with_suffix(".onnx"))
    return path


@pytest.fixture(scope="module")
def unseen(starter):
    """Views of random doors that were not taught, each with its answer."""
    need("mujoco")
    from simulator.random_doors import Studio

    model = load_model(starter)
    with Studio() as studio:
        views = [view for seed in range(5000, 5008) for view in studio.views(seed)]
    vectors = (model.vectoriser.from_doorway(view.rgb, SeenDoorway(view.crop)) for view in views)
    return list(zip(views, map(model.classify_vector, vectors), strict=True))


@pytest.fixture(scope="module")
def doorways(unseen):
    """A clear picture of each state, since the starter takes no flat drawing for a door."""
    by_confidence = sorted(unseen, key=lambda pair: pair[1].confidence)
    clear = {view.state: view for view, answer in by_confidence if answer.label == view.state}
    return {state: view.crop.rectify(view.rgb, (130, 220)) for state, view in clear.items()}


@pytest.fixture
def drive(starter, doorways, tmp_path):
    class RenderedLab(Rig):
        def picture(self, pose, states, seed=0):
            rgb = super().picture(pose, states, seed)
            rgb[50:190, 114:203] = cv2.resize(doorways[states["lab"]], (89, 140))
            return rgb

    def replay(moments):
        (tmp_path / "doors.yaml").write_text(DOORS)
        bag = RenderedLab(distortion=(0.0,) * 5).write_bag(tmp_path / "drive", moments)
        return run("replay", bag, "--model", starter, "--doors", tmp_path / "doors.yaml")

    return replay


def command(*arguments, without=(), **variables):
    """Runs in a process of its own, where the modules in `without` cannot be imported."""
    code = f"import sys; sys.modules.update(dict.fromkeys({without!r})); {COMMAND}"
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
    )


def test_it_judges_doors_that_it_was_not_taught(unseen):
    for state, other in (("open", "closed"), ("closed", "open")):
        labels = np.array([answer.label for view, answer in unseen if view.state == state])
        assert np.mean(labels == state) > 0.5 and np.mean(labels == other) < 0.1


def test_a_crop_that_is_no_doorway_is_unknown(unseen):
    why = np.array([answer.reason for view, answer in unseen if view.state == "no_door"])
    assert np.mean(why == reasons.UNFAMILIAR) > 0.9


@pytest.mark.parametrize("name", ["doors/bus_video", "objects"])
def test_real_pictures_of_other_things_are_unknown(starter, shared_data, name):
    model, files = load_model(starter), sorted(shared_data.glob(f"{name}/*/*.*g"))
    chosen = files[:: len(files) // 20]
    why = [model.classify(read_image_file(file), region=WHOLE).reason for file in chosen]
    assert why.count(reasons.UNFAMILIAR) >= 0.9 * len(why)


def test_without_a_region_the_doorway_must_fill_the_photo(starter, doorways, tmp_path):
    photos = doorways["closed"], doorways["open"], picture("no_door")
    for number, rgb in enumerate(photos):
        Image.fromarray(rgb).save(tmp_path / f"{number}.png")
    results = run("classify", tmp_path, "--model", starter)["results"]
    assert [r["reason"] or r["label"] for r in results] == ["closed", "open", reasons.NOT_A_DOORWAY]


def test_it_raises_alerts_on_a_robot_with_sonars(drive):
    result = drive([(AHEAD, state) for state in ["closed"] * 5 + ["open"] * 5])
    assert states(a for a in result["alerts"] if a["door"] == "lab") == ["closed", "open"]


def test_an_echo_from_before_the_door_is_never_closed(drive):
    result = drive([(AHEAD, "closed", "open", (0, 0, 0), True)] * 5)
    assert "closed" not in states(result["alerts"])
    assert reasons.IN_THE_WAY in result["reasons"]


def test_the_network_rests_while_no_door_is_in_view(drive, monkeypatch):
    pictures, original = [], Network.run
    monkeypatch.setattr(Network, "run", lambda *a: (pictures.append(a[1].any()), original(*a))[1])
    assert list(drive([((2.0, 2.5, 3.0), "closed")] * 5)["reasons"]) == [reasons.NO_DOOR_IN_VIEW]
    assert not any(pictures)


def test_both_files_move_to_a_robot_that_has_only_onnxruntime(starter, doorways, tmp_path):
    Image.fromarray(doorways["closed"]).save(photo := tmp_path / "photo.png")
    shutil.copytree(starter.parent, robot := tmp_path / "robot")
    hidden = starter.parent.rename(tmp_path / "hidden")
    try:
        region = "0.12,0,0.88,0.95"
        arguments = "classify", photo, "--model", robot / "door.tcm", "--region", region, "--json"
        result = command(*arguments, without=("huggingface_hub", "onnx", "safetensors", "sklearn"))
        assert json.loads(result.stdout)["results"][0]["label"] == "closed"
        assert "pip install onnxruntime" in command(*arguments, without=("onnxruntime",)).stderr
        (robot / "door.onnx").unlink()
        assert f"no ONNX file at {robot / 'door.onnx'}" in refusal(*arguments[:-1])
    finally:
        hidden.rename(starter.parent)


def test_a_few_photos_correct_a_door_that_looks_open_when_shut(starter, doorways, tmp_path):
    def photo(label, seed):
        rgb = doorways["open"].copy()
        if label == "closed":  # Glass, whose only sign is a notice.
            rgb[70:120, 40:90] = cv2.resize(picture("no_door"), (50, 50))
        return np.roll(rgb, seed % 5, axis=1)

    def labels(path):
        model, tried = load_model(path), ("closed", "open")
        return [model.classify(photo(label, 99), region=WHOLE).label for label in tried]

    for label in ("closed", "open"):
        (folder := tmp_path / "photos" / label).mkdir(parents=True)
        for seed in range(4):
            Image.fromarray(photo(label, seed)).save(folder / f"{seed}.png")
    run("import", tmp_path / "photos", "--data", tmp_path / "d.db")
    run("train", "--data", tmp_path / "d.db", "--starter", starter, "--out", tmp_path / "m.tcm")
    assert labels(starter)[0] != "closed"
    assert labels(tmp_path / "m.tcm") == ["closed", "open"]


def test_a_missing_extra_is_named(tmp_path):
    result = command("starter", "--out", tmp_path / "door.tcm", without=("huggingface_hub",))
    assert result.returncode and "pip install huggingface_hub" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_failed_download_writes_nothing(tmp_path):
    cut_off = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "cache")}
    result = command("starter", "--out", tmp_path / "out" / "door.tcm", **cut_off)
    assert result.returncode and "Cannot download" in result.stderr and "--weights" in result.stderr
    assert not (tmp_path / "out").exists()


def test_other_weights_are_refused(tmp_path):
    from safetensors.numpy import save_file

    from tc_perception.offline.starter.encoders import load_weights

    file, out = tmp_path / "model.safetensors", tmp_path / "out" / "door.tcm"
    starter = "starter", "--out", out, "--weights", file
    file.write_bytes(b"half a download")
    assert "Cannot read" in refusal(*starter)
    weights = load_weights()
    save_file({name: array for name, array in weights.items() if ".11." not in name}, file)
    assert "another network" in refusal(*starter)
    save_file(weights | {"layernorm.weight": -weights["layernorm.weight"]}, file)
    assert "does not give the vectors" in refusal(*starter)
    assert not out.parent.exists()


@pytest.mark.parametrize("name", ["door.onnx", "door.tcm"])
def test_another_file_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_bytes(b"precious")
    assert name in refusal("starter", "--out", tmp_path / "door.tcm")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {name: b"precious"}


def test_the_frame_encoder_tells_doors_apart_and_survives_a_kept_picture(tmp_path, shared_data):
    encoder = run("starter", "--frame-encoder", "--out", tmp_path / "frames.onnx")["encoder"]
    photos = list(map(read_image_file, sorted(shared_data.glob("doors/many_doors/*/*.jpg"))[::100]))
    live = np.stack([encode(rgb, encoder=encoder) for rgb in photos])
    kept = np.stack([encode(open_picture(keep_picture(rgb)), encoder=encoder) for rgb in photos])
    distances = 1 - live @ kept.T
    assert live.shape == (5, 384)
    assert distances.diagonal().max() < 0.03 < distances[~np.eye(5, dtype=bool)].min()


def test_the_shipped_examples_can_be_rebuilt(tmp_path, monkeypatch):
    need("mujoco")
    from tc_perception.offline.starter import writing
    from tools import teach_starter

    monkeypatch.setattr(writing, "SHIPPED", tmp_path / "taught.npz")
    teach_starter.main(["--doors", "14", "--out", writing.SHIPPED], standalone_mode=False)
    assert run("starter", "--out", tmp_path / "door.tcm")["can_decide"]
