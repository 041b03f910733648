"""Every library that the package imports is declared to pip, and to rosdep if apt has it."""

import ast
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[1]
PIP_NAMES = {"PIL": "pillow", "cv2": "opencv-python-headless", "yaml": "pyyaml"}
ROSDEP_KEYS = {"PIL": "python3-pil", "cv2": "python3-opencv"}
# Left out of package.xml, and installed from pip as docs/install.md says.
ONLY_FROM_PIP = {"lz4", "mcap", "onnxruntime", "rosbags", "zstandard"}
ONLY_FROM_PIP |= {"huggingface_hub", "onnx", "safetensors"}  # For `starter` alone.
# Imported only inside a hook that scikit-learn itself calls.
CALLERS = {"sklearn"}


def nodes(file):
    return ast.walk(ast.parse(file.read_text(encoding="utf-8")))


def imported_libraries():
    names = set()
    for file in (ROOT / "tc_perception").rglob("*.py"):
        for node in nodes(file):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"tc_perception"}


def pip_requirements():
    """Those of the package and its extras, without the tests' own."""
    keywords = {n.arg: n.value for n in nodes(ROOT / "setup.py") if isinstance(n, ast.keyword)}
    extras = ast.literal_eval(keywords["extras_require"])
    lines = ast.literal_eval(keywords["install_requires"])
    lines += [line for extra in extras.keys() - {"test"} for line in extras[extra]]
    return {re.match(r"[\w.-]+", line).group() for line in lines}


def test_every_import_is_declared():
    rosdep = {each.text for each in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    libraries = imported_libraries() - CALLERS - rosdep  # A ROS package is its own rosdep key.
    assert {"numpy", "mcap"} <= libraries
    assert {PIP_NAMES.get(name, name) for name in libraries} - pip_requirements() == set()
    keys = {ROSDEP_KEYS.get(name, f"python3-{name}") for name in libraries - ONLY_FROM_PIP}
    assert keys - rosdep == set()
