import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from tc_perception.errors import SettingsError, StorageError
from tc_perception.labels import clean_label
from tc_perception.storage.store import SnapshotStore
from world import entry, write_data


def test_a_snapshot_comes_back_whole(tmp_path):
    label, door = "a';drop_table_snapshots;", 'the "big" door'
    snapshot, picture = entry(label, 1, looks="open", door=door, pose=(1.0, 2.0, 0.5))
    snapshot.ranges[:3] = np.inf, -np.inf, np.nan
    with SnapshotStore(tmp_path / "a?b#c.db", create=True) as store:
        assert store.add([(snapshot, picture)] * 2) == [1]
    with SnapshotStore(tmp_path / "a?b#c.db") as store:
        (back,) = store.snapshots()
        assert store.picture(back.id) == picture
    for name, value in vars(snapshot).items():
        if name != "id":
            np.testing.assert_equal(getattr(back, name), value)
    assert [path.name for path in tmp_path.iterdir()] == ["a?b#c.db"]


def test_counts_follow_every_change(tmp_path):
    with SnapshotStore(tmp_path / "d.db", create=True) as store:
        store.add([entry("open", 1), entry("open", 2), entry("closed", 3, pending=True)])
        assert (store.counts(), store.pending_count()) == ({"open": 2}, 1)
        store.relabel([1], "No Door")
        store.delete([2])
        store.accept([3])
        assert store.counts() == {"closed": 1, "no_door": 1}
        store.restore([2])
        with pytest.raises(StorageError, match="no snapshot 99"):
            store.delete([1, 99])
        assert [snapshot.label for snapshot in store.snapshots()] == ["no_door", "open", "closed"]


@pytest.mark.parametrize("text", ["", "  ", "Unknown", "a\x00b", "x" * 65])
def test_a_label_that_cannot_work_is_refused(text):
    with pytest.raises(SettingsError):
        clean_label(text)


def make_newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 3")


def make_foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE mine (x)")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (make_newer, "newer"),
        (make_foreign, "not a tc_perception data file"),
        (lambda path: path.write_text("hello " * 100), "not a tc_perception data file"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_by_name_and_left_untouched(tmp_path, spoil, words):
    path = write_data(tmp_path / "d.db")
    spoil(path)
    before = path.read_bytes()
    with (
        pytest.raises(StorageError, match=words) as refusal,
        SnapshotStore(path, create=True) as store,
    ):
        store.add([entry("open", 1)])
    assert str(path) in str(refusal.value)
    assert path.read_bytes() == before


def test_reading_a_missing_file_does_not_make_it(tmp_path):
    with pytest.raises(StorageError, match="no data file"):
        SnapshotStore(tmp_path / "typo.db")
    assert not list(tmp_path.iterdir())


WRITER = """
import sys
sys.path.insert(0, sys.argv[1])
from world import SnapshotStore, entry
entries = [entry("open", seed, sys.argv[3]) for seed in range(60)]
print(flush=True), input()
with SnapshotStore(sys.argv[2], create=True) as store:
    for one in entries:
        store.add([one])
"""


def test_two_writers_at_once_both_succeed(tmp_path, request):
    command = [sys.executable, "-c", WRITER, request.config.rootpath / "test", tmp_path / "d.db"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([*command, "a"], **pipes) as one,
        subprocess.Popen([*command, "b"], **pipes) as other,
    ):
        for writer in (one, other):
            writer.stdout.readline()
        for writer in (one, other):
            writer.stdin.write(b"\n")
            writer.stdin.flush()
    assert (one.returncode, other.returncode) == (0, 0)
    with SnapshotStore(tmp_path / "d.db") as store:
        assert store.counts() == {"open": 120}
