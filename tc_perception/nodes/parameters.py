"""ROS parameters made from the settings: described, validated, and read-only unless live."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import Field, fields
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from tc_perception.errors import TCError
from tc_perception.settings import S, Settings, allowed, checked


class Parameters:
    """`on_change` gets the checked new values, and refuses them by raising a TCError."""

    def __init__(
        self,
        node: Node,
        groups: Sequence[type[Settings]],
        on_change: Callable[[dict[str, Any]], None],
    ) -> None:
        self._specs = {spec.name: spec for group in groups for spec in fields(group)}
        self._on_change = on_change
        self.values = {name: _declare(node, spec) for name, spec in self._specs.items()}
        node.add_on_set_parameters_callback(self._set)

    def __getitem__(self, group: type[S]) -> S:
        return group.pick(self.values)

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            own = (parameter for parameter in parameters if parameter.name in self._specs)
            changes = {p.name: checked(self._specs[p.name], p.value) for p in own}
            self._on_change(changes)
        except TCError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.values |= changes
        return SetParametersResult(successful=True)


def overriding_arguments() -> list[str]:
    """The command line's `-p` rules and launch's arguments, to be given to the node as its own.

    ROS lets a file's section with the node's name beat both, but a node's own arguments beat every
    file. Launch writes its arguments under `/**` in a last parameter file.
    """
    options = list(pairwise(sys.argv))
    files = [value for option, value in options if option == "--params-file"]
    last = yaml.safe_load(Path(files[-1]).read_bytes()) if len(files) > 1 else None
    launch_file = ("--params-file", files[-1]) if list(last or ()) == ["/**"] else None
    arguments = ["--ros-args"]
    for option in options:
        if option[0] in ("-p", "--param") or option == launch_file:
            arguments += option
    return arguments


def _declare(node: Node, spec: Field[Any]) -> Any:
    # Typed dynamically, so that `hold:=3` is as good as 3.0 and a mistake gets our own message.
    descriptor = ParameterDescriptor(
        description=spec.metadata["description"],
        additional_constraints=allowed(spec),
        read_only=not spec.metadata["live"],
        dynamic_typing=True,
    )
    default = None if spec.default == () else spec.default
    value = node.declare_parameter(spec.name, default, descriptor).value
    return spec.default if value is None else checked(spec, value)
