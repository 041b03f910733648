"""Tell open doors from closed ones, taught with a handful of camera and sonar snapshots."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tc_perception.layout import Layout
    from tc_perception.learning.classifier import TCClassifier
    from tc_perception.learning.clustering.clusters import cluster_tasks
    from tc_perception.learning.lifelong.ella import ELLA
    from tc_perception.pipeline.model_io import load_model
    from tc_perception.sensing.encoders import encode

__version__ = "0.1.0"
__all__ = ["ELLA", "Layout", "TCClassifier", "cluster_tasks", "encode", "load_model"]

# Imported on first use, so that the command starts without NumPy, SciPy or OpenCV.
_HOMES = {
    "ELLA": "learning.lifelong.ella",
    "Layout": "layout",
    "TCClassifier": "learning.classifier",
    "cluster_tasks": "learning.clustering.clusters",
    "encode": "sensing.encoders",
    "load_model": "pipeline.model_io",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
