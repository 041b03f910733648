import cv2
import numpy as np
import pytest

from tc_perception.errors import SettingsError
from tc_perception.offline.ingest.spans import Span, read_spans
from tc_perception.storage.store import SnapshotStore
from world import drive, entry, picture, refusal, run, write_bag, write_data


def save(path, label, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), picture(label, seed)[..., ::-1])[1])


def stored(path):
    with SnapshotStore(path) as store:
        return list(store.snapshots())


def test_folders_as_people_keep_them_import_once(tmp_path):
    root, data = tmp_path / "photos", tmp_path / "d.db"
    names = [
        "Open/a.JPG",
        "Open/monday/b.png",
        "tuesday/CLOSED/c.jpeg",
        "No Door/é.jpg",
        "Bin/x/d.jpg",
    ]
    for seed, name in enumerate([*names, "loose.jpg", "Open/._a.jpg"]):
        save(root / name, "open", seed)
    (root / "Open/Thumbs.db").write_text("x")
    (root / "Open/broken.jpg").write_text("x")
    (root / "Open/loop").symlink_to(root)

    result = run("import", root, "--data", data)
    assert result["labels"] == {"bin": 1, "closed": 1, "no_door": 1, "open": 2}
    assert sorted(result["skipped"].values()) == [1, 1, 2]
    assert "broken.jpg" in result["notes"][0]
    root.rename(tmp_path / "moved")
    again = run("import", tmp_path / "moved", "--data", data)
    assert (again["added"], again["skipped"]["already imported"]) == (0, 5)
    assert len({snapshot.session for snapshot in stored(data)}) == 1


def test_a_source_with_nothing_in_it_makes_no_data_file(tmp_path):
    save(tmp_path / "photos/loose.jpg", "open", 0)
    assert "--label" in refusal("import", tmp_path / "photos", "--data", tmp_path / "d.db")
    assert "No such file" in refusal("import", tmp_path / "typo", "--data", tmp_path / "d.db")
    assert not (tmp_path / "d.db").exists()
    assert (
        run("import", tmp_path / "photos", "--label", "Open", "--data", tmp_path / "d.db")["added"]
        == 1
    )


def test_a_bag_imports_by_spans_once_with_its_ranges(tmp_path):
    bag, data = (
        write_bag(tmp_path / "bag", drive(("open", 1), ("no_door", 1), ("closed", 1))),
        tmp_path / "d.db",
    )
    (tmp_path / "s.csv").write_text("start,end,label,door\n0,1,open,lab\n2,3,closed,lab\n")
    assert "--label LABEL or --spans" in refusal("import", bag, "--data", data)
    arguments = "import", bag, "--data", data, "--spans", tmp_path / "s.csv", "--min-change", 0
    assert run(*arguments)["labels"] == {"closed": 10, "open": 10}
    assert run(*arguments)["added"] == 0
    first = stored(data)[0]
    assert (first.door, str(first.profile)) == ("lab", "160x120 camera, 24 sonar beams to 5 m")
    assert first.time == pytest.approx(1000.001)
    np.testing.assert_allclose(first.vector[300:], first.ranges / 5, atol=1e-6)


def test_a_parked_robot_gives_one_example(tmp_path):
    rng, events = np.random.default_rng(0), list(drive(("open", 5), sonar=False))
    still = events[0][2].data
    for _, _, message in events:
        message.data = np.clip(still + rng.normal(0, 3, still.shape), 0, 255).astype(np.uint8)
    result = run(
        "import",
        write_bag(tmp_path / "bag", events),
        "--label",
        "open",
        "--data",
        tmp_path / "d.db",
    )
    assert (result["added"], result["skipped"]) == (1, {"near-duplicates": 49})


def test_a_fleet_pools_its_data_and_keeps_its_sessions(tmp_path):
    ours, theirs = write_data(tmp_path / "ours.db"), tmp_path / "theirs.db"
    with SnapshotStore(theirs, create=True) as store:
        store.add(
            [entry("open", 1, "x"), entry("closed", 2, "y"), entry("open", 3, "y", pending=True)]
        )
    assert run("import", theirs, "--data", ours)["added"] == 3
    assert run("import", ours, "--data", theirs)["added"] == 48
    assert run("import", theirs, "--data", ours)["added"] == 0
    summary = run("inspect", ours)
    assert (summary["snapshots"], summary["pending"], len(summary["sessions"])) == (50, 1, 4)


def test_an_export_keeps_text_as_text_and_imports_back(tmp_path):
    data, out = tmp_path / "d.db", tmp_path / "out"
    labels = ["open", "../../up", "=sum(a1)", "é/ü", "~"]
    with SnapshotStore(data, create=True) as store:
        entries = [
            entry(text, 1, looks="open", door="@lab", pose=(1.0, -2.0, 0.5)) for text in labels
        ]
        entries[0][0].ranges[:3] = np.inf, -np.inf, np.nan
        store.add(entries)
    run("export", "--data", data, "--out", out)
    assert len(list(out.glob("*/*.jpg"))) == len(list(tmp_path.rglob("*.jpg"))) == 5
    assert (
        ",=" not in (out / "snapshots.csv").read_text()
        and ",@" not in (out / "snapshots.csv").read_text()
    )
    assert "not empty" in refusal("export", "--data", data, "--out", out)
    assert run("import", out, "--data", data)["added"] == 0

    run("import", out, "--data", tmp_path / "back.db")
    back = {snapshot.key: snapshot for snapshot in stored(tmp_path / "back.db")}
    for snapshot in stored(data):
        for name in ("label", "session", "door", "pose", "time", "profile", "ranges"):
            np.testing.assert_equal(getattr(back[snapshot.key], name), getattr(snapshot, name))
        np.testing.assert_allclose(
            back[snapshot.key].vector[:300], snapshot.vector[:300], atol=0.02
        )


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label\n0,1.5,open\n62,70,no_door\n",
        "\ufeffStart (s);End (s);Label\r\n0;1,5;Open\r\n;;\r\n62;70;No Door\r\n\r\n",
        'Drive of Monday,,\n\nlabel,end_s,start_s,remark\nno_door,70,62,"a, b"\nopen,"1,5",0,\n',
        "sep=;\nstart\tend\tlabel\n0:00\t0:01.5\topen\n1:02\t0:01:10\tno-door",
        "start, end, label\n5000, 5001.5, open\n5062, 5070, no_door\n",
    ],
)
def test_spans_read_the_same_however_they_were_saved(tmp_path, text):
    (tmp_path / "s.csv").write_bytes(text.encode())
    assert read_spans(tmp_path / "s.csv", 5000, 5100) == [
        Span(0, 1.5, "open"),
        Span(62, 70, "no_door"),
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"0,1,open", "header row"),
        (b"start (ms),end (ms),label\n0,50,open", "times are seconds"),
        (b"start,end,label\n", "no spans"),
        (b"start,end,label\n0,5,1,5,open", "line 2 has more cells"),
        (b"start,end,label\n0,soon,open", "line 2: 'soon'"),
        (b"start,end,label\n3,1,open", "not after"),
        (b"start,end,label\n0,1,", "line 2: A label"),
        (b"start,end,label\n0,2,open\n1,3,closed", "overlaps"),
        (b"start,end,label\n0,1,open\n900,901,open", "outside the bag"),
        (b"start,end,label\n0,1,ge\xf6ffnet", "UTF-8"),
    ],
)
def test_bad_spans_are_refused_with_their_cause(tmp_path, content, words):
    (tmp_path / "s.csv").write_bytes(content)
    with pytest.raises(SettingsError, match=words):
        read_spans(tmp_path / "s.csv", 5000, 5100)
