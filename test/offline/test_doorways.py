"""Doorway models, from a bag with TF alone to their alerts, on a robot unlike the simulator's."""

import math
import shutil
from itertools import count

import numpy as np
import pytest

from corridor import Rig
from tc_perception import load_model
from tc_perception.errors import SensorError
from tc_perception.offline.replay import run as replay_module
from tc_perception.pipeline.debug_image import draw_reading
from tc_perception.pipeline.model import Model
from tc_perception.storage.store import SnapshotStore
from world import entry, ranges, refusal, run, scan

AHEAD = (2.0, 2.5, 0.0)
numbers = count()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    summary = Rig().teach(folder)
    assert (summary["view"], summary["doors"], summary["beams"]) == ("doorway", ["lab"], 24)
    return folder


@pytest.fixture
def drive(site, tmp_path, monkeypatch):
    """Replays moments. The result also has the `readings` of each door."""

    def replay(moments, *options, rig=Rig(), info=None, folder=site):  # noqa: B008
        readings, add = [], replay_module.Log.add
        bag = rig.write_bag(tmp_path / f"drive{next(numbers)}", moments, info)
        with monkeypatch.context() as patch:
            patch.setattr(replay_module.Log, "add", lambda *a: (readings.append(a[2]), add(*a))[1])
            files = "--model", folder / "door.tcm", "--doors", folder / "doors.yaml"
            result = run("replay", bag, *files, *options)
        return result | {"readings": [each for r in readings if r for each in r.each]}

    return replay


def alerts(result, door="lab"):
    return [alert["state"] for alert in result["alerts"] if alert["door"] == door]


def reasons(result):
    return {reading.reason for reading in result["readings"] if reading.door == "lab"}


def both_states(pose=AHEAD, **details):
    return [(pose, state, "open", *details.values()) for state in ["closed"] * 5 + ["open"] * 5]


@pytest.mark.parametrize("pose", [AHEAD, (0.2, 2.5, 0.3), (1.5, 4.2, -0.5), (3.9, 2.5, 0.0)])
def test_a_door_is_judged_from_places_where_it_was_not_taught(drive, pose):
    result = drive(both_states(pose))
    assert alerts(result) == ["closed", "open"]
    assert [block["blocked"] for block in result["blocks"]] == [["lab"], []]


@pytest.mark.parametrize(
    "rig", [Rig(roll=180), Rig(distortion=(0.05, 0.0, 0.0, 0.0), fisheye=True)], ids=str
)
def test_the_doorway_looks_the_same_through_another_camera(drive, rig):
    assert alerts(drive(both_states((2.5, 2.5, 0.45)), rig=rig)) == ["closed", "open"]


def test_a_camera_info_of_another_resolution_is_scaled(drive):
    assert alerts(drive(both_states(), info=Rig().camera_info(4))) == ["closed", "open"]


def test_a_field_of_view_stands_in_for_a_camera_info_of_zeros(drive):
    zeros = Rig().camera_info(0)
    result = drive([(AHEAD, "closed")] * 35, info=zeros)
    assert not result["alerts"] and "set camera_fov" in result["faults"][0]["message"]
    fov = 2 * math.atan(160 / 190)
    assert alerts(drive(both_states(), "--camera-fov", fov, info=zeros)) == ["closed", "open"]


def test_the_jambs_make_up_for_the_error_of_the_pose(drive):
    exact, off = (drive(both_states(error=error)) for error in ((0, 0, 0), (0, 0.15, 0.05)))
    assert alerts(off) == ["closed", "open"]
    centres = [r["readings"][0].doorway.crop.outline().mean(0) for r in (exact, off)]
    assert np.abs(centres[0] - centres[1]).max() < 0.01


def test_two_doors_in_one_frame_each_count_to_three(drive):
    between = (1.5, 1.9, 0.0)
    result = drive([(between, "closed", store) for store in ["open"] * 4 + ["closed"] * 4])
    assert (alerts(result), alerts(result, "store")) == (["closed"], ["open", "closed"])
    assert result["blocks"][-1]["blocked"] == ["lab", "store"]


@pytest.mark.parametrize(
    ("pose", "reason"),
    [((3.5, 4.2, -0.85), "view too slanted"), ((3.0, 2.5, 0.8), "doorway partly out of frame")],
)
def test_geometry_refuses_a_view_that_cannot_be_judged(drive, pose, reason):
    result = drive([(pose, "closed")] * 5)
    assert not alerts(result) and reasons(result) == {reason}


def test_an_echo_from_before_the_door_is_never_closed(drive):
    result = drive([(AHEAD, "closed", "open", (0, 0, 0), True)] * 5)
    assert not alerts(result) and reasons(result) == {"something is in the way"}


def cap_the_second_classifier(monkeypatch, confidence):
    agrees = Model.check_agrees

    def capped(model, X, label, needed=0.92):
        return agrees(model, X, label, needed) & (needed <= confidence)

    monkeypatch.setattr(Model, "check_agrees", capped)


def test_closed_needs_more_confidence_from_afar_and_from_the_side(drive, monkeypatch):
    cap_the_second_classifier(monkeypatch, 0.94)

    def seen_from(metres, degrees):
        angle = math.radians(degrees)
        pose = (5 - metres * math.cos(angle), 2.5 + metres * math.sin(angle), -angle)
        return drive([(pose, "closed")] * 4)

    assert alerts(seen_from(5.5, 0)) == alerts(seen_from(2.5, 23)) == ["closed"]
    assert reasons(seen_from(5.5, 23)) == {"open can look closed from here"}


def test_open_behind_an_early_echo_needs_both_classifiers(drive, monkeypatch):
    person = [(AHEAD, "open", "open", (0, 0, 0), True)] * 4
    assert alerts(drive(person)) == ["open"]
    cap_the_second_classifier(monkeypatch, 0.85)
    assert reasons(drive(person)) == {"something is in the way"}
    assert alerts(drive([(AHEAD, "open")] * 4)) == ["open"]


def test_the_sonar_judges_a_glass_door_from_near_by(drive, tmp_path):
    glass = {"rig": Rig(glass=True), "folder": tmp_path}
    assert glass["rig"].teach(tmp_path)["by_echo"] == ["lab"]
    assert alerts(drive(both_states((3.6, 2.5, 0.0)), **glass)) == ["closed", "open"]
    assert reasons(drive([((1.0, 2.5, 0.1), "closed")] * 4, **glass)) == {"no clear echo"}


def test_a_shut_door_that_looks_open_is_not_open_once_the_sonar_hears_it(drive):
    result = drive([((3.6, 2.5, 0.0), "closed")] * 5, rig=Rig(glass=True))
    assert not alerts(result) and reasons(result) == {"the sonar hears a shut door"}


def test_a_robot_with_only_a_camera(drive, tmp_path):
    rig = Rig(sonar=False)
    assert rig.teach(tmp_path)["beams"] == 0
    assert alerts(drive(both_states(), rig=rig, folder=tmp_path)) == ["closed", "open"]


def test_a_camera_only_model_heeds_a_sonar_while_it_works(drive, tmp_path):
    class FallsSilent(Rig):
        def messages(self, time, *moment):
            return (Rig() if time < 1e9 + 1 else Rig(sonar=False)).messages(time, *moment)

    Rig(sonar=False).teach(tmp_path)
    blocked = [(AHEAD, "closed", "open", (0, 0, 0), True)]
    result = drive(blocked * 10, rig=FallsSilent(), folder=tmp_path)
    assert not alerts(result) and reasons(result) == {"something is in the way"}
    result = drive(blocked * 40, rig=FallsSilent(), folder=tmp_path)
    assert alerts(result) == ["closed"] and not result["faults"]


def test_a_camera_only_model_does_without_a_sonar_that_is_in_doubt(tmp_path):
    class TwoRings(Rig):
        def messages(self, time, *moment):
            yield from ((f"sonar_{name}", scan(ranges("open"), time)) for name in ("high", "low"))
            yield from super().messages(time, *moment)

    Rig(sonar=False).teach(tmp_path)
    bag = TwoRings(sonar=False).write_bag(tmp_path / "drive", both_states())
    result = run(
        "replay", bag, "--model", tmp_path / "door.tcm", "--doors", tmp_path / "doors.yaml"
    )
    assert alerts(result) == ["closed", "open"] and "--sonar-topic" in " ".join(result["notes"])


def test_a_half_covered_doorway_is_not_closed(site):
    model = load_model(site / "door.tcm")
    opened, shut = (model.grids[row] / np.float32(255) for row in (3, 10))
    X = [np.r_[np.hstack([shut[:, :n], opened[:, n:]]).ravel(), [0.5] * 24] for n in (6, 10)]
    X = np.array(X, np.float32)
    assert model.closed_check.predict(X).tolist() == ["open", "closed"]
    assert model.assess(X, "lab").labels[0] != "closed"


def test_the_debug_image_outlines_the_doorway(drive, site):
    reading = drive([(AHEAD, "closed")])["readings"][0]
    canvas = draw_reading(reading, load_model(site / "door.tcm"), "closed")
    assert (canvas == (255, 220, 0)).all(2).sum() > 100


def test_a_doorway_model_needs_its_door_map(site, tmp_path):
    bag = Rig().write_bag(tmp_path / "bag", both_states())
    assert "needs the door map" in refusal("replay", bag, "--model", site / "door.tcm")


def test_a_frame_without_its_doorway_is_not_taught(site, tmp_path):
    bag = Rig().write_bag(tmp_path / "bag", [(AHEAD, "open"), ((3.5, 4.2, -0.85), "open")])
    options = "--label", "open", "--doors", site / "doors.yaml", "--data", tmp_path / "d.db"
    assert run("import", bag, *options)["skipped"] == {"frames (view too slanted)": 1}


def test_snapshots_with_and_without_a_doorway_are_not_mixed_silently(site, tmp_path):
    data = shutil.copyfile(site / "door.db", tmp_path / "door.db")
    with SnapshotStore(data) as store:
        store.add([entry("closed", 1)])
    train = "train", "--data", data, "--out", tmp_path / "door.tcm"
    assert "--view doorway" in refusal(*train)
    assert run(*train, "--view", "doorway")["snapshots"] == 14
    assert run(*train, "--view", "frame", "--camera-only")["snapshots"] == 15


def test_an_export_keeps_the_doorways(site, tmp_path):
    run("export", "--data", site / "door.db", "--out", tmp_path / "out")
    run("import", tmp_path / "out", "--data", tmp_path / "copy.db")
    with SnapshotStore(site / "door.db") as one, SnapshotStore(tmp_path / "copy.db") as other:
        kept = [{s.key: (s.doorway, s.profile) for s in each.snapshots()} for each in (one, other)]
    assert kept[0] == kept[1]


@pytest.mark.parametrize("learner", ["knn", "paper", "ella"])
@pytest.mark.parametrize("encoder", ["grid", "edges"])
def test_the_stored_pictures_are_cropped_again_for_any_learner(site, tmp_path, learner, encoder):
    options = "--learner", learner, "--encoder", encoder
    run("train", "--data", site / "door.db", "--out", tmp_path / "m.tcm", *options)
    model, rig = load_model(tmp_path / "m.tcm"), Rig(distortion=(0.0,) * 5)
    for state in ("open", "closed"):
        rgb = rig.picture((2.0, 2.6, 0.0), {"lab": state, "store": "open"})
        assert model.classify(rgb, region=(0.41, 0.19, 0.62, 0.77)).guess == state
    with pytest.raises(SensorError, match="Give the doorway's region"):
        model.classify(rgb)
