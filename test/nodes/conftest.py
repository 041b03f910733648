import pytest

from needs import lacks

collect_ignore_glob = ["test_*.py"] if lacks("rclpy") else []


@pytest.fixture
def robots(tmp_path):
    from graph import Robot

    made = []
    yield lambda: made.append(Robot(tmp_path)) or made[-1]
    for robot in made:
        robot.close()


@pytest.fixture
def robot(robots):
    return robots()
