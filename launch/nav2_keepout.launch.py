"""Runs door_classifier beside Nav2, with the server that points a KeepoutFilter at its mask.

The server has its own lifecycle manager: under Nav2's, its death would stop all of Nav2.
"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from launch import LaunchDescription

HERE = Path(__file__).parent
SERVER = "door_filter_info_server"
KEEPOUT_FILTER = 0


def make_nodes(context):
    given = context.launch_configurations
    namespace = given["namespace"] or None
    # Before Kilted, the costmap would look for a relative mask topic under global_costmap/.
    root = make_namespace_absolute(prefix_namespace(given.get("ros_namespace"), namespace)) or ""
    clock = {"use_sim_time": ParameterValue(LaunchConfiguration("use_sim_time"), value_type=bool)}

    def node(package, executable, name, parameters, **options):
        return Node(
            package=package,
            executable=executable,
            name=name,
            namespace=namespace,
            parameters=[parameters | (clock if given["use_sim_time"] else {})],
            **options,
        )

    info = {
        "type": KEEPOUT_FILTER,
        "filter_info_topic": "door/filter_info",
        "mask_topic": f"{root.rstrip('/')}/door/keepout_mask",
        "base": 0.0,
        "multiplier": 1.0,
    }
    manager = {"autostart": True, "node_names": [SERVER]}
    return [
        node("nav2_map_server", "costmap_filter_info_server", SERVER, info, respawn=True),
        node("nav2_lifecycle_manager", "lifecycle_manager", "door_lifecycle_manager", manager),
        node(
            "rviz2",
            "rviz2",
            "door_rviz",
            {},
            arguments=["-d", str(HERE.parent / "config" / "doors.rviz")],
            remappings=[("map", given["map"] or "map"), ("/tf", "tf"), ("/tf_static", "tf_static")],
            condition=IfCondition(LaunchConfiguration("rviz")),
        ),
    ]


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("model", description="The model file."),
            DeclareLaunchArgument("doors", description="YAML file of named doors."),
            DeclareLaunchArgument(
                "pose", default_value="amcl_pose", description="The topic of the robot's pose."
            ),
            DeclareLaunchArgument("rviz", default_value="false", description="true to open RViz."),
            IncludeLaunchDescription(
                str(HERE / "door_classifier.launch.py"),
                launch_arguments=[("model", LaunchConfiguration("model"))],
            ),
            OpaqueFunction(function=make_nodes),
        ]
    )
