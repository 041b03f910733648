from dataclasses import replace

import pytest

from tc_perception.errors import StorageError
from tc_perception.storage.store import SnapshotStore
from world import entry


@pytest.fixture
def store(tmp_path):
    with SnapshotStore(tmp_path / "d.db", create=True) as store:
        store.add([entry("open", 1, "person")])
        store.add([entry("open", n, f"drive {n}", self_labelled=True) for n in (2, 3)])
        yield store


def overwriting(**changes):
    return lambda store: store.overwrite([replace(list(store.snapshots())[1], **changes)])


@pytest.mark.parametrize(
    ("change", "own"),
    [
        (lambda store: store.relabel([2], "closed"), [3]),
        (lambda store: store.accept([2]), [3]),
        (overwriting(confirmed=True), [3]),
        (overwriting(label="closed"), [3]),
        (overwriting(self_labelled=False), [3]),
        (overwriting(pending=True), [2, 3]),
        (lambda store: store.delete([2]), [2, 3]),
    ],
)
def test_a_label_that_a_person_decides_on_is_theirs(store, change, own):
    change(store)
    assert [each.id for each in store.self_labelled()] == own


def test_erasing_frees_only_what_the_robot_labelled(store):
    store.erase([1, 2])
    assert [s.id for s in store.snapshots(pending=True, deleted=True)] == [1, 3]
    assert (list(store.picture_sizes()), store.counts()) == ([1, 3], {"open": 2})
    assert len(store.tallies()) == 2
    with pytest.raises(StorageError):
        store.picture(2)


def test_a_file_that_is_erased_as_it_is_filled_stops_growing(store):
    sizes = []
    for number in range(10, 90):
        (new,) = store.add([entry("open", number, f"drive {number}", self_labelled=True)])
        store.erase([new - 1])
        sizes.append(store.path.stat().st_size)
    assert sizes[-1] <= max(sizes[:20])
