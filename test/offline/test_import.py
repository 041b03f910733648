import csv
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tc_perception.errors import SettingsError
from tc_perception.offline.ingest.folder_labels import folder_labels
from tc_perception.offline.ingest.spans import Span, read_spans
from tc_perception.storage.store import SnapshotStore
from world import (
    FACING_LAB,
    drive,
    entry,
    floor,
    picture,
    pose,
    refusal,
    run,
    write_bag,
    write_data,
)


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


def test_importing_again_decodes_and_stores_nothing(tmp_path, monkeypatch):
    save(tmp_path / "p/open/a.jpg", "open", 0)
    save(tmp_path / "p/.thumbnails/open/a.jpg", "open", 1)
    arguments = "import", tmp_path / "p", "--data", tmp_path / "d.db"
    run(*arguments)
    monkeypatch.delattr("tc_perception.offline.ingest.image_folders.read_image_file")
    monkeypatch.delattr(SnapshotStore, "add")
    assert run(*arguments)["skipped"] == {"already imported": 1, "stray files": 1}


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


@pytest.mark.parametrize(
    ("times", "bag_start", "given", "first_start"),
    [
        ([(0, 9), (80, 89.5)], 5, "relative", 0),
        ([(0, 9), (80, 89.5)], 100, None, 0),
        ([(0, 9), (80, 9999)], 1.7e9, None, 0),
        ([(10, 20)], 0.01, None, 10),
        ([(0, 9999)], 5, None, 0),
        ([(100, 110), (150, 9999)], 100, None, 0),
        ([(52, 60), (120, 139)], 50, None, 2),
        ([(10, 20)], 5, "relative", 10),
        ([(10, 20)], 5, "absolute", 5),
        ([(10, 20)], 5, None, None),
        ([(0, 9), (80, 89.5)], 5, None, None),  # 0 may stand for the beginning, on either clock.
        ([(0, 10), (30, 80)], 20, None, None),  # The spans may cover more than was recorded.
        ([(0, 20)], 0.6, None, None),
        ([(5, 14), (85, 94)], 5, None, None),
        ([(60, 92)], 5, None, None),
        ([(0, 9), (80, 94)], 5, None, None),
        ([(0, 10), (30, 109)], 20, None, None),
        ([(0, 9), (91, 94)], 5, None, None),
    ],
)
def test_relative_and_absolute_times_are_never_guessed(
    tmp_path, times, bag_start, given, first_start
):
    path = tmp_path / "s.csv"
    path.write_text("start,end,label\n" + "".join(f"{a},{b},open\n" for a, b in times))
    if first_start is None:
        with pytest.raises(SettingsError, match="--span-times"):
            read_spans(path, bag_start, bag_start + 89)
    else:
        assert read_spans(path, bag_start, bag_start + 89, given)[0].start == first_start


def test_a_bag_on_simulated_time_imports_once_the_times_are_declared(tmp_path):
    bag = write_bag(tmp_path / "bag", drive(("no_door", 2), ("open", 1), ("closed", 3), start=2))
    (tmp_path / "s.csv").write_text("start,end,label\n4,5,open\n")
    arguments = "import", bag, "--spans", tmp_path / "s.csv", "--data", tmp_path / "d.db"
    assert "clock starts at 2.00 s" in refusal(*arguments)
    run(*arguments, "--span-times", "absolute")
    assert {int(snapshot.time) for snapshot in stored(tmp_path / "d.db")} == {4}


@pytest.mark.parametrize(
    "tree",
    [
        "train/[opened] train/[Shut] valid/[opened] test",
        "train/[cup] train/[pear] Val/[cup] test_set/[pear]/a",
        "[cup]/train [cup]/test [pear]/train",
        "download/v2/[cup] download/v2/[pear]/a download",
        "a/train/[cup] b/Training/[pear]/images",
        "doors/train/images doors/valid/images",
        "[car] [bus] [train]",
        "train/[train] train/[car] test/[train]",
        "train",
        "[cup]/monday",
        "[cup]/monday [cup]/tuesday [pear]/monday",
        "[open]/monday [open]/tuesday",
        "[open]/train [closed]/test/a",
        "[open]/close [open]/far [closed]/close",
        "[cup]/close [cup]/far [pear]/close",
        "monday/[open] tuesday/[close]",
        "lab/[open] lab/[not_open] lift/[closed] lift/[semi] [cup]",
        "Open Doors/[open] Open Doors/[closed] Open Doors/[semi]",
        "[dock]/monday [dock]/tuesday",
        "monday/[dock] tuesday/[dock] tuesday/[shelf]",
    ],
)
def test_the_label_is_the_folder_in_brackets(tree):
    expected = {}
    for path in tree.replace("Open Doors", "Open-Doors").split():
        folders = path.split("/")
        label = next((folder[1:-1] for folder in folders if folder.startswith("[")), "")
        expected[tuple(folder.strip("[]") for folder in folders)] = label
    assert folder_labels(expected, known={"dock", "shelf", "closed"}) == expected


def test_a_downloaded_data_set_imports_and_other_formats_are_named(tmp_path):
    names = ["train/opened/1.webp", "valid/Door Open/1.bmp", "train/close/1.TIFF", "test/1.jpg"]
    for seed, name in enumerate(names):
        save(tmp_path / "p/set" / name, "open", seed)
    (tmp_path / "p/set/train/close/2.HEIC").write_text("x")
    result = run("import", tmp_path / "p", "--data", tmp_path / "d.db")
    assert (result["labels"], result["skipped"][".heic pictures"]) == ({"closed": 1, "open": 2}, 1)
    assert "Convert them" in result["notes"][0]


@pytest.mark.parametrize(("level", "words"), [(3, "nearly black"), (252, "blank and white")])
def test_a_photo_that_shows_nothing_is_skipped_and_named(tmp_path, level, words):
    save(tmp_path / "p/open/a.jpg", "open", 0)
    cv2.imwrite(str(tmp_path / "p/open/b.jpg"), np.full((120, 160, 3), level, np.uint8))
    result = run("import", tmp_path / "p", "--data", tmp_path / "d.db")
    assert result["added"] == 1
    assert f"b.jpg: The picture is {words}" in result["notes"][0]


def test_one_picture_under_two_labels_takes_neither(tmp_path):
    root, data = tmp_path / "p", tmp_path / "d.db"
    for name, seed in ("open/a.jpg", 1), ("open/b.jpg", 2), ("closed/b.jpg", 2):
        save(root / name, "open", seed)
    result = run("import", root, "--data", data)
    assert (result["labels"], "closed/b.jpg" in result["notes"][0]) == ({"open": 1}, True)
    shutil.copy(root / "open/a.jpg", root / "closed")
    assert "closed/a.jpg" in refusal("import", root, "--data", data)


def test_door_names_follow_the_map_and_the_data_file(tmp_path, doors_file):
    known = [("/map", 1000, floor()), ("/amcl_pose", 1000, pose(*FACING_LAB))]
    bag = write_bag(tmp_path / "bag", [*known, *drive(("open", 1), ("closed", 1))])
    data, spans = tmp_path / "d.db", tmp_path / "s.csv"
    arguments = "import", bag, "--spans", spans, "--data", data, "--doors", doors_file
    spans.write_text("start,end,label,door\n0,1,open,Lab\n1,2,closed,labb\n")
    assert "no door 'labb'. Its doors are: lab" in refusal(*arguments)
    spans.write_text("start,end,label,door\n0,1,open,Lab\n1,2,closed,\n")
    assert "no door 'office'" in refusal(*arguments, "--door", "office")
    run(*arguments, "--door", "LAB")
    save(tmp_path / "p/open/a.jpg", "open", 0)
    run("import", tmp_path / "p", "--door", "Lab", "--data", data)
    assert {snapshot.door for snapshot in stored(data)} == {"lab"}


def details(path):
    return {
        s.key: (s.label, s.session, s.time, s.door, s.pose, s.profile, s.ranges.tolist())
        for s in stored(path)
    }


def exported(folder, session="first"):
    """A data file of two snapshots, and its export in `folder`."""
    data = folder.with_suffix(".db")
    with SnapshotStore(data, create=True) as store:
        store.add(
            entry(label, len(session), session, door="lab", pose=(1.0, 2.0, 0.5))
            for label in ("open", "closed")
        )
    run("export", "--data", data, "--out", folder)
    return data


def edit_table(folder, change):
    with (folder / "snapshots.csv").open(encoding="utf-8-sig") as file:
        rows = [change(row) for row in csv.DictReader(file)]
    with (folder / "snapshots.csv").open("w") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)


def without(*names):
    return lambda row: {name: cell for name, cell in row.items() if name not in names}


def test_an_export_is_read_by_column_name(tmp_path):
    out = tmp_path / "out"
    data = exported(out)
    edit_table(out, lambda row: {"range note": "far", **dict(sorted(row.items()))})
    run("import", out, "--data", tmp_path / "sorted.db")
    assert details(tmp_path / "sorted.db") == details(data)
    edit_table(out, without("label", "key", "session", "name", "time", "yaw", "camera", "reach"))
    run("import", out, "--data", tmp_path / "few.db")
    assert {(s.label, s.door, s.pose, len(s.ranges)) for s in stored(tmp_path / "few.db")} == {
        (label, "lab", None, 24) for label in ("open", "closed")
    }
    assert run("import", out, "--data", data)["added"] == 0
    edit_table(out, without("range5"))
    assert "line 2 has no range5" in refusal("import", out, "--data", tmp_path / "gap.db")


def test_exports_under_one_parent_keep_their_rows_although_file_names_repeat(tmp_path):
    expected = {}
    for session in "monday", "tuesday":
        out = tmp_path / "all" / session
        expected |= details(exported(out, session))

        def rename(row, out=out):
            (out / row["file"]).rename(out / row["label"] / "1.jpg")
            return {**row, "file": f"{row['label']}\\1.jpg"}

        edit_table(out, rename)
    run("import", tmp_path / "all", "--data", tmp_path / "d.db")
    assert details(tmp_path / "d.db") == expected


def test_one_folder_of_an_export_keeps_its_rows(tmp_path):
    expected = details(exported(tmp_path / "out"))
    run("import", tmp_path / "out/open", "--data", tmp_path / "d.db")
    assert details(tmp_path / "d.db") == {k: v for k, v in expected.items() if v[0] == "open"}


def test_an_exported_picture_is_relabelled_by_moving_it(tmp_path):
    out = tmp_path / "out"
    data = exported(out)
    shutil.move(next(out.glob("open/*")), out / "closed")
    run("import", out, "--data", tmp_path / "new.db")
    assert details(tmp_path / "new.db") == {k: ("closed", *v[1:]) for k, v in details(data).items()}
    for source in [out], [out / "closed", "--label", "closed"]:
        assert "open at lab in the data file" in refusal("import", *source, "--data", data)
    edit_table(out, lambda row: {**row, "label": "open"})
    assert "line 3 has the label open" in refusal("import", out, "--data", tmp_path / "new.db")


REPLACE, KEEP = ("--on-conflict", "replace"), ("--on-conflict", "keep")


def import_stretch(bag, data, span, *options, command=run):
    spans = data.with_name("s.csv")
    spans.write_text(f"start,end,label,door\n{span}\n")
    return command("import", bag, "--spans", spans, "--data", data, *options)


@pytest.mark.parametrize("options", [(), ("--min-change", 1), ("--reading-period", 0.3)])
def test_a_corrected_stretch_is_refused_or_changes_every_snapshot_in_it(tmp_path, options):
    bag, data = write_bag(tmp_path / "bag", drive(("closed", 3))), tmp_path / "d.db"
    import_stretch(bag, data, "0,2,open,lab", "--min-change", 0)
    before, bag = data.read_bytes(), bag.rename(tmp_path / "renamed")
    said = import_stretch(bag, data, "0.5,3,closed,", *options, command=refusal)
    assert "open at lab in the data file, closed in the source: ids 6-20" in said
    assert import_stretch(bag, data, "0.5,3,closed,", *options, *KEEP)["labels"] == {"open": 20}
    assert data.read_bytes() == before
    assert import_stretch(bag, data, "0.5,3,closed,", *options, *REPLACE)["changed"] == 15
    assert all((s.label == "open") == (s.time < 1000.5) for s in stored(data))
    assert {s.door for s in stored(data) if s.time < 1002} == {"lab"}


def test_another_bag_with_the_same_name_and_times_is_no_conflict(tmp_path):
    for label in "open", "closed":
        bag = write_bag(tmp_path / label / "bag", drive((label, 1)))
        result = run(
            "import", bag, "--label", label, "--data", tmp_path / "d.db", "--min-change", 0
        )
    assert result["labels"] == {"closed": 10, "open": 10}


def test_what_the_collector_took_during_a_recording_is_corrected_too(tmp_path):
    bag, data = write_bag(tmp_path / "bag", drive(("closed", 1))), tmp_path / "d.db"
    snapshot, jpeg = entry("open", 4, looks="closed")
    with SnapshotStore(data, create=True) as store:
        store.add([(replace(snapshot, time=1000.52), jpeg)])
    result = run("import", bag, "--label", "closed", "--data", data, *REPLACE)
    assert (result["changed"], list(result["labels"])) == (1, ["closed"])


def test_a_photo_imported_again_takes_a_door_and_does_not_undo_a_review(tmp_path):
    data, again = tmp_path / "d.db", ("import", tmp_path / "p", "--data", tmp_path / "d.db")
    for seed in range(2):
        save(tmp_path / f"p/open/{seed}.jpg", "open", seed)
    run(*again)
    assert run(*again, "--door", "lab")["changed"] == 2
    assert run(*again, "--door", "Lab")["changed"] == 0
    assert "open at office in the source: ids 1-2" in refusal(*again, "--door", "office")
    run("review", "--data", data, "--relabel", "closed", 1, "--delete", 2)
    assert "ids 1 (first: open/0.jpg)" in refusal(*again)
    kept = run(*again, *KEEP)
    assert (kept["labels"], "--restore 2" in kept["notes"][0]) == ({"closed": 1}, True)
    assert run(*again, *REPLACE)["labels"] == {"open": 1}


@pytest.mark.parametrize(
    ("ours", "theirs", "result"),
    [
        ("open pending", "open", "open"),
        ("open pending", "closed", "closed"),
        ("open pending", "open pending deleted", "open pending deleted"),
        ("closed", "open pending", "closed"),
        ("open pending deleted", "open pending", "open pending deleted"),
        ("open deleted", "open", "open deleted"),
        ("open", "opened", "open"),
        ("open", "closed", None),
        ("open", "open deleted", None),
        ("open deleted", "closed", None),
    ],
)
def test_a_robots_file_after_a_review_on_either_side(tmp_path, ours, theirs, result):
    def write(path, status, *more):
        label, *flags = status.split()
        snapshot, jpeg = entry("open", 1, **dict.fromkeys(flags, True))
        with SnapshotStore(path, create=True) as store:
            store.add([(replace(snapshot, label=label), jpeg), *more])
        return path

    data = write(tmp_path / "ours.db", ours)
    again = "import", write(tmp_path / "theirs.db", theirs, entry("closed", 2)), "--data", data
    if result is None:
        before = data.read_bytes()
        assert "ids 1 " in refusal(*again)
        assert data.read_bytes() == before
        again, result = (*again, *REPLACE), theirs
    assert run(*again)["added"] == 1
    with SnapshotStore(data) as store:
        assert store.standing(1) == (result.split()[0], "pending" in result, "deleted" in result)
