import numpy as np
import pytest

from tc_perception import load_model
from tc_perception.errors import SensorError
from world import drive, picture, ranges, refusal, run, states, write_bag, write_data

DOOR = (0.34, 0.1, 0.69, 0.8)


@pytest.fixture
def region_model(tmp_path):
    data, model = write_data(tmp_path / "d.db"), tmp_path / "m.tcm"
    summary = run("train", "--data", data, "--out", model, "--region", ",".join(map(str, DOOR)))
    assert (summary["view"], summary["region"]) == ("region", list(DOOR))
    return model


@pytest.mark.parametrize("label", ["open", "closed"])
def test_a_region_model_ignores_the_rest_of_the_picture(region_model, label):
    model, rgb = load_model(region_model), picture(label, 5)
    rgb[:, :40] = rgb[:, 125:] = (255, 0, 255)
    assert model.classify(rgb, ranges(label)).label == label
    moved = np.add(DOOR, (0.2, 0, 0.2, 0))
    assert model.classify(np.roll(rgb, 32, 1), ranges(label), moved).label == label
    assert model.classify(rgb // 30, ranges(label)).reason == "too dark"


def test_replay_uses_the_models_region(region_model, tmp_path):
    bag = write_bag(tmp_path / "bag", drive(("closed", 0.5), ("open", 0.5)))
    assert states(run("replay", bag, "--model", region_model)["alerts"]) == ["closed", "open"]


def test_what_does_not_fit_the_model_is_refused(tmp_path):
    train = "train", "--data", write_data(tmp_path / "d.db"), "--out", tmp_path / "m.tcm"
    assert "x0,y0,x1,y1" in refusal(*train, "--region", "10,20,300,400")
    assert "No snapshot records" in refusal(*train, "--view", "doorway")
    run(*train)
    model = load_model(tmp_path / "m.tcm")
    with pytest.raises(SensorError, match="whole frame"):
        model.classify(picture("open"), ranges("open"), DOOR)
    with pytest.raises(SensorError, match="no sonar"):
        model.classify(picture("open"))
