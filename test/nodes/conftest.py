import os
from importlib.util import find_spec

import pytest

# In CI a missing ROS is a failure, never a skip.
if not find_spec("rclpy") and not os.environ.get("CI"):
    pytest.skip("the node tests need rclpy", allow_module_level=True)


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
