"""Builds tf2_msgs for the ROS 2 wheels, which lack it: `python tools/make_tf2_msgs.py FOLDER`.

Put FOLDER on PYTHONPATH afterwards. Needs catkin_pkg, gcc, g++ and Python's headers.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import rosidl_cli.entry_points
from rosidl_cli.command.generate.api import generate

PREFIX = Path(sys.prefix)
SUPPORTS = ("rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c")
GENERATORS = (
    ("types", "c"),
    ("types", "py[typesupport_implementations: [rosidl_typesupport_c]]"),
    ("typesupports", "fastrtps_c"),
    ("typesupports", "introspection_c"),
    ("typesupports", f"c[typesupport_implementations: [{', '.join(SUPPORTS)}]]"),
)


def unique_entry_points(group, *, specs=None, strict=False):
    """The wheels list each entry point twice, which rosidl refuses."""
    return {e.name: e for e in entry_points(group=group) if not specs or e.name in specs}


def write_sources(package):
    rosidl_cli.entry_points.get_entry_points = unique_entry_points
    os.environ["AMENT_PREFIX_PATH"] = sys.prefix
    (package / "msg").mkdir(parents=True)
    (package / "msg/TFMessage.msg").write_text("geometry_msgs/TransformStamped[] transforms\n")
    used = ("geometry_msgs", "std_msgs", "builtin_interfaces")
    for kind, generator in GENERATORS:
        generate(
            package_name="tf2_msgs",
            interface_files=[f"{package}:msg/TFMessage.msg"],
            output_path=package,
            include_paths=[PREFIX / "share" / name for name in used],
            **{kind: [generator]},
        )
        if generator == "c":  # introspection_c writes a file of the same name.
            detail = package / "msg/detail"
            (detail / "tf_message__type_support.c").rename(detail / "plain.c")
    (package / "__init__.py").touch()


def compile_sources(package):
    def gcc(*arguments):
        subprocess.run(["gcc", "-shared", "-fPIC", "-w", *arguments], cwd=package, check=True)

    includes = [package.parent, PREFIX / "include", *(PREFIX / "include").iterdir()]
    includes += [sysconfig.get_path("include"), np.get_include()]
    parts = ("rosidl_generator_c", "rosidl_generator_py", *SUPPORTS)
    libraries = [f"geometry_msgs__{part}" for part in parts]
    libraries += [*SUPPORTS, "rosidl_typesupport_c", "rosidl_runtime_c", "rcutils", "fastcdr"]
    first, second = (f"libtf2_msgs__{support}.so" for support in SUPPORTS)
    gcc(
        *package.rglob("*.c"),
        *package.rglob("*.cpp"),
        *(f"-I{folder}" for folder in includes),
        f"-L{PREFIX}/lib",
        *(f"-l{name}" for name in (*libraries, "stdc++")),
        f"-o{first}",
    )
    # ROS opens both type supports by name. An empty module that links them has them loaded already.
    (package / second).symlink_to(first)
    link = "-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", f"-l:{first}", f"-l:{second}"
    gcc(*link, "-otf2_msgs_s__rosidl_typesupport_c.so")


if __name__ == "__main__":
    package = Path(sys.argv[1]).resolve() / "tf2_msgs"
    shutil.rmtree(package, ignore_errors=True)
    write_sources(package)
    compile_sources(package)
