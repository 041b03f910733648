import pytest

from needs import need


@pytest.fixture(autouse=True, scope="session")
def bag_library():
    need("rosbags")
