import shutil
from pathlib import Path

import pytest

from tc_perception.storage.store import SnapshotStore
from world import entry, refusal, run


@pytest.fixture
def data(tmp_path):
    own = {"self_labelled": True}
    with SnapshotStore(tmp_path / "d.db", create=True) as store:
        store.add(
            [
                entry("open", 1, door="lab"),
                entry("open", 2, door="lab", **own),
                entry("closed", 3, door="lab", pending=True, **own),
                entry("closed", 4, door="Fire Door", **own),
                entry("closed", 5, door="lab", pending=True, **own),
                entry("closed", 6, door="lab", **own),
            ]
        )
    run("review", "--data", store.path, "--accept", "5", "--relabel", "open", "6")
    return store.path


def test_it_takes_back_the_robots_labels_and_leaves_a_persons(data):
    result = run("forget", "--data", data)
    assert (result["forgotten"], result["labels"]) == ([2, 3, 4], {"closed": 1, "open": 2})
    assert run("forget", "--data", data)["forgotten"] == []


def test_one_door_can_be_forgotten(data):
    assert "It has: Fire Door, lab" in refusal("forget", "--data", data, "--door", "hall")
    assert run("forget", "--data", data, "--door", "fire_door")["doors"] == {"Fire Door": 1}


def test_a_released_file_has_none_and_is_left_as_it_is(tmp_path):
    released = next((Path(__file__).parents[1] / "released").rglob("*.db"))
    copy = Path(shutil.copy(released, tmp_path))
    assert run("forget", "--data", copy)["forgotten"] == []
    assert copy.read_bytes() == released.read_bytes()
