"""Runs snapshot_collector."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription

from launch import LaunchDescription


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("data", description="The data file. Created if it is missing."),
            DeclareLaunchArgument(
                "model", default_value="", description="Where re-clustering writes the model."
            ),
            DeclareLaunchArgument("label", default_value="", description="The first label."),
            IncludeLaunchDescription(
                str(Path(__file__).with_name("node.launch.py")),
                launch_arguments=[("tc_executable", "snapshot_collector")],
            ),
        ]
    )
