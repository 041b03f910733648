"""The reasons for doubt, the annotated video, the MCAP file, and the node's config file."""

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from image_messages import image_message
from tc_perception.cli import cli
from tc_perception.errors import SettingsError
from tc_perception.offline.replay.config import read_config
from tc_perception.offline.video import writer
from tc_perception.pipeline.debug_image import RED
from videos import read_frames
from world import (
    FACING_LAB,
    drive,
    floor,
    picture,
    pose,
    refusal,
    run,
    sonar_range,
    states,
    write_bag,
)

LEGS = ("closed", 1), ("open", 1)


@pytest.fixture
def mapped_bag(tmp_path):
    start = [("/map", 999.9, floor()), ("/amcl_pose", 999.95, pose(*FACING_LAB))]
    return write_bag(tmp_path / "bag", [*start, *drive(*LEGS)])


def config(tmp_path, text):
    (tmp_path / "robot.yaml").write_text(text)
    return tmp_path / "robot.yaml"


def test_the_reasons_for_doubt_are_counted(tmp_path, camera_model):
    dark = [("/image", 1002 + n / 10, image_message(picture("open", n) // 30)) for n in range(4)]
    for _, _, message in dark:
        message.header.stamp.sec = 0
    bag = write_bag(tmp_path / "bag", [*drive(*LEGS, sonar=False), *dark])
    assert run("replay", bag, "--model", camera_model)["reasons"] == {"too dark": 4}
    both = run("replay", bag, bag, "--jobs", 1, "--model", camera_model)
    assert both["reasons"] == {"too dark": 8}
    text = CliRunner().invoke(cli, ["replay", str(bag), "--model", str(camera_model)]).stdout
    assert "4  too dark" in text


def test_the_gif_shows_the_block_and_its_release(tmp_path, mapped_bag, sonar_model, doors_file):
    out = tmp_path / "seen.gif"
    run("replay", mapped_bag, "--model", sonar_model, "--doors", doors_file, "--annotate", out)
    with Image.open(out) as gif:
        blocked = []
        for number in range(gif.n_frames):
            gif.seek(number)
            site = np.asarray(gif.convert("RGB"), int)[26:326, -310:-10]
            blocked.append(bool(np.abs(site[150, 193] - RED).max() < 30))
    assert blocked == [False] * 2 + [True] * 10 + [False] * 8


def test_a_pause_is_shortened_and_the_state_expires_in_view(tmp_path, sonar_model):
    bag = write_bag(tmp_path / "bag", [*drive(LEGS[0]), *drive(LEGS[1], start=1025)])
    run("replay", bag, "--model", sonar_model, "--annotate", tmp_path / "seen.avi")
    frames = read_frames(tmp_path / "seen.avi")
    red = [(np.abs(f[-55:-30].astype(int) - RED).max(2) < 50).sum() for f in frames]
    assert 75 < len(frames) < 90
    assert red[20] > 3 * red[32] > 0 == red[50]


def test_a_gif_past_its_limit_is_refused(tmp_path, monkeypatch, mapped_bag, sonar_model):
    monkeypatch.setattr(writer, "MAX_GIF_PICTURES", 3)
    arguments = "replay", mapped_bag, "--model", sonar_model, "--annotate", tmp_path / "a.gif"
    assert "Write an .mp4" in refusal(*arguments)
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]


def test_the_mcap_holds_the_nodes_topics(tmp_path, mapped_bag, sonar_model, doors_file):
    from rosbags.highlevel import AnyReader

    out = tmp_path / "seen.mcap"
    arguments = "replay", mapped_bag, "--model", sonar_model, "--doors", doors_file, "--mcap", out
    result, topics = run(*arguments), {}
    with AnyReader([out]) as reader:
        for connection, time, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            topics.setdefault(connection.topic, []).append((time / 1e9, message))
    assert [m.data for _, m in topics["/door/state"]] == ["unknown", "closed", "open"]
    assert [(time, m.status[0].message) for time, m in topics["/door/alert"]] == [
        (pytest.approx(result["start"] + a["time"]), a["state"]) for a in result["alerts"]
    ]
    values = {pair.key: pair.value for pair in topics["/door/reading"][1][1].status[0].values}
    assert (values["state"], values["door"], values["count"]) == ("closed", "lab", "2")
    masks = [m for _, m in topics["/door/keepout_mask"]]
    assert [mask.data.max() for mask in masks] == [-1, 100, -1]
    assert masks[1].data.reshape(masks[1].info.height, -1)[50, 100] == 100
    images = topics["/door/debug_image/compressed"]
    assert len(images) == len(topics["/door/reading"]) == result["readings"]
    assert cv2.imdecode(images[0][1].data, cv2.IMREAD_COLOR).shape == (248, 744, 3)
    assert "already exists" in refusal(*arguments)


def test_the_config_gives_the_files_and_options_override_it(
    tmp_path, mapped_bag, sonar_model, doors_file, request
):
    own = f"{{model: '{sonar_model}', doors: '{doors_file}', reading_period: 0.2}}"
    shipped = (request.config.rootpath / "config/door_classifier.yaml").read_text()
    path = config(tmp_path, f"{shipped}\ndoor_classifier: {{ros__parameters: {own}}}")
    result = run("replay", mapped_bag, "--config", path)
    assert (result["readings"], result["blocks"][0]["blocked"]) == (10, ["lab"])
    assert run("replay", mapped_bag, "--config", path, "--reading-period", 0.1)["readings"] == 20
    assert "--model" in refusal("replay", mapped_bag)


def test_the_config_chooses_the_sonar_and_its_order(tmp_path, sonar_model):
    def events():
        for topic, time, message in drive(*LEGS):
            yield topic, time, message
            for beam, metres in enumerate(getattr(message, "ranges", ())):
                yield f"/robot/s{23 - beam}", time, sonar_range(metres)

    arguments = "replay", write_bag(tmp_path / "bag", events()), "--model", sonar_model, "--config"
    names = [f"s{23 - beam}" for beam in range(24)]
    result = run(
        *arguments, config(tmp_path, f"/**: {{ros__parameters: {{sonar_topics: {names}}}}}")
    )
    assert result["topics"]["sonar"] == [f"/robot/{name}" for name in names]
    assert states(result["alerts"]) == ["closed", "open"]
    result = run(*arguments, config(tmp_path, "/**: {ros__parameters: {sonar_type: scan}}"))
    assert result["topics"]["sonar"] == ["/sonar"]


@pytest.mark.parametrize(
    "text",
    [
        "/**: {ros__parameters: {hold: 5}}",
        "\ufeffdoor_classifier:\r\n  ros__parameters:\r\n    hold: 5.0\r\n",
        "/**/door_classifier: {ros__parameters: {hold: 5e0}}",
        "robot: {door_classifier: {ros__parameters: {hold: 5, use_sim_time: true}}}",
        "{/r/door_classifier: {ros__parameters: {hold: 5}}, /**: {ros__parameters: {hold: 9}}}",
        "{front: {ros__parameters: {hold: 5}}, snapshot_collector: {ros__parameters: {beams: 8}}}",
        "{costmap: {costmap: {ros__parameters: {robot_radius: 1, plugins: [a]}}},"
        " /**: {ros__parameters: {hold: 5}}}",
    ],
)
def test_the_classifiers_section_is_found(tmp_path, text):
    assert read_config(config(tmp_path, text)) == {"hold": 5.0}


def test_one_of_several_classifiers_must_be_chosen(tmp_path):
    sections = (f"/{n}/door_classifier: {{ros__parameters: {{model: {n}}}}}" for n in "ab")
    path = config(tmp_path, "\n".join(sections))
    with pytest.raises(SettingsError, match="--node /a/door_classifier"):
        read_config(path)
    assert read_config(path, "b/door_classifier") == {"model": "b"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no parameters"),
        ("hold: 5", "no parameters"),
        ("/**: {ros__parameters: {hold: long}}", "hold must be a number"),
        ("/**: {ros__parameters: {beams: [1]}}", "beams must be a whole number"),
    ],
)
def test_a_wrong_config_is_refused(tmp_path, text, words):
    with pytest.raises(SettingsError, match=words):
        read_config(config(tmp_path, text))
