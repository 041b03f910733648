import pytest
from click.testing import CliRunner

from tc_perception.cli import cli
from tc_perception.learning.lifelong.task_selection import SELECTORS
from tc_perception.offline.training.suggest import suggest
from tc_perception.settings import TrainSettings
from tc_perception.storage.store import SnapshotStore
from world import entry, refusal, run, write_data


def add(path, count, looks, **details):
    """`looks` maps each label to what it shows."""
    session = details.get("door", "pilots")
    with SnapshotStore(path, create=True) as store:
        store.add(
            entry(label, seed, session, looks=shown, **details)
            for label, shown in looks.items()
            for seed in range(count)
        )
    return path


def names(result):
    return [suggestion["task"] for suggestion in result["suggestions"]]


DOOR = {"open": "open", "closed": "closed"}


@pytest.fixture
def pilots(tmp_path):
    """One learned door, a pilot of another like it, and a pilot of something else."""
    data = add(tmp_path / "d.db", 10, DOOR, door="lab")
    add(data, 3, DOOR, door="attic")
    return add(data, 3, {"shelf": "no_door", "dock": "closed"})


@pytest.mark.parametrize("selector", [None, *SELECTORS])
@pytest.mark.parametrize(
    ("count", "looks"), [(1, {"open": "open"}), (1, DOOR), (3, DOOR), (3, {"shelf": "no_door"})]
)
def test_the_first_day_asks_for_the_target_itself(tmp_path, count, looks, selector):
    (top,) = suggest(add(tmp_path / "d.db", count, looks), selector=selector)["suggestions"]
    assert (top["task"], top["labels"]) == ("door", ["open", "closed", "no_door"])
    assert top["reason"].startswith("collect open, closed and no_door")


def test_a_target_with_enough_of_everything_asks_for_other_light(tmp_path):
    (top,) = suggest(write_data(tmp_path / "d.db"))["suggestions"]
    assert "other light" in top["reason"]


def test_a_task_of_every_label_needs_a_second(tmp_path):
    data = add(tmp_path / "d.db", 3, {"shelf": "no_door"})
    (top,) = suggest(data, TrainSettings(task="place"))["suggestions"]
    assert "second label" in top["reason"]


def test_a_scarce_target_comes_before_any_pilot(tmp_path):
    data = add(add(tmp_path / "d.db", 3, DOOR), 3, {"shelf": "no_door", "dock": "closed"})
    assert names(suggest(data)) == ["door", "dock or shelf"]


def test_diversity_wants_what_is_new_and_targeted_what_is_like_the_target(pilots):
    general = run("suggest", "--data", pilots, "--selector", "diversity")
    assert names(general) == ["dock or shelf", "door at attic", "door"]
    assert general["learned"] == ["door at lab"]
    aimed = run("suggest", "--data", pilots, "--target", "door")
    assert (aimed["selector"], names(aimed)[0]) == ("targeted", "door at attic")
    assert suggest(pilots).items() <= aimed.items() and not aimed["notes"]


def test_a_general_selector_says_that_it_ignores_the_target(pilots):
    (note,) = suggest(pilots, target="door", selector="infomax")["notes"]
    assert "general" in note


@pytest.mark.parametrize("selector", SELECTORS)
def test_every_reason_is_one_short_line_that_names_the_labels(pilots, selector):
    result = run("suggest", "--data", pilots, "--selector", selector)
    assert result == run("suggest", "--data", pilots, "--selector", selector)
    assert sorted(names(result)) == ["dock or shelf", "door", "door at attic"]
    for suggestion in result["suggestions"]:
        assert len(suggestion["reason"]) < 80
        assert all(label in suggestion["reason"] for label in suggestion["labels"])


def test_any_candidate_can_be_the_target(pilots):
    result = suggest(pilots, target="door at attic")
    assert (result["target"], names(result)) == (
        "door at attic",
        ["door at attic", "dock or shelf"],
    )


def test_a_task_file_gives_the_candidates_and_says_which_lack_a_pilot(pilots, tmp_path):
    tasks = tmp_path / "tasks.yaml"
    tasks.write_text("tasks: {place: [dock, shelf, open], people: [red, blue]}")
    result = run("suggest", "--data", pilots, "--tasks", tasks)
    found = {suggestion["task"]: suggestion for suggestion in result["suggestions"]}
    assert set(found) == {"place", "people", "door", "door at attic"}
    assert found["place"]["labels"] == ["dock", "shelf"] and found["place"]["score"] > 0
    assert names(result)[-1] == "people" and found["people"]["score"] is None


def test_the_table_shows_labels_as_text(pilots):
    add(pilots, 2, {"[red]bin": "no_door"})
    output = (
        CliRunner().invoke(cli, ["suggest", "--data", str(pilots), "--encoder", "edges"]).output
    )
    assert "[red]bin or dock" in output and "Learned: door at lab" in output


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--target", "lift"), "Choose from: door, door at attic"),
        (("--selector", "best"), "no selector 'best'"),
    ],
)
def test_refusals(pilots, options, cause):
    assert cause in refusal("suggest", "--data", pilots, *options)


def test_missing_and_empty_data_are_refused(tmp_path):
    assert "d.db" in refusal("suggest", "--data", tmp_path / "d.db")
    assert "no labelled snapshots" in refusal("suggest", "--data", add(tmp_path / "d.db", 0, DOOR))
