"""A model to and from the header and arrays of a model file."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.layout import GRID, ONNX_PREFIX, Layout, onnx_path
from tc_perception.learning.clustering.clusters import TaskClusters
from tc_perception.pipeline.model import POOLED, Expert, Model, learner_class
from tc_perception.storage.model_file import open_model_file, write_model_file


def save_model(model: Model, path: str | Path) -> None:
    header = {
        "task": model.task,
        "learner": model.learner,
        "layout": asdict(model.layout),
        "reach": model.reach,
        "doors": list(model.experts),
        "summary": model.summary,
    }
    arrays: dict[str, Any] = {"grids": model.grids}
    for number, expert in enumerate(model.experts.values()):
        arrays[f"rows{number}"] = expert.rows
        arrays[f"viewpoints{number}"] = expert.viewpoints
        arrays |= _prefixed(f"expert{number}.", expert.learner.state())
    if model.clusters is not None:
        arrays |= _prefixed("clusters.", model.clusters.state())
    write_model_file(path, header, arrays)


def load_model(path: str | Path, *, with_clusters: bool = False) -> Model:
    """Read and check a model. The task clusters are needed only to train again."""
    path = Path(path).expanduser()
    with open_model_file(path) as (header, arrays):
        layout = _with_network_beside(Layout(**header["layout"]), path)
        grids = arrays["grids"].reshape(-1, GRID, GRID, 3)
        experts = {}
        for number, door in enumerate(header["doors"]):
            state = _under(f"expert{number}.", arrays)
            learner = learner_class(header["learner"]).from_state(state, layout)
            learner.assess(np.full((1, layout.width), 0.5, np.float32))
            viewpoints = arrays[f"viewpoints{number}"].astype(float).reshape(-1, 4)
            experts[door] = Expert(learner, arrays[f"rows{number}"], viewpoints)
        if POOLED not in experts:
            raise ValueError("it has no pooled learner")
        clusters = None
        if with_clusters and (state := _under("clusters.", arrays)):
            clusters = TaskClusters.from_state(state)
        task, learner, reach = header["task"], header["learner"], float(header["reach"])
        return Model(task, learner, layout, reach, experts, grids, clusters, header["summary"])


def _with_network_beside(layout: Layout, model: Path) -> Layout:
    """An ONNX encoder that is not where it was at training is looked for beside the model."""
    network = onnx_path(layout.encoder)
    if network is None or Path(network).exists():
        return layout
    return replace(layout, encoder=f"{ONNX_PREFIX}{model.resolve().with_name(Path(network).name)}")


def _prefixed(prefix: str, state: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {prefix + name: array for name, array in state.items()}


def _under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
