import pytest

from needs import lacks

collect_ignore_glob = ["test_*.py"] if lacks("mujoco") else []


@pytest.fixture(scope="module")
def office():
    from simulator import Office

    with Office(160, 120) as office:
        yield office
