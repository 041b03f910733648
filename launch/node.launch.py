"""What both nodes' launch files share. Include one of those, and not this.

An argument left empty is not passed on, so the value in the config file stands.
"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

CONFIG = Path(__file__).parents[1] / "config"
SETTINGS = {
    "config": "Parameter file. Without it, the package's own for this node.",
    "doors": "YAML file of named doors.",
    "namespace": "The robot's namespace.",
    "use_sim_time": "true to follow /clock.",
}
TOPICS = {
    "image": "The camera's topic: Image or CompressedImage.",
    "camera_info": "The camera's CameraInfo topic. Without it, the one beside the image's.",
    "sonar": "The sonar ring's topic.",
    "pose": "The topic of the pose in the map frame, such as amcl_pose.",
    "odom": "The odometry topic.",
    "map": "The occupancy grid's topic.",
}
TF_TOPICS = {
    "tf": "The TF topic. Without it, tf in the namespace, as in Nav2.",
    "tf_static": "The static TF topic. Without it, tf_static in the namespace.",
}
OWN_PARAMETERS = {"door_classifier": ("model",), "snapshot_collector": ("data", "model", "label")}
TYPES = {"use_sim_time": bool}


def make_node(context):
    given = context.launch_configurations
    executable = given["tc_executable"]
    config = Path(given["config"] or CONFIG / f"{executable}.yaml").expanduser()
    if not config.is_file():  # launch_ros would only warn, and run on the defaults.
        raise FileNotFoundError(f"The config file {config} does not exist.")
    # Typed, or the label `no` would become false.
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=TYPES.get(name, str))
        for name in (*OWN_PARAMETERS[executable], "doors", "use_sim_time")
        if given[name]
    }
    remappings = [(name, given[name]) for name in TOPICS if given[name]]
    remappings += [(f"/{name}", given[name] or name) for name in TF_TOPICS]
    node = Node(
        package="tc_perception",
        executable=executable,
        namespace=given["namespace"] or None,
        parameters=[config, overrides],
        remappings=remappings,
        # Nav2 keeps a dead classifier's last mask, until the next one publishes a clean mask.
        respawn=executable == "door_classifier",
        respawn_delay=1.0,
        output="screen",
    )
    return [node]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in (SETTINGS | TOPICS | TF_TOPICS).items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=make_node)])
