import pytest

from tc_perception.labels import clean_label, clean_name
from tc_perception.storage.store import SnapshotStore
from world import drive, entry, run, write_bag, write_data

SPELLINGS = {
    "open": ["Opened", "door open", "open_door", "DoorOpen", "open-doors", "is_open", "wide open"],
    "closed": ["SHUT", "Door_Closed", "closed door", "door is shut", "door-close"],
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


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("open Close", "closed open"),
        ("Close far", "close far"),
        ("open far_away close", "close far_away open"),
        ("close far open closed", "close closed far open"),
    ],
)
def test_an_import_reads_close_as_closed_beside_open_but_not_far(tmp_path, given, stored):
    for number, label in enumerate(given.split()):
        bag = write_bag(tmp_path / label, drive(("open", 1), start=1000 * (number + 1)))
        arguments = "import", bag, "--label", label, "--data", tmp_path / "d.db"
        result = run(*arguments)
    assert list(result["labels"]) == stored.split()
    assert run(*arguments)["added"] == 0


@pytest.mark.parametrize(
    ("labels", "task", "classes"),
    [
        ("open close", "", "closed open"),
        ("open close", "[open, closed]", "closed open"),
        ("open close", "[open, close]", "close open"),
        ("open closed", "[open, close]", "close open"),
        ("open closed close far", "", "closed open"),
        ("open closed close far", "[close, far]", "close far"),
    ],
)
def test_a_stored_close_trains_as_what_it_means(tmp_path, labels, task, classes):
    looks = {"open": "open", "far": "open", "closed": "closed", "close": "closed"}
    data = write_data(tmp_path / "d.db", labels=labels.split(), looks=looks)
    (tmp_path / "t.yaml").write_text(f"tasks: {{mine: {task}}}")
    options = ["--tasks", tmp_path / "t.yaml", "--task", "mine"] if task else []
    trained = run("train", "--data", data, "--out", tmp_path / "m.tcm", *options)
    assert trained["labels"] == dict.fromkeys(classes.split(), 16)


def test_close_in_a_review_and_in_a_ground_truth_is_closed(tmp_path, sonar_model):
    data = write_data(tmp_path / "d.db", labels=("open", "closed"))
    assert run("review", "--data", data, "--relabel", "close", 1)["changed"][0]["now"] == "closed"
    (tmp_path / "truth.csv").write_text("start,end,label\n0,2,close\n")
    bag = write_bag(tmp_path / "bag", drive(("closed", 2)))
    score = run("replay", bag, "--model", sonar_model, "--truth", tmp_path / "truth.csv")["score"]
    assert (score["spans"], score["misses"], score["false_alerts"]) == (1, [], [])


def test_a_door_has_one_name_however_it_was_stored(tmp_path):
    with SnapshotStore(tmp_path / "d.db", create=True) as store:
        doors = ["main lab", "Main-Lab", "office", "MAIN_LAB"]
        store.add(entry("open", seed, door=door) for seed, door in enumerate(doors))
        assert {tally.door for tally in store.tallies()} == {"main lab", "office"}
    assert run("inspect", tmp_path / "d.db")["doors"] == {"main lab": 3, "office": 1}
