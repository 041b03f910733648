"""Metadata lives here, not in pyproject.toml, so that colcon finds the executables and tests."""

import re
from pathlib import Path

from setuptools import find_packages, setup

NAME = "tc_perception"
HERE = Path(__file__).parent
VERSION = re.search(r"<version>(.+)</version>", (HERE / "package.xml").read_text()).group(1)


def shared(folder):
    files = sorted(f"{folder}/{path.name}" for path in (HERE / folder).glob("*.*"))
    return f"share/{NAME}/{folder}", files


setup(
    name=NAME,
    version=VERSION,
    description="Teach a robot to tell open doors from closed ones with a handful of snapshots",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["py.typed", "recording/*", "templates/*", "*.npz"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *map(shared, ("launch", "config", "models")),
    ],
    install_requires=[
        "click>=8",
        "jinja2>=3",
        "joblib>=0.17",
        "lz4>=4",
        "matplotlib>=3.5",
        "mcap>=1.2.1,<2",
        "numpy>=1.21",
        "opencv-python-headless>=4.5",
        "pillow>=9",
        "pyyaml>=5.4",
        "rich>=11",
        "rosbags>=0.11.9,<0.12",
        "scipy>=1.8",
        "zstandard>=0.19",
    ],
    extras_require={
        "onnx": ["onnxruntime>=1.16"],
        "starter": ["huggingface_hub>=0.20", "onnx>=1.14", "onnxruntime>=1.16", "safetensors>=0.4"],
        "test": ["hypothesis", "onnx", "onnxruntime", "pytest", "scikit-learn"],
    },
    entry_points={
        "console_scripts": [
            f"tc-perception = {NAME}.cli:main",
            f"door_classifier = {NAME}.nodes.door_classifier:main",
            f"snapshot_collector = {NAME}.nodes.snapshot_collector:main",
        ]
    },
)
