"""`inspect`, `suggest` and `evaluate` at a site of several doors."""

import math
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from corridor import Rig
from tc_perception import encode
from tc_perception.cli import cli
from tc_perception.doors.door_map import Door
from tc_perception.layout import Layout
from tc_perception.offline.evaluation import folds, trials
from tc_perception.offline.training import live_coverage
from tc_perception.offline.training.coverage import Coverage
from tc_perception.offline.training.dataset import Dataset, load_dataset
from tc_perception.offline.training.fitting import fit_model
from tc_perception.offline.training.starter_examples import StarterExamples
from tc_perception.pipeline.model_io import save_model
from tc_perception.storage.positions import Position
from tc_perception.storage.store import SnapshotStore
from tc_perception.storage.tasks import DOOR
from tc_perception.view import DOORWAY, View
from world import entry, picture, refusal, run, write_data

MAP = """doors:
  Lab: {jambs: [[5, 2], [5, 3]]}
  hall: {jambs: [[5, 7], [5, 6]]}
  attic: {jambs: [[0, 9], [1, 9]]}
"""
Y = {"lab": 2.5, "hall": 6.5}
WEST, EAST = -1, 1
LAB = Door("Lab", ((5, 2), (5, 3)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(trials, "SHOTS", ())
    monkeypatch.chdir(tmp_path)
    (tmp_path / "doors.yaml").write_text(MAP)


def teach(door, side, session="first", counts=(5, 5), looks=None, path="d.db", **details):
    """Views from 2 m off a door at x = 5. Gives their ids."""
    pose = (5 + 2 * side, Y[door], math.pi if side == EAST else 0.0)
    with SnapshotStore(path, create=True) as store:
        first = sum(tally.number for tally in store.tallies())
        return store.add(
            entry(label, first + n, session, 0, looks=looks, door=door, pose=pose, **details)
            for label, count in zip(("open", "closed"), counts, strict=True)
            for n in range(count)
        )


def said(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False).output


def by_door(result, key):
    return {door["door"]: door[key] for door in result["doors"]}


def todo(result):
    return {(d["door"], s["side"]): s["todo"] for d in result["doors"] for s in d["sides"]}


@given(st.floats(-math.pi, math.pi), st.integers(0, 99), st.sampled_from([0, math.pi]))
def test_poses_alone_give_the_sides_that_the_map_gives(angle, seed, camera_yaw):
    rng, out = np.random.default_rng(seed), np.exp(1j * angle)
    door = Door("a", tuple((jamb.real, jamb.imag) for jamb in (0.5j * out, -0.5j * out)))
    sides = np.repeat([1, -1], [3, 6])
    places = sides * out * rng.uniform(1, 4, 9) * np.exp(1j * rng.uniform(-0.6, 0.6, 9))
    yaws = np.angle(-places) + camera_yaw + rng.uniform(-0.2, 0.2, 9)
    poses = zip(places.real, places.imag, yaws, strict=True)
    views = [Position(0, "open", "a", pose, True) for pose in poses]
    for mapped in ([door], []):
        (found,) = Coverage.of(views, mapped).doors(DOOR)
        assert sorted(side.counts["open"] for side in found.sides) == [3, 6]


def test_a_front_and_a_rear_camera_on_one_side_are_not_two_sides():
    views = [Position(0, "open", "lab", (x, 2.5, yaw), True) for x in (2, 3) for yaw in (0, 3.1)]
    assert [side.name for side in Coverage.of(views).doors(DOOR)[0].sides] == ["any side"]
    assert [side.counts["open"] for side in Coverage.of(views, [LAB]).doors(DOOR)[0].sides] == [
        4,
        0,
    ]


def test_ajar_counts_as_closed_and_photos_count_for_any_side():
    views = [Position(0, label, "lab", None, False) for label in ("ajar", "closed", "no_door")]
    (door,) = Coverage.of(views, [LAB]).doors(DOOR)
    assert [(side.name, side.needs) for side in door.sides] == [
        ("any side", {"open": 5, "closed": 3})
    ]


def test_live_coverage_reads_only_what_is_new_and_follows_a_review(monkeypatch):
    read, sizes = live_coverage.read_positions, []

    def spy(*arguments):
        sizes.append(len(rows := read(*arguments)))
        return rows

    def closed(doorways_only=False):
        sides = live.update([LAB], doorways_only).doors(DOOR)[0].sides
        return [side.counts["closed"] for side in sides]

    monkeypatch.setattr(live_coverage, "read_positions", spy)
    teach("lab", WEST)
    with SnapshotStore("d.db") as store:
        live = live_coverage.LiveCoverage(store)
        assert closed() == closed() == [5, 0]
        teach("lab", EAST, counts=(0, 2))
        waiting = teach("lab", EAST, counts=(0, 1), pending=True)
        assert (closed(), sizes) == ([5, 2], [10, 2])
        store.delete([10])
        store.accept(waiting)
        store.relabel([1, 2], "closed")
        assert closed() == [6, 3]
        assert closed(doorways_only=True) == [0, 0]


def test_inspect_counts_by_side_and_those_with_no_door():
    teach("lab", WEST, counts=(5, 2), self_labelled=True)
    write_data("d.db", 0)
    result = run("inspect", "d.db")
    assert (result["without_door"], result["self_labelled"]) == (48, 7)
    assert [(side["side"], side["needs"]) for side in result["coverage"][0]["sides"]] == [
        ("the side near (3.0, 2.5)", {"closed": 3}),
        ("the side away from (3.0, 2.5)", {"open": 5, "closed": 5}),
    ]
    assert result["advice"][0].startswith("lab: take 5")
    assert "With no door: 48." in said("inspect", "d.db")


def test_suggest_names_each_side_that_lacks_snapshots():
    teach("lab", WEST), teach("lab", EAST), teach("hall", EAST, counts=(5, 2))
    never = "never taught; take 5 of open and 5 of closed"
    assert todo(run("suggest", "--data", "d.db", "--doors", "doors.yaml")) == {
        ("attic", "the -y side, near (0.5, 7.5)"): never,
        ("attic", "the +y side, near (0.5, 10.5)"): never,
        ("hall", "the -x side, near (3.5, 6.5)"): never,
        ("hall", "the +x side, near (6.5, 6.5)"): "too few snapshots; take 3 of closed",
        ("Lab", "the -x side, near (3.5, 2.5)"): "",
        ("Lab", "the +x side, near (6.5, 2.5)"): "",
    }
    text = said("suggest", "--data", "d.db")
    assert "At hall, from the side away from (7.0, 6.5): never taught" in text
    assert "Nothing to do at lab." in text


def test_suggest_names_a_side_that_has_its_snapshots_and_cannot_be_judged():
    teach("lab", WEST), teach("lab", EAST)
    teach("hall", WEST, looks="open"), teach("hall", EAST, looks="open")
    advice = todo(run("suggest", "--data", "d.db"))
    assert {door for (door, _), text in advice.items() if text} == {"hall"}
    assert "look alike" in advice["hall", "the side near (3.0, 6.5)"]


@pytest.mark.parametrize("counts", [(0, 0), (1, 0), (2, 2)])
def test_suggest_lists_the_mapped_doors_on_the_first_day(counts):
    teach("lab", WEST, counts=counts)
    result = run("suggest", "--data", "d.db", "--doors", "doors.yaml")
    assert len(todo(result)) == 6 and all(todo(result).values())


def test_suggest_points_out_a_door_that_is_not_mapped(tmp_path):
    teach("hall", WEST, counts=(1, 1))
    (tmp_path / "doors.yaml").write_text(MAP.replace("hall", "hallway"))
    assert "not have hall." in run("suggest", "--data", "d.db", "--doors", "doors.yaml")["notes"][0]


@pytest.mark.parametrize("session", ["one", "{door}", "{side}", "{door}{side}"])
def test_every_fold_is_taught_every_side_of_every_door(session):
    for door in Y:
        for side in (WEST, EAST):
            teach(door, side, session.format(door=door, side=side))
    with SnapshotStore("d.db") as store:
        dataset = load_dataset(store)
    for fold in folds.split(dataset).folds:
        assert len({(s.label, s.pose) for s in dataset.take(fold.taught).snapshots}) == 8


def test_doors_with_one_snapshot_each_are_spread_over_the_folds():
    with SnapshotStore("d.db", create=True) as store:
        store.add(entry(label, n, door=f"d{n}") for label in ("open", "closed") for n in range(4))
        assert [len(fold.test) for fold in folds.split(load_dataset(store)).folds] == [2] * 4


def test_evaluate_names_the_door_that_fails_though_the_site_passes_on_average(tmp_path):
    for session in ("first", "second"):
        teach("lab", WEST, session, counts=(20, 20))
    teach("hall", WEST, looks="open"), teach("hall", EAST, looks="open", self_labelled=True)
    result = run("evaluate", "--data", "d.db", "--doors", "doors.yaml")
    assert result["methods"]["this model"]["error"] < 0.25
    assert by_door(result, "grade") == {"attic": "untested", "hall": "poor", "Lab": "good"}
    verdict = result["verdict"]
    assert (verdict["grade"], verdict["failing"], result["self_labelled"]) == ("poor", ["hall"], 10)
    assert verdict["headline"].startswith("Not ready at hall:")
    assert "cannot tell open from closed" in (tmp_path / "report.html").read_text()


def test_a_door_that_the_sonar_decides_is_no_failure(tmp_path):
    for name, rig in (("glass", Rig(glass=True)), ("wood", Rig())):
        (tmp_path / name).mkdir()
        rig.teach(tmp_path / name)
    alone = run("evaluate", "--data", "glass/door.db")["verdict"]
    assert alone["grade"] == "unproven" and "sonar" in alone["headline"]
    with SnapshotStore("wood/door.db") as site, SnapshotStore("glass/door.db") as glass:
        site.add(
            (replace(s, key=f"glass{s.id}", door="glass"), glass.picture(s.id))
            for s in glass.snapshots()
        )
    result = run("evaluate", "--data", "wood/door.db")
    assert by_door(result, "grade") == {"glass": "sonar", "lab": "unproven"}
    assert (result["tested"], result["verdict"]["grade"]) == (14, "unproven")


def test_a_saved_model_is_scored_only_on_what_it_was_not_trained_on(tmp_path):
    teach("lab", WEST, counts=(8, 8))
    run("train", "--data", "d.db", "--out", "m.tcm")
    score = "evaluate", "--model", "m.tcm", "--data"
    run("export", "--data", "d.db", "--out", "photos")
    run("import", "photos", "--data", "copy.db")
    for data in ("d.db", "copy.db"):
        result = run(*score, data)
        assert (result["trained_on"], by_door(result, "grade")) == (16, {"lab": "untested"})
        assert result["verdict"]["headline"].startswith("Not measured")
    teach("lab", WEST, "second", counts=(8, 8))
    result = run(*score, "d.db")
    assert (result["trained_on"], result["tested"], result["verdict"]["grade"]) == (16, 16, "good")
    wrong = teach("lab", EAST, "third", counts=(1, 0), looks="closed")
    result = run(*score, "d.db")
    assert (result["verdict"]["failing"], [m["id"] for m in result["mistakes"]]) == (["lab"], wrong)
    assert f"#{wrong[0]} is" in (tmp_path / "report.html").read_text()
    assert "trained on 16 of the 33" in said(*score, "d.db")


def test_more_of_a_models_own_session_proves_nothing_about_another_day():
    teach("lab", WEST, counts=(8, 8))
    run("train", "--data", "d.db", "--out", "m.tcm")
    teach("lab", WEST, counts=(12, 12))
    result = run("evaluate", "--model", "m.tcm", "--data", "d.db")
    assert (result["held_out"]["by"], result["verdict"]["grade"]) == ("time", "unproven")


def test_a_saved_model_needs_enough_snapshots_that_fit_it(sonar_model, camera_model):
    teach("lab", WEST, counts=(6, 0))
    score = "evaluate", "--data", "d.db", "--model"
    assert run(*score, camera_model)["verdict"]["headline"].startswith("Not measured")
    assert "24 sonar beams" in refusal(*score, sonar_model)
    assert "--encoder is for training" in refusal(*score, camera_model, "--encoder", "edges")
    assert "whole frame" in refusal(*score, camera_model, "--region", "0,0,1,1")
    run("review", "--data", "d.db", "--relabel", "shelf", "1-6")
    assert "has only shelf" in refusal(*score, camera_model)


def test_a_starter_is_scored_on_photos_and_built_on():
    whole = (0, 0, 1, 1)
    y = np.repeat(["open", "closed"], 20)
    X = np.array([encode(picture(label, 500 + n), region=whole) for n, label in enumerate(y)])
    examples = StarterExamples(Layout(), X, y, np.rint(X * 255).astype(np.uint8))
    nothing = Dataset([], X[:0], examples.grids[:0], Layout(), view=View(DOORWAY), starter=examples)
    save_model(fit_model(nothing), "starter.tcm")
    assert "Task: door, from the starter's 40 simulated" in said("inspect", "starter.tcm")
    teach("lab", WEST)
    score = "evaluate", "--data", "d.db", "--model", "starter.tcm"
    assert run(*score)["methods"]["this model"]["error"] == 0
    assert run(*score, "--region", "0,0,0.1,0.1")["methods"]["this model"]["error"] > 0.25
    (wrong,) = teach("lab", WEST, counts=(1, 0), looks="closed")
    assert (
        run("evaluate", "--data", "d.db", "--starter", "starter.tcm")["mistakes"][0]["id"] == wrong
    )


def test_the_summary_of_training_has_no_session_keys():
    for session in ("first", "second"):
        teach("lab", WEST, session), teach("hall", WEST, session)
    text = said("train", "--data", "d.db", "--out", "m.tcm")
    text += said("train", "--data", "d.db", "--out", "n.tcm", "--place-in", "m.tcm")
    assert "hall and lab" in text and "Placed with" in text
    assert not any(words in text for words in ("(firs)", "(seco)", "Metric"))


def test_train_names_the_doors_that_each_drew_on_and_the_untaught_side():
    for door in Y:
        teach(door, WEST)
    text = " ".join(said("train", "--data", "d.db", "--out", "m.tcm").split())
    assert "hall drew on lab; lab drew on hall." in text
    assert "hall and lab: take 5 of open and of closed from each side" in text
