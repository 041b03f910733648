import json
import os
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from tc_perception import load_model
from tc_perception.cli import cli
from tc_perception.crop import OUTLINE
from tc_perception.offline.classify import classify
from tc_perception.pipeline.debug_image import GREEN, RED
from tc_perception.view import DOORWAY, View
from videos import read_frames, slow_down, write_video
from world import picture, refusal, run, states, write_data

EXPECTED = [(0.2, "closed"), (1.2, "open"), (2.2, "closed")]
REGION = "0.3,0.05,0.75,0.8"


def timed(result):
    return [(round(alert["time"], 2), alert["state"]) for alert in result["alerts"]]


def photo(path, rgb, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path, **options)
    return path


def pixels_of(rgb, colour):
    return (np.abs(rgb.astype(int) - colour).max(axis=2) < 25).sum()


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "door.mp4")


@pytest.fixture(scope="module")
def region_model(tmp_path_factory):
    data = write_data(tmp_path_factory.mktemp("region") / "door.db", 0, ("open", "closed"))
    run("train", "--data", data, "--out", data.with_suffix(".tcm"), "--region", REGION)
    return data.with_suffix(".tcm")


def test_photos_in_nested_folders_get_the_answers_of_the_library(tmp_path, camera_model):
    shown = {"a/2.png": "open", "a/10.PNG": "closed", "b/c/1.png": "no_door"}
    for name, label in shown.items():
        photo(tmp_path / name, picture(label))
    photo(tmp_path / ".thumbnails/1.png", picture("open"))
    (tmp_path / "notes.txt").write_text("not a photo")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    rows = run("classify", tmp_path, tmp_path / "a/2.png", "--model", camera_model)["results"]
    assert [(row["source"], row["label"]) for row in rows] == [
        (str(tmp_path / name), label) for name, label in shown.items()
    ]
    answer = load_model(camera_model).classify(picture("open"))
    assert rows[0]["confidence"] == pytest.approx(answer.confidence, abs=1e-4)
    assert (rows[0]["guess"], rows[0]["reason"]) == ("open", "")


def test_a_photo_is_turned_upright(tmp_path, camera_model):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = photo(tmp_path / "a.jpg", np.rot90(picture("open")), exif=exif)
    assert run("classify", path, "--model", camera_model)["labels"] == {"open": 1}


def test_unreadable_files_are_reported_beside_the_other_results(tmp_path, camera_model, video):
    photo(tmp_path / "good.png", picture("closed"))
    photo(tmp_path / "dark.png", picture("closed") // 30)
    for name in ("cut.mp4", "empty.jpg", "phone.heic"):
        (tmp_path / name).write_bytes(video.read_bytes()[:2000] if name == "cut.mp4" else b"")
    result = run("classify", tmp_path, "--model", camera_model)
    assert result["labels"] == {"unknown": 4, "closed": 1}
    assert result["reasons"] == {"unreadable file": 3, "too dark": 1}
    assert "cut short" in result["results"][0]["error"]

    named = ["classify", tmp_path / "good.png", tmp_path / "typo.png", "--model", camera_model]
    outcome = CliRunner().invoke(cli, [*map(str, named), "--json"])
    assert (outcome.exit_code, json.loads(outcome.stdout)["labels"]["closed"]) == (1, 1)
    assert "typo.png" in refusal(*named)


def test_nothing_to_classify_is_refused(tmp_path, camera_model):
    assert "no photo or video" in refusal("classify", tmp_path, "--model", camera_model)
    assert "Use `replay`" in refusal("classify", tmp_path / "a.mcap", "--model", camera_model)


@pytest.mark.parametrize(
    ("name", "turns"),
    [("a.avi", 0), ("a.webm", 0), ("IMG_1.MOV", 1), ("a.mp4", 2), ("a.mp4", 3)],
)
def test_a_video_gives_the_alerts_of_the_gate(tmp_path, camera_model, name, turns):
    result = run("classify", write_video(tmp_path / name, turns=turns), "--model", camera_model)
    assert timed(result) == EXPECTED
    assert [row["time"] for row in result["results"][:3]] == [0, 0.1, 0.2]
    (summary,) = result["videos"]
    assert (summary["frames"], summary["readings"], summary["notes"]) == (90, 30, [])


@pytest.mark.parametrize("name", ["10:30 tür %03d.mp4", "no suffix", os.fsdecode(b"\xff.mp4")])
def test_any_file_name_will_do(tmp_path, monkeypatch, camera_model, video, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(video.read_bytes())
    outcome = CliRunner().invoke(
        cli, ["classify", name, "--model", str(camera_model), "--annotate", "%d:.mp4"]
    )
    assert (outcome.exit_code, "3 alerts" in outcome.stdout) == (0, True), outcome.output
    assert (tmp_path / "%d:.mp4").stat().st_size


def test_a_varying_frame_rate_keeps_each_frames_time(tmp_path, camera_model):
    path = slow_down(write_video(tmp_path / "a.mp4"), 30, 6)
    result = run("classify", path, "--model", camera_model)
    assert timed(result) == [(0.2, "closed"), (1.4, "open"), (7.4, "closed")]


def test_identical_frames_from_a_tripod_are_no_frozen_camera(tmp_path, camera_model):
    path = write_video(tmp_path / "a.avi", [("closed", 4)], 10, tripod=True)
    result = run("classify", path, "--model", camera_model)
    assert (result["labels"], states(result["videos"][0]["states"])) == ({"closed": 40}, ["closed"])


def test_a_video_that_is_cut_short_is_read_as_far_as_it_goes(tmp_path, camera_model):
    path = write_video(tmp_path / "a.avi")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result = run("classify", path, "--model", camera_model)
    assert timed(result) == EXPECTED[:2]
    assert "lasts 3.0 s, but its frames end at 1." in result["videos"][0]["notes"][-1]


def test_the_frames_after_a_damaged_one_are_read(tmp_path, camera_model):
    path = write_video(tmp_path / "a.avi")
    data = bytearray(path.read_bytes())
    start = data.index(b"\xff\xd8", len(data) // 5)
    data[start : start + 1000] = bytes(1000)
    path.write_bytes(data)
    result = run("classify", path, "--model", camera_model)
    assert states(result["alerts"]) == ["closed", "open", "closed"]
    assert "damaged" in result["videos"][0]["notes"][0]


def test_a_time_lapse_says_why_it_gives_no_alert(tmp_path, camera_model):
    arguments = write_video(tmp_path / "a.avi", [("open", 8)], 0.5), "--model", camera_model
    assert "--max-gap" in run("classify", *arguments)["videos"][0]["notes"][0]
    assert states(run("classify", *arguments, "--max-gap", 3)["alerts"]) == ["open"]


def test_a_model_that_cannot_judge_pictures_is_refused(video, sonar_model, camera_model):
    assert "--camera-only" in refusal("classify", video, "--model", sonar_model)
    assert "--region" in refusal("classify", video, "--model", camera_model, "--region", REGION)


def test_a_region_finds_the_door_in_another_view(tmp_path, region_model):
    wide = np.hstack([picture("no_door"), picture("open")])
    arguments = "classify", photo(tmp_path / "a.png", wide), "--model", region_model
    assert run(*arguments)["labels"] == {"unknown": 1}
    assert run(*arguments, "--region", "0.65,0.05,0.875,0.8")["labels"] == {"open": 1}


def test_a_doorway_model_judges_a_videos_region(video, region_model):
    model = replace(load_model(region_model), view=View(DOORWAY))
    assert timed(classify([video], model, region=REGION)) == EXPECTED


def test_the_annotated_video_shows_the_doorway_and_the_count(tmp_path, video, region_model):
    still = photo(tmp_path / "a.png", picture("open"))
    run("classify", video, still, "--model", region_model, "--annotate", tmp_path / "seen.mp4")
    frames = read_frames(tmp_path / "seen.mp4")
    assert len(frames) == 30 + 10
    assert all(pixels_of(frame, OUTLINE) > 300 for frame in frames[::13])
    dots = [frame[-55:-30, :75] for frame in frames]
    one = pixels_of(dots[0], RED)
    assert [round(pixels_of(dots[n], RED) / one) for n in (0, 1, 2, 9, 10)] == [1, 2, 3, 3, 0]
    assert pixels_of(dots[12], GREEN) > 2.5 * pixels_of(dots[10], GREEN) > 0


def test_an_annotation_replaces_no_file_and_leaves_no_part(tmp_path, video, camera_model):
    arguments = "classify", video, "--model", camera_model, "--annotate"
    assert "already exists" in refusal(*arguments, video)
    assert ".gif" in refusal(*arguments, tmp_path / "seen.txt")
    refusal("classify", tmp_path / "typo.mp4", *arguments[2:], tmp_path / "seen.gif")
    assert not list(tmp_path.iterdir())
