import pytest

from simulator import Office


@pytest.fixture(scope="module")
def office():
    with Office(160, 120) as office:
        yield office
