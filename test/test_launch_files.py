"""That the launch files, the config files and the nodes agree on their names."""

import ast
import re
from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from tc_perception import settings
from tc_perception.doors.door_map import load_doors

ROOT = Path(__file__).parents[1]
GROUPS = {
    "door_classifier": settings.CLASSIFIER_GROUPS,
    "snapshot_collector": settings.COLLECTOR_GROUPS,
}


def tree(path):
    return list(ast.walk(ast.parse((ROOT / path).read_text())))


def strings(path):
    return {node.value for node in tree(path) if isinstance(node, ast.Constant)}


def shared(name):
    """A constant of the shared launch file, read without the `launch` package."""
    assignments = (node for node in tree("launch/node.launch.py") if isinstance(node, ast.Assign))
    return next(ast.literal_eval(a.value) for a in assignments if a.targets[0].id == name)


def config(name):
    return yaml.safe_load((ROOT / "config" / name).read_text())


@pytest.mark.parametrize("node", GROUPS)
def test_each_argument_is_declared_and_is_a_parameter_of_the_node(node):
    own = set(shared("OWN_PARAMETERS")[node])
    assert own | {"doors"} <= {spec.name for group in GROUPS[node] for spec in fields(group)}
    assert own | {node} <= strings(f"launch/{node}.launch.py")
    assert list(config(f"{node}.yaml")) == ["/**"]  # Or a namespaced node would ignore it.


def test_each_remapping_is_a_topic_that_the_nodes_subscribe_to():
    sensors = strings("tc_perception/nodes/inputs.py")
    assert set(shared("TOPICS")) <= sensors | strings("tc_perception/nodes/navigation_inputs.py")


def test_the_costmap_listens_to_our_info_server_and_inflates_the_mask():
    costmap = config("nav2_keepout.yaml")["global_costmap"]["global_costmap"]["ros__parameters"]
    assert costmap["plugins"][-2:] == ["door_keepout", "inflation_layer"]
    topic = costmap["door_keepout"]["filter_info_topic"]
    assert topic.startswith("/")
    assert {topic[1:], "/door/keepout_mask"} <= strings("launch/nav2_keepout.launch.py")


def test_rviz_shows_what_the_classifier_publishes():
    displays = config("doors.rviz")["Visualization Manager"]["Displays"]
    topics = {display["Topic"]["Value"]: display["Topic"] for display in displays}
    assert set(topics) == {"map", "door/keepout_mask", "door/markers", "door/debug_image"}
    published = (ROOT / "tc_perception/nodes/outputs.py").read_text()
    for name, topic in topics.items():
        assert name == "map" or re.search(rf'"(door/)?{name.removeprefix("door/")}"', published)
        assert (topic["Durability Policy"] == "Volatile") == (name == "door/debug_image")


def test_the_example_door_map_loads():
    assert [door.name for door in load_doors(ROOT / "config/doors.yaml")] == ["lab", "loading_bay"]


@pytest.mark.parametrize(
    ("name", "required"),
    [
        ("door_classifier", {"model"}),
        ("snapshot_collector", {"data"}),
        ("nav2_keepout", {"model", "doors"}),
    ],
)
def test_launch_finds_every_argument(name, required):
    pytest.importorskip("launch_ros", reason="the launch packages come with a ROS installation")
    from launch.launch_description_sources import get_launch_description_from_python_launch_file

    path = ROOT / "launch" / f"{name}.launch.py"
    arguments = get_launch_description_from_python_launch_file(str(path)).get_launch_arguments()
    assert {argument.name for argument in arguments if argument.default_value is None} == required
    assert {*shared("SETTINGS"), *shared("TOPICS")} <= {argument.name for argument in arguments}
