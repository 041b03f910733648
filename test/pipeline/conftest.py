import pytest

from tc_perception.storage.store import SnapshotStore


@pytest.fixture
def store(tmp_path):
    with SnapshotStore(tmp_path / "d.db", create=True) as opened:
        yield opened
