import pytest

from tc_perception.offline.video.reader import Video
from tc_perception.storage.store import SnapshotStore
from videos import write_video
from world import refusal, run, states

SPANS = "--span", 0, 1, "closed", "--span", "0:01", "0:02", "Open"


def stored(data):
    with SnapshotStore(data) as store:
        return list(store.snapshots())


@pytest.mark.parametrize(("name", "tripod"), [("a.MOV", False), ("a.mp4", True), ("a.avi", True)])
def test_a_video_becomes_a_model_that_works_on_it(tmp_path, name, tripod):
    video, data = write_video(tmp_path / name, tripod=tripod), tmp_path / "door.db"
    assert min(run("import", video, *SPANS, "--data", data)["labels"].values()) >= 5
    run("train", "--data", data, "--out", tmp_path / "door.tcm")
    result = run("classify", video, "--model", tmp_path / "door.tcm")
    assert states(result["alerts"]) == ["closed", "open", "closed"]


def test_a_long_still_video_gives_ten_snapshots(tmp_path):
    video = write_video(tmp_path / "a.avi", [("open", 20)], 5, tripod=True)
    result = run("import", video, "--label", "open", "--door", "lab", "--data", tmp_path / "d.db")
    assert (result["added"], result["skipped"]) == (10, {"near-duplicates": 90})
    last = stored(tmp_path / "d.db")[-1]
    assert (last.source, last.door, last.profile.camera) == ("a.avi at 18.00 s", "lab", "160x120")


def test_a_video_is_decoded_only_to_its_last_span(tmp_path):
    video = Video(write_video(tmp_path / "a.avi", [("open", 10)], 5))
    times = [time for time, _ in video.frames(0.1, until=2.0)]
    assert (times[-1], video.frames_read, video.notes) == (2.0, 11, [])


def test_a_second_import_adds_nothing_or_corrects_the_labels(tmp_path):
    video, data = write_video(tmp_path / "a.mp4", tripod=True), tmp_path / "door.db"
    first = run("import", video, "--label", "closed", "--data", data)
    assert run("import", video, "--label", "closed", "--data", data)["added"] == 0
    (tmp_path / "a.csv").write_text("Start;End;Label\n0;1,0;closed\n1;2;open\n")
    again = "import", video.rename(tmp_path / "b.mp4"), "--spans", tmp_path / "a.csv"
    assert "conflicts" in refusal(*again, "--data", data)
    assert run(*again, "--data", data, "--on-conflict", "keep")["labels"].keys() == {"closed"}
    assert run(*again, "--data", data, "--on-conflict", "replace")["changed"] >= 3
    for snapshot in stored(data)[: first["added"]]:
        assert (snapshot.label == "open") == (" at 1." in snapshot.source)


def test_videos_in_label_folders_are_imported(tmp_path):
    for label in ("open", "closed"):
        write_video(tmp_path / "doors" / label / "1.mp4", [(label, 0.5)])
    (tmp_path / "doors/open/broken.mp4").write_bytes(b"nothing")
    result = run("import", tmp_path / "doors", "--data", tmp_path / "d.db")
    assert result["labels"] == {"closed": 5, "open": 5}
    assert result["skipped"] == {"unreadable videos": 1}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "A video needs either --label"),
        (("--span", 5, 9, "open"), "The video lasts 3.0 s"),
        (("--span", 0, 2, "open", "--span", 1, 3, "closed"), "overlaps"),
        (("--span", "open", 0, 2), "not a number"),
        (("--span", 0, 2, "open", "--spans", "a.csv"), "not both"),
    ],
)
def test_wrong_spans_are_refused(tmp_path, options, words):
    video = write_video(tmp_path / "a.mp4", rate=5)
    assert words in refusal("import", video, *options, "--data", tmp_path / "d.db")
    assert not (tmp_path / "d.db").exists()
