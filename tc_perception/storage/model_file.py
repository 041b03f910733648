"""The model file: a NumPy .npz archive of plain arrays, with a JSON header among them."""

import json
import shutil
import zipfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.errors import StorageError
from tc_perception.layout import GRID, ONNX_PREFIX, Layout, onnx_path
from tc_perception.storage.atomic import replacing
from tc_perception.storage.model import POOLED, Expert, Model, learner_class

FORMAT = "tc_perception model"
FORMAT_VERSION = 1
MAX_BYTES = 512 * 2**20


def previous_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.previous")


def save_model(model: Model, path: str | Path) -> None:
    """Write atomically, and keep the file that was there as NAME.previous."""
    path = Path(path).expanduser().resolve()
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "task": model.task,
        "learner": model.learner,
        "layout": asdict(model.layout),
        "reach": model.reach,
        "doors": list(model.experts),
        "summary": model.summary,
    }
    arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    arrays["grids"] = model.grids
    for number, expert in enumerate(model.experts.values()):
        arrays[f"rows{number}"] = expert.rows
        arrays[f"viewpoints{number}"] = expert.viewpoints
        arrays |= _prefixed(f"expert{number}.", expert.learner.state())
    if model.clusters is not None:
        arrays |= _prefixed("clusters.", model.clusters.state())
    _check_size(path, sum(np.asarray(array).nbytes for array in arrays.values()))

    with replacing(path) as file:
        np.savez(file, **arrays)
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as old, replacing(previous_path(path)) as previous:
                shutil.copyfileobj(old, previous)


def load_model(path: str | Path, *, with_clusters: bool = False) -> Model:
    """Read and check a model. The task clusters are needed only to train again."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise StorageError(f"There is no model file {path}. Make one with `tc-perception train`.")
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            if archive.testzip():
                raise ValueError("a checksum is wrong")
        with np.load(path, allow_pickle=False) as arrays:
            return _read(path, arrays, with_clusters)
    except StorageError:
        raise
    except PermissionError as error:
        raise StorageError(f"Cannot read the model {path}: {error.strerror}.") from error
    except Exception as error:  # A damaged archive can fail in zipfile, zlib, NumPy or a learner.
        raise StorageError(
            f"{path} is damaged, or not a tc_perception model ({error}). It was left as it is."
        ) from error


def _read(path: Path, arrays: Any, with_clusters: bool) -> Model:
    header = json.loads(arrays["header"].tobytes())
    if header["format"] != FORMAT:
        raise ValueError("its header names another format")
    if header["version"] != FORMAT_VERSION:
        raise StorageError(
            f"{path} is a model of format {header['version']}, newer than this release's "
            f"{FORMAT_VERSION}. Upgrade tc_perception."
        )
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
        from tc_perception.learning.clusters import TaskClusters

        clusters = TaskClusters.from_state(state)
    task, learner, reach = header["task"], header["learner"], float(header["reach"])
    return Model(task, learner, layout, reach, experts, grids, clusters, header["summary"])


def _with_network_beside(layout: Layout, model: Path) -> Layout:
    """An ONNX encoder that is not where it was at training is looked for beside the model."""
    network = onnx_path(layout.encoder)
    if network is None or Path(network).exists():
        return layout
    return replace(layout, encoder=f"{ONNX_PREFIX}{model.resolve().with_name(Path(network).name)}")


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise StorageError(
            f"The model {path} takes {size // 2**20} MB, past the limit of {MAX_BYTES // 2**20} MB."
        )


def _prefixed(prefix: str, state: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {prefix + name: array for name, array in state.items()}


def _under(prefix: str, arrays: Any) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
