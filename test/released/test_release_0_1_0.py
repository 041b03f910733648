"""The data file and the models that release 0.1.0 wrote. They must open in every later one."""

import shutil
from pathlib import Path

import pytest

from needs import need
from tc_perception.storage.store import SnapshotStore
from world import entry, run, states

FILES = Path(__file__).parent / "0.1.0"
COUNTS = {"closed": 30, "no_door": 29, "open": 30}


def alerts(model, *options):
    need("rosbags")
    return states(run("replay", FILES / "drive.mcap", "--model", model, *options)["alerts"])


@pytest.mark.parametrize("name", ["knn", "edges", "paper", "ella"])
def test_a_model_gives_the_alerts_that_it_gave(name):
    assert run("inspect", FILES / f"{name}.tcm")["labels"] == COUNTS
    assert alerts(FILES / f"{name}.tcm") == ["closed", "open"]


@pytest.mark.parametrize("name", ["knn", "ella"])
def test_a_model_still_judges_its_mapped_door(name):
    assert alerts(FILES / f"{name}.tcm", "--doors", FILES / "doors.yaml") == ["closed", "open"]


@pytest.mark.parametrize("name", ["knn", "edges", "paper", "ella"])
def test_the_data_file_trains_over_a_released_model(tmp_path, name):
    data = shutil.copyfile(FILES / "door.db", tmp_path / "door.db")
    model = shutil.copyfile(FILES / f"{name}.tcm", tmp_path / "door.tcm")
    assert run("inspect", data)["labels"] == COUNTS
    run("train", "--data", data, "--out", model)
    assert alerts(model) == ["closed", "open"]


def test_the_data_file_is_migrated_only_when_a_snapshot_is_added(tmp_path):
    data = shutil.copyfile(FILES / "door.db", tmp_path / "door.db")
    with SnapshotStore(data) as store:
        before = [(s.key, s.label, s.vector.tobytes(), s.profile) for s in store.snapshots()]
        assert data.read_bytes() == (FILES / "door.db").read_bytes()
        store.add([entry("open", 1)])
        *after, _ = [(s.key, s.label, s.vector.tobytes(), s.profile) for s in store.snapshots()]
    assert after == before
    assert run("inspect", data)["format"] == 2
