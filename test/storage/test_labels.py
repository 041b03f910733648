import pytest

from tc_perception.labels import clean_label, clean_name
from tc_perception.storage.store import SnapshotStore
from world import entry, run, write_data

SPELLINGS = {
    "open": ["Opened", "door open", "open_door", "DoorOpen", "open-doors", "is_open", "wide open"],
    "closed": ["close", "SHUT", "Door_Closed", "closed door", "door is shut", "door-close"],
    "ajar": ["half open", "Semi-Open", "door ajar", "partially opened", "half_closed_door"],
    "no_door": ["no door", "nodoor", "No-Doors", "not a door", "non_door"],
}
OTHERS = "not_open door_not_closed unopened no_open_door drawer_open close_up shutter door indoor"


@pytest.mark.parametrize("label", SPELLINGS)
def test_the_usual_spellings_of_a_door_label_are_understood(label):
    assert {clean_label(text) for text in [label, *SPELLINGS[label]]} == {label}


@pytest.mark.parametrize("label", [*OTHERS.split(), "open_closed", "opening", "door_2_open"])
def test_negations_and_other_labels_stay_themselves(label):
    assert clean_label(label) == label


def test_a_name_is_not_respelled():
    assert clean_name("Door Open") == "door_open"


def test_stored_spellings_train_as_door_labels_and_under_a_task_file(tmp_path):
    looks = {"opened": "open", "door_shut": "closed"}
    data = write_data(tmp_path / "d.db", labels=looks, looks=looks)
    train = "train", "--data", data, "--out", tmp_path / "m.tcm"
    assert run("inspect", data)["labels"] == run(*train)["labels"] == {"closed": 16, "open": 16}
    (tmp_path / "t.yaml").write_text("tasks: {way: {free: [opened], barred: [door shut]}}")
    trained = run(*train, "--tasks", tmp_path / "t.yaml", "--task", "way")
    assert trained["labels"] == {"barred": 16, "free": 16}
    listed = run("review", "--data", data, "--label", "opened", "--out", tmp_path / "r.html")
    assert listed["totals"]["labelled"] == 16


def test_a_door_has_one_name_however_it_was_stored(tmp_path):
    with SnapshotStore(tmp_path / "d.db", create=True) as store:
        doors = ["main lab", "Main-Lab", "office", "MAIN_LAB"]
        store.add(entry("open", seed, door=door) for seed, door in enumerate(doors))
        assert {tally.door for tally in store.tallies()} == {"main lab", "office"}
    assert run("inspect", tmp_path / "d.db")["doors"] == {"main lab": 3, "office": 1}
