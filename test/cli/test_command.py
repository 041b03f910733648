import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from PIL import Image

import tc_perception
from tc_perception.cli import cli
from tools.write_config import contents
from world import refusal, run, states


def modules_after(code):
    program = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_the_demo_finds_the_door_closed_and_then_open(tmp_path):
    result = run("demo", "--keep", tmp_path)
    assert states(result["alerts"]) == ["closed", "open"]
    assert (result["score"]["false_alerts"], result["score"]["misses"]) == ([], [])
    trip = result["navigation"]
    events = [(event["event"], event.get("door")) for event in trip["events"]]
    assert events == [("goal", None), ("blocked", "lab"), ("goal", None), ("released", "lab")]
    direct, detour, back, shortcut = trip["events"]
    assert detour["distance"] > 4 and detour["route"] > direct["route"] + 3
    assert shortcut["route"] < back["route"] - 3
    assert [change["blocked"] for change in trip["blocks"]] == [["lab"], []]
    with Image.open(trip["animation"]) as animation:
        assert 0.9 * trip["readings"] < animation.n_frames <= trip["readings"]
    assert "already has" in refusal("demo", "--keep", tmp_path)


def test_the_bundled_model_works_on_the_bundled_drive(request):
    root = request.config.rootpath
    result = run(
        "replay", root / "tc_perception/recording/drive.mcap", "--model", root / "models/demo.tcm"
    )
    assert states(result["alerts"]) == ["closed", "open"]


def test_every_summary_prints(tmp_path, sonar_model, request):
    recording = request.config.rootpath / "tc_perception/recording"
    drive, data = recording / "drive.mcap", sonar_model.with_suffix(".db")
    calls = {
        "is blocked. New route": ["demo", "--keep", tmp_path / "demo"],
        "/sonar": ["inspect", drive],
        "48 snapshots": ["inspect", data],
        "24 sonar beams": ["inspect", sonar_model],
        "Added 48": ["import", data, "--data", tmp_path / "d.db"],
        "Wrote 48": ["export", "--data", data, "--out", tmp_path / "out"],
        "16 open": ["train", "--data", data, "--out", tmp_path / "m.tcm"],
        "sonar_type: scan": ["doctor", drive],
        "spans missed": [
            "replay",
            drive,
            "--model",
            sonar_model,
            "--truth",
            recording / "drive.csv",
        ],
        '"kind": "model"': ["--json", "inspect", sonar_model],
    }
    for words, arguments in calls.items():
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code, words in result.stdout) == (0, True), result.output


def test_a_refusal_is_one_message_on_standard_error(tmp_path):
    command = [sys.executable, "-m", "tc_perception", "inspect", tmp_path / "nothing", "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)


def test_help_imports_nothing_heavy_and_the_library_needs_no_ros():
    assert not modules_after("import tc_perception.cli") & {"numpy", "cv2", "rich", "yaml"}
    assert not modules_after("from tc_perception import *") & {"rclpy", "rosbags", "sklearn"}


@pytest.mark.parametrize("path", contents(), ids=lambda path: path.name)
def test_config_files_follow_the_settings(path):
    assert path.read_text() == contents()[path], "run `python -m tools.write_config`"


def test_the_versions_agree(request):
    package = ElementTree.parse(request.config.rootpath / "package.xml")
    assert package.findtext("version") == tc_perception.__version__
