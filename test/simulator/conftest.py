import pytest

from needs import need

need("mujoco")


@pytest.fixture(scope="module")
def office():
    from simulator import Office

    with Office(160, 120) as office:
        yield office
