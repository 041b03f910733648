from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from tc_perception.errors import SettingsError, StorageError
from tc_perception.offline.ingest.spans import Span
from tc_perception.offline.rendering import charts
from tc_perception.offline.replay.timeline import draw_timeline
from world import drive, run, write_bag


def result(**changes):
    nothing = {name: [] for name in ("alerts", "states", "blocks", "faults")}
    return {"bag": "drive.mcap", "duration": 20.0, "readings": 1, **nothing, **changes}


def words(path):
    return " | ".join(ElementTree.parse(path).getroot().itertext())


def test_a_replay_shows_closed_before_open(tmp_path, sonar_model):
    bag = write_bag(tmp_path / "bag", drive(("closed", 2), ("open", 2)))
    run("replay", bag, "--model", sonar_model, "--timeline", tmp_path / "t.PNG")
    rgb = cv2.imread(str(tmp_path / "t.PNG"))[..., ::-1] / 255
    closed, opened = (
        np.median(np.nonzero(np.abs(rgb - to_rgb(colour)).max(2) < 0.01)[1]) / rgb.shape[1]
        for colour in (charts.RED, charts.GREEN)
    )
    assert 0.2 < closed < 0.5 < 0.65 < opened < 0.95


def test_every_row_is_drawn_and_names_stay_text(tmp_path):
    label, alert = "_$\\frac{$<門>", {"time": 3.0, "state": "closed"}
    full = result(
        alerts=[alert],
        states=[alert],
        blocks=[{"time": 3.0, "blocked": ["$lab$"]}, {"time": 9.0, "blocked": []}],
        faults=[{"time": 12.0, "part": "sonar", "message": "No $1 or $2."}],
        score={"false_alerts": [alert], "misses": [{"start": 0, "end": 5}]},
    )
    draw_timeline(tmp_path / "t.svg", full, [(3.0, "closed", "closed", 0.9)], [Span(0, 5, label)])
    for text in (label, "$lab$ blocked", "No $1 or $2.", "truth", "false: 1, missed: 1"):
        assert text in words(tmp_path / "t.svg")


def test_unknown_has_no_colour_of_its_own(tmp_path):
    draw_timeline(tmp_path / "t.svg", result(), [(1.0, "unknown", "unknown", 0.0)], [])
    assert "unknown" not in words(tmp_path / "t.svg")


def test_two_hours_make_a_small_file_with_a_clock(tmp_path):
    confidence = np.random.default_rng(0).uniform(0.5, 1, 72000)
    trace = [(n / 10, "open", "open", share) for n, share in enumerate(confidence.tolist())]
    draw_timeline(tmp_path / "t.svg", result(duration=7200.0), trace, [])
    assert "1:30" in words(tmp_path / "t.svg")
    assert (tmp_path / "t.svg").stat().st_size < 1e6


def test_a_bad_suffix_or_path_is_refused(tmp_path):
    trace = [(0.0, "unknown", "open", 0.5)]
    with pytest.raises(SettingsError, match=r"\.png or \.svg"):
        draw_timeline(tmp_path / "door.tcm", result(), trace, [])
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="Cannot write"):
        draw_timeline(tmp_path / "file" / "t.png", result(duration=0.0), trace, [])
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
