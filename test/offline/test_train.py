import numpy as np
import pytest

from tc_perception.pipeline.model_io import load_model
from tc_perception.storage.store import SnapshotStore
from world import drive, entry, refusal, run, states, write_bag, write_data


def add(path, entries):
    with SnapshotStore(path, create=True) as store:
        store.add(entries)


@pytest.mark.parametrize("other", [{"beams": 0}, {"beams": 16}, {"reach": 2.0}])
def test_sensor_profiles_are_never_mixed_silently(tmp_path, other):
    data = write_data(tmp_path / "d.db")
    add(data, [entry(label, 1, "third", **other) for label in ("open", "closed")])
    train = "train", "--data", data, "--out", tmp_path / "m.tcm"
    assert "--profile 2" in refusal(*train)
    assert not (tmp_path / "m.tcm").exists()
    chosen, all_of_them = run(*train, "--profile", 1), run(*train, "--camera-only")
    assert (chosen["snapshots"], chosen["beams"]) == (48, 24)
    assert (all_of_them["snapshots"], all_of_them["beams"]) == (50, 0)


def test_a_missing_label_is_named(tmp_path):
    data = write_data(tmp_path / "d.db", labels=("open", "no_door"))
    assert "no snapshots of closed" in refusal("train", "--data", data, "--out", tmp_path / "m")


def test_the_data_file_is_never_taken_for_the_output(tmp_path):
    data = write_data(tmp_path / "d.db")
    before = data.read_bytes()
    assert "not a tc_perception model" in refusal("train", "--data", data, "--out", data)
    assert data.read_bytes() == before


def test_only_changed_tasks_are_recomputed(tmp_path):
    data = write_data(tmp_path / "d.db")
    train = "train", "--data", data, "--out", tmp_path / "m.tcm"
    assert len(run(*train)["recomputed"]) == 2
    assert run(*train)["recomputed"] == []
    add(data, [entry("open", 1, "second")])
    assert run(*train)["recomputed"] == ["door in second (seco)"]


def test_waiting_and_deleted_snapshots_are_not_learned(tmp_path):
    data = write_data(tmp_path / "d.db")
    add(data, [entry("open", 1, pending=True), entry("open", 2, deleted=True)])
    result = run("train", "--data", data, "--out", tmp_path / "m.tcm")
    assert result["labels"]["open"] == 16
    assert any("wait for `review`" in line for line in result["advice"])


def test_labels_that_each_have_their_own_session_are_pointed_out(tmp_path):
    add(
        tmp_path / "d.db",
        [entry(label, n, label) for label in ("open", "closed") for n in range(5)],
    )
    advice = run("train", "--data", tmp_path / "d.db", "--out", tmp_path / "m.tcm")["advice"]
    assert advice == [
        "no_door: none yet",
        "each label comes from its own session, so the model may learn the light",
    ]


@pytest.mark.parametrize("learner", ["knn", "paper", "ella"])
def test_labels_that_mean_nothing_give_a_model_that_says_so(tmp_path, learner):
    rng = np.random.default_rng(0)
    labels = [(str(rng.choice(["open", "closed"])), n) for n in range(90)]
    add(tmp_path / "d.db", [entry(label, n, f"s{n % 3}", looks="closed") for label, n in labels])
    result = run(
        "train", "--data", tmp_path / "d.db", "--out", tmp_path / "m.tcm", "--learner", learner
    )
    assert not result["can_decide"]
    assert result["notes"]


def test_a_door_with_enough_snapshots_is_its_own_task(tmp_path):
    data = write_data(tmp_path / "d.db", door="lab")
    add(data, [entry(label, 1, door="attic") for label in ("open", "closed")])
    assert run("train", "--data", data, "--out", tmp_path / "m.tcm")["doors"] == ["lab"]
    model = load_model(tmp_path / "m.tcm")
    assert (len(model.for_door("lab").rows), len(model.for_door("attic").rows)) == (48, 50)


def test_any_task_can_be_placed_among_the_clusters_and_deployed(tmp_path):
    looks = {"dock": "closed", "shelf": "no_door"}
    data = write_data(tmp_path / "d.db")
    run("train", "--data", data, "--out", tmp_path / "door.tcm")
    write_data(data, labels=list(looks), looks=looks)
    (tmp_path / "tasks.yaml").write_text("tasks: {place: [dock, shelf]}")
    task = (
        "--task",
        "place",
        "--tasks",
        tmp_path / "tasks.yaml",
        "--place-in",
        tmp_path / "door.tcm",
    )
    result = run("train", "--data", data, "--out", tmp_path / "place.tcm", *task)
    assert result["placed_with"] and not result["recomputed"]
    bag = write_bag(tmp_path / "bag", drive(("closed", 1), ("no_door", 1)))
    assert states(run("replay", bag, "--model", tmp_path / "place.tcm")["alerts"]) == [
        "dock",
        "shelf",
    ]


@pytest.mark.parametrize(
    "options", [("--encoder", "edges"), ("--max-range", 3), ("--learner", "ella")]
)
def test_stored_snapshots_serve_other_settings_without_collecting_again(tmp_path, options):
    run("train", "--data", write_data(tmp_path / "d.db"), "--out", tmp_path / "m.tcm", *options)
    bag = write_bag(tmp_path / "bag", drive(("closed", 1), ("open", 1)))
    assert states(run("replay", bag, "--model", tmp_path / "m.tcm")["alerts"]) == ["closed", "open"]


def meaningless(path):
    rng = np.random.default_rng(0)
    labels = [(str(rng.choice(["open", "closed"])), n) for n in range(90)]
    add(path, [entry(label, n, f"s{n % 3}", looks="closed") for label, n in labels])
    return path


def test_a_model_that_decides_nothing_does_not_replace_a_working_one(tmp_path):
    model = tmp_path / "m.tcm"
    run("train", "--data", write_data(tmp_path / "good.db"), "--out", model)
    before, bad = model.read_bytes(), meaningless(tmp_path / "bad.db")
    add(bad, [entry("no_door", n, f"s{n % 3}") for n in range(20)])
    assert "cannot tell closed from open" in refusal("train", "--data", bad, "--out", model)
    assert model.read_bytes() == before


def test_training_again_does_not_destroy_the_rollback(tmp_path):
    data, model = write_data(tmp_path / "d.db"), tmp_path / "m.tcm"
    versions = []
    for seed in range(3):
        add(data, [entry("open", seed)])
        for _ in range(2):
            run("train", "--data", data, "--out", model)
        versions.append(model.read_bytes())
    kept = [tmp_path / name for name in ("m.tcm.previous.2", "m.tcm.previous", "m.tcm")]
    assert [path.read_bytes() for path in kept] == versions


def test_a_correction_that_names_no_door_reaches_the_doors_classifier(tmp_path):
    data = write_data(tmp_path / "d.db", door="Lab", labels=("open", "closed"))
    add(data, [entry("no_door", n, "walls") for n in range(100)])
    add(data, [entry("no_door", 500 + n, "fix", looks="closed") for n in range(6)])
    run("train", "--data", data, "--out", tmp_path / "m.tcm")
    model, vector = load_model(tmp_path / "m.tcm"), entry("no_door", 500, looks="closed")[0].vector
    assert model.classify_vector(vector, "lab").label != "closed"
    assert len(model.for_door("lab").rows) == 32 + 30
