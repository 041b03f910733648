"""`confirmed` and `self_labelled` through an export, and through a merge of data files."""

import shutil
from dataclasses import replace

import pytest

from tc_perception.storage.store import SnapshotStore
from world import entry, refusal, run

FLAGS = "confirmed", "self_labelled"


def write(path, status):
    """A data file of one snapshot, from its label and flags, as in "open confirmed"."""
    label, *flags = status.split()
    snapshot, jpeg = entry("open", 1)
    with SnapshotStore(path, create=True) as store:
        store.add([(replace(snapshot, label=label, **dict.fromkeys(flags, True)), jpeg)])
    return path


def status(path):
    with SnapshotStore(path) as store:
        (snapshot,) = store.snapshots()
    return " ".join([snapshot.label, *(flag for flag in FLAGS if getattr(snapshot, flag))])


@pytest.mark.parametrize("flag", FLAGS)
def test_an_export_keeps_a_flag_until_the_picture_is_moved(tmp_path, flag):
    data, out = write(tmp_path / "d.db", f"open {flag}"), tmp_path / "out"
    run("export", "--data", data, "--out", out)
    for target in data, tmp_path / "copy.db":
        assert run("import", out, "--data", target)["changed"] == 0
        assert status(target) == f"open {flag}"
    shutil.move(out / "open", out / "closed")
    for target in data, tmp_path / "moved.db":
        run("import", out, "--data", target, "--on-conflict", "replace")
        assert status(target) == "closed"


@pytest.mark.parametrize(
    ("word", "result"),
    [("TRUE", "open confirmed"), ("1", "open confirmed"), ("No", "open"), ("maybe", None)],
)
def test_a_flag_is_read_as_a_spreadsheet_writes_it(tmp_path, word, result):
    out, data = tmp_path / "out", write(tmp_path / "d.db", "open")
    run("export", "--data", write(tmp_path / "source.db", "open confirmed"), "--out", out)
    table = out / "snapshots.csv"
    table.write_bytes(table.read_bytes().replace(b",yes,", f",{word},".encode()))
    if result is None:
        assert "confirmed must be yes, no or empty" in refusal("import", out, "--data", data)
    else:
        run("import", out, "--data", data)
        assert status(data) == result


@pytest.mark.parametrize(
    ("ours", "theirs", "result"),
    [
        ("open", "open confirmed", "open confirmed"),
        ("open confirmed", "open", "open confirmed"),
        ("open confirmed", "closed", "closed"),
        ("open", "closed confirmed", "closed confirmed"),
        ("open self_labelled", "open", "open"),
        ("open self_labelled", "open confirmed", "open confirmed"),
        ("open self_labelled", "open self_labelled", "open self_labelled"),
        ("open", "open self_labelled", "open"),
    ],
)
def test_a_merge_takes_what_a_person_checked_on_either_side(tmp_path, ours, theirs, result):
    data = write(tmp_path / "ours.db", ours)
    run("import", write(tmp_path / "theirs.db", theirs), "--data", data, "--on-conflict", "replace")
    assert status(data) == result


def test_giving_a_door_keeps_the_confirmation(tmp_path):
    run("export", "--data", write(tmp_path / "plain.db", "open"), "--out", tmp_path / "out")
    data = write(tmp_path / "d.db", "open confirmed")
    assert run("import", tmp_path / "out", "--data", data, "--door", "lab")["changed"] == 1
    assert status(data) == "open confirmed"
