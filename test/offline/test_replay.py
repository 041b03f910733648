import json
import subprocess
import sys

import numpy as np
import pytest

import bus_video
from image_messages import image_message
from tc_perception.labels import clean_label
from tc_perception.offline.ingest.spans import Span
from tc_perception.offline.replay.scoring import score
from world import (
    FACING_LAB,
    drive,
    floor,
    picture,
    pose,
    refusal,
    run,
    scan,
    sonar_array,
    sonar_range,
    states,
    write_bag,
)

LEGS = ("closed", 1), ("open", 1), ("closed", 1)
EXPECTED = [(0.201, "closed"), (1.201, "open"), (2.201, "closed")]


def timed(result):
    return [(round(alert["time"], 3), alert["state"]) for alert in result["alerts"]]


def with_sonar(convert):
    for topic, time, message in drive(*LEGS):
        if topic == "/sonar":
            yield from ((name, time, new) for name, new in convert(message.ranges))
        else:
            yield topic, time, message


LAYOUTS = {
    "scan": lambda m: [("/sonar", scan(m))],
    "lidar": lambda m: [
        ("/scan", scan(np.roll(m.repeat(15), 173), angle_min=-np.pi, angle_increment=np.pi / 180))
    ],
    "topics": lambda m: (
        [(f"/sonar_{n}", sonar_range(r)) for n, r in enumerate(m)] + [("/cliff", sonar_range(0.2))]
    ),
    "frames": lambda m: [("/sonars", sonar_range(r, f"s{n}")) for n, r in enumerate(m)],
    "array": lambda m: [("/ring", sonar_array(m * 100)), ("/wheels", sonar_array([1, 2]))],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_sonar_layout_is_found_and_gives_the_same_alerts(tmp_path, sonar_model, layout):
    arguments = [
        "replay",
        write_bag(tmp_path / "bag", with_sonar(LAYOUTS[layout])),
        "--model",
        sonar_model,
    ]
    if layout == "array":
        assert "--sonar-unit" in refusal(*arguments)
        arguments += ["--sonar-unit", "cm"]
    result = run(*arguments)
    assert (result["frames"], result["readings"], timed(result)) == (30, 30, EXPECTED)
    assert result["faults"] == []
    assert run(*arguments) == result


@pytest.mark.parametrize("layout", LAYOUTS)
def test_doctor_prints_the_config_for_every_layout(tmp_path, layout):
    bag = write_bag(tmp_path / "bag", with_sonar(LAYOUTS[layout]))
    result = run("doctor", bag, "--sonar-unit", "cm")
    kind = {"lidar": "scan", "topics": "range", "frames": "range"}.get(layout, layout)
    assert (result["problems"], result["parameters"]["sonar_type"]) == ([], kind)
    assert result["remappings"]["image"] == "/image"
    assert len(result["parameters"].get("sonar_topics", [])) == 24 * (layout == "topics")


@pytest.mark.parametrize(
    ("convert", "words"),
    [
        (lambda m: [], "there is no sonar"),
        (lambda m: [(f"/sonar_{n}", sonar_range(r)) for n, r in enumerate(m[:16])], "16 sensors"),
        (lambda m: [("/sonar", scan(m, range_max=2.0))], "reaches 2 m"),
        (lambda m: [("/sonar", scan(m, angle_increment=15.0))], "radians"),
        (lambda m: [("/front", scan(m)), ("/rear", scan(m))], "--sonar-topic /rear"),
    ],
)
def test_sensors_that_do_not_fit_the_model_are_refused(
    tmp_path, sonar_model, camera_model, convert, words
):
    bag = write_bag(tmp_path / "bag", with_sonar(convert))
    assert words in refusal("replay", bag, "--model", sonar_model)
    assert len(run("replay", bag, "--model", camera_model)["alerts"]) == 3


def test_several_cameras_give_choices_to_paste_but_depth_and_twins_do_not(tmp_path, camera_model):
    depth, jpeg = image_message(picture("open"), "mono16"), image_message(picture("open"), "jpeg")
    depth.encoding = "16UC1"
    events = [("/depth", 1000, depth), ("/image/compressed", 1000, jpeg), *drive(*LEGS)]
    assert (
        len(run("replay", write_bag(tmp_path / "a", events), "--model", camera_model)["alerts"])
        == 3
    )
    replay = (
        "replay",
        write_bag(tmp_path / "b", [("/rear", 1000, jpeg), *events]),
        "--model",
        camera_model,
    )
    assert "--image-topic /image\n  --image-topic /rear" in refusal(*replay)
    assert "depth" in refusal(*replay, "--image-topic", "/depth")
    assert run(*replay, "--image-topic", "rear")["frames"] == 1


def test_ground_truth_gives_false_alerts_misses_and_delay_and_can_fail_a_build(
    tmp_path, sonar_model
):
    bag, truth = write_bag(tmp_path / "bag", drive(*LEGS)), tmp_path / "truth.csv"
    replay = "replay", bag, "--model", sonar_model, "--truth", truth
    truth.write_text("start,end,label\n0,1,ajar\n1,2,open\n2,3,closed\n")
    score = run(*replay, "--max-false-alerts", 0, "--max-misses", 0, "--max-delay", 0.3)["score"]
    assert (score["false_alerts"], score["misses"], score["max_delay"]) == ([], [], 0.201)
    assert "longest delay" in refusal(*replay, "--max-delay", 0.1)
    truth.write_text("start,end,label\n0,0.6,open\n1,1.6,no_door\n")
    score = run(*replay)["score"]
    assert (len(score["false_alerts"]), len(score["misses"]), score["unjudged_alerts"]) == (2, 1, 1)
    assert "false alerts: 2" in refusal(*replay, "--max-false-alerts", 1)
    assert "--truth" in refusal("replay", bag, "--model", sonar_model, "--max-misses", 0)


def test_a_bag_with_poses_names_the_door_and_blocks_it(tmp_path, sonar_model, doors_file):
    odometry = pose(0, 0, 0, "odom")
    odometry.twist = None
    known = [
        ("/map", 1000, floor()),
        ("/amcl_pose", 1000, pose(*FACING_LAB)),
        *(("/odom", 1000 + step / 10, odometry) for step in range(30)),
    ]
    options = "--model", sonar_model, "--doors", doors_file
    events = sorted([*known, *drive(*LEGS)], key=lambda event: event[1])
    result = run("replay", write_bag(tmp_path / "a", events), *options)
    assert {alert["door"] for alert in result["alerts"]} == {"lab"}
    assert [change["blocked"] for change in result["blocks"]] == [["lab"], [], ["lab"]]
    assert "needs poses" in refusal("replay", write_bag(tmp_path / "b", drive(*LEGS)), *options)


def test_many_bags_replay_in_parallel_and_one_bad_bag_spoils_no_other(tmp_path, sonar_model):
    bags = [write_bag(tmp_path / label, drive((label, 1))) for label in ("open", "closed")]
    command = [sys.executable, "-m", "tc_perception", "replay", *bags, tmp_path / "lost", "--json"]
    done = subprocess.run([*command, "--model", sonar_model, "--jobs", "2"], capture_output=True)
    result = json.loads(done.stdout)
    assert (done.returncode, states(result["alerts"])) == (1, ["open", "closed"])
    assert "error" in result["bags"][2]


def test_real_sonar_noise_beside_a_real_video_gives_no_wrong_alert(shared_data, tmp_path):
    scans = np.load(shared_data / "tables/wall_following_24.npz")["X"]
    model = bus_video.teach(shared_data, tmp_path, scans[::500])
    shown = bus_video.frames(shared_data)
    result = run(
        "replay",
        write_bag(tmp_path / "bag", bus_video.events(shown, scans[2000:])),
        "--model",
        model,
    )
    assert result["readings"] == len(shown)
    for alert in result["alerts"]:
        assert alert["state"] == shown[round(alert["time"] * bus_video.RATE)][0]


REFUSED = {
    "lichtblick_camera": "json",
    "ctu_compressed_depth": "depth",
    **dict.fromkeys(
        ["ait_range", "bagel_mcap_zstd", "turtlebot_scan_b", "webots_range"], "no camera"
    ),
    **dict.fromkeys(
        [f"rosbag2_{n}" for n in ("empty", "nometa_db3", "split_mcap", "v8_mcap")], "no camera"
    ),
}


def test_other_peoples_bags_replay_or_are_refused_with_the_true_cause(shared_data, camera_model):
    for bag in sorted((shared_data / "bags").iterdir()):
        replay = "replay", bag, "--model", camera_model
        if bag.name != "lichtblick_camera":
            assert all(t.keys() == {"name", "type", "count"} for t in run("inspect", bag)["topics"])
        if bag.name in REFUSED:
            assert REFUSED[bag.name] in refusal(*replay).lower(), bag.name
            continue
        if bag.name.startswith(("ctu_", "roboto_")):
            replay += tuple(refusal(*replay).splitlines()[-1].split())
        result = run(*replay)
        assert result["readings"] > 0 and result["alerts"] == [], bag.name


def test_a_half_circle_lidar_can_stand_in_for_the_ring(tmp_path):
    def half(metres):
        ahead = np.roll(metres, 6)[:13].repeat(15)[7:-7]
        return [("/scan", scan(ahead, angle_min=-np.pi / 2, angle_increment=np.pi / 180))]

    bag, data = write_bag(tmp_path / "bag", with_sonar(half)), tmp_path / "d.db"
    (tmp_path / "s.csv").write_text("start,end,label\n0,1,closed\n1,2,open\n")
    run("import", bag, "--spans", tmp_path / "s.csv", "--data", data)
    run("train", "--data", data, "--out", tmp_path / "m.tcm")
    assert timed(run("replay", bag, "--model", tmp_path / "m.tcm")) == EXPECTED


def test_a_limit_fails_where_nothing_shows_that_it_is_met(tmp_path, sonar_model):
    events = [*drive(("closed", 2)), ("/sonar", 1005, scan(np.ones(24)))]
    bag, truth = write_bag(tmp_path / "bag", events), tmp_path / "truth.csv"
    replay = "replay", bag, "--model", sonar_model, "--truth", truth
    truth.write_text("start,end,label\n0,1,shut\n1,2,open\n")
    assert "never came in 1 of 2" in refusal(*replay, "--max-delay", 1)
    assert "limit of nan" in refusal(*replay, "--max-delay", "nan", "--max-misses", 1)
    assert run(*replay, "--max-delay", 1, "--max-misses", 1)["score"]["max_delay"] == 0.201
    truth.write_text("start,end,label\n1,2,open\n")
    assert "never came" in refusal(*replay, "--max-delay", 1, "--max-misses", 1)
    truth.write_text("start,end,label\n1,2,no_door\n")
    assert "only no_door spans" in refusal(*replay, "--max-misses", 0)
    assert run(*replay, "--max-misses", 0, "--max-false-alerts", 0)["score"]["spans"] == 0
    truth.write_text("start,end,label\n3,5,no_door\n")
    assert "no reading falls" in refusal(*replay, "--max-false-alerts", 0)


def test_the_truth_is_judged_at_its_own_door(tmp_path, sonar_model):
    doors, truth = tmp_path / "doors.yaml", tmp_path / "truth.csv"
    doors.write_text(
        "doors: {Main Lab: {jambs: [[5, 2], [5, 3]]}, office: {jambs: [[1, 2], [1, 3]]}}"
    )
    known = [("/map", 1000, floor()), ("/amcl_pose", 1000, pose(*FACING_LAB))]
    bag = write_bag(tmp_path / "bag", [*known, *drive(("closed", 2))])
    replay = "replay", bag, "--model", sonar_model, "--truth", truth, "--doors", doors
    truth.write_text("start,end,label,door\n0,1,closed,main-lab\n1,2,closed,Office\n")
    score = run(*replay)["score"]
    assert (score["false_alerts"], [miss["door"] for miss in score["misses"]]) == ([], ["office"])
    truth.write_text("start,end,label,door\n0,1,closed,kitchen\n")
    assert "no door 'kitchen'" in refusal(*replay)


def test_the_truth_may_name_a_models_own_spellings():
    alerts = [{"time": 1.0, "state": "shut", "door": ""}]
    spans = [Span(0, 2, clean_label("shut")), Span(2, 3, "ajar"), Span(3, 4, clean_label("nodoor"))]
    result = score(alerts, alerts, spans, ["nodoor", "opened", "shut"])
    assert (result["spans"], result["false_alerts"], result["misses"]) == (2, [], [])
