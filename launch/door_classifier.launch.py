"""Runs door_classifier, and starts it again if it dies."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription

from launch import LaunchDescription


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("model", description="The model file."),
            IncludeLaunchDescription(
                str(Path(__file__).with_name("node.launch.py")),
                launch_arguments=[("tc_executable", "door_classifier")],
            ),
        ]
    )
