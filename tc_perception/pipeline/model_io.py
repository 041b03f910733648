"""A model to and from the header and arrays of a model file."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.layout import GRID, ONNX_PREFIX, Layout, onnx_path
from tc_perception.learning.abstaining import AbstainingClassifier
from tc_perception.learning.clustering.clusters import TaskClusters
from tc_perception.pipeline.model import POOLED, DoorModel, Model, learner_class
from tc_perception.pipeline.model_migration import from_format_1
from tc_perception.storage.model_file import open_model_file, write_model_file
from tc_perception.view import WHOLE_FRAME, View

CACHED_CLASSIFIERS = 8


def save_model(model: Model, path: str | Path, keep_previous: bool = False) -> None:
    header = {
        "task": model.task,
        "learner": model.learner,
        "layout": asdict(model.layout),
        "reach": model.reach,
        "doors": list(model.door_models),
        "by_echo": [door for door, each in model.door_models.items() if each.by_echo],
        "view": model.view,
        "mounted": model.mounted,
        "summary": model.summary,
    }
    arrays: dict[str, Any] = {"grids": model.grids}
    for number, door_model in enumerate(model.door_models.values()):
        arrays[f"rows{number}"] = door_model.rows
        arrays[f"viewpoints{number}"] = door_model.viewpoints
        arrays |= _prefixed(f"expert{number}.", door_model.classifier.state())
    if model.closed_check:
        arrays |= _prefixed("closed_check.", model.closed_check.state())
    if model.clusters is not None:
        arrays |= _prefixed("clusters.", model.clusters.state())
    write_model_file(path, header, arrays, keep_previous)


def load_model(path: str | Path, *, with_clusters: bool = False) -> Model:
    """Read and check a model. The task clusters are needed only to train again."""
    path = Path(path).expanduser()
    with open_model_file(path) as (header, arrays):
        layout = _with_network_beside(Layout(**header["layout"]), path)
        grids = arrays["grids"].reshape(-1, GRID, GRID, 3)
        version, door_models, clusters = header["version"], {}, None
        if (with_clusters or version == 1) and (state := _under("clusters.", arrays)):
            clusters = TaskClusters.from_state(state)
            if version == 1:  # Their features have changed, so no task counts as known.
                clusters.digests = ("",) * len(clusters.names)
        states = [_under(f"expert{number}.", arrays) for number in range(len(header["doors"]))]
        if version == 1:
            states = [from_format_1(state, layout, clusters) for state in states]

        @lru_cache(maxsize=CACHED_CLASSIFIERS)
        def classifier(number: int) -> AbstainingClassifier:
            return learner_class(header["learner"]).from_state(states[number], layout)

        for number, door in enumerate(header["doors"]):
            classifier(number).assess(np.full((1, layout.width), 0.5, np.float32))
            viewpoints = arrays[f"viewpoints{number}"].astype(float).reshape(-1, 4)
            rows, by_echo = arrays[f"rows{number}"], door in header.get("by_echo", ())
            door_models[door] = DoorModel(partial(classifier, number), rows, viewpoints, by_echo)
        if POOLED not in door_models:
            raise ValueError("it has no pooled classifier")
        kind, region = header.get("view", WHOLE_FRAME)
        check = _under("closed_check.", arrays)
        return Model(
            header["task"],
            header["learner"],
            layout,
            float(header["reach"]),
            door_models,
            grids,
            clusters,
            header["summary"],
            version,
            View(kind, tuple(region)),
            bool(header.get("mounted")),
            learner_class(header["learner"]).from_state(check, layout) if check else None,
        )


def _with_network_beside(layout: Layout, model: Path) -> Layout:
    """An ONNX encoder that is not where it was at training is looked for beside the model."""
    network = onnx_path(layout.encoder)
    if network is None:
        return layout
    beside = model.resolve().with_name(Path(network).name)
    if Path(network) == beside or _has_digest(Path(network), layout.digest):
        return layout
    return replace(layout, encoder=f"{ONNX_PREFIX}{beside}")


def _has_digest(network: Path, digest: str) -> bool:
    try:
        return network.is_file() and hashlib.sha256(network.read_bytes()).hexdigest() == digest
    except OSError:
        return False


def _prefixed(prefix: str, state: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {prefix + name: array for name, array in state.items()}


def _under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
