"""Writes the starter model, from the shipped examples and the network's weights."""

from __future__ import annotations

import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.errors import SettingsError, StorageError
from tc_perception.labels import NO_DOOR
from tc_perception.layout import ONNX_PREFIX, Layout
from tc_perception.offline.starter.encoders import (
    REPOSITORY,
    Head,
    doorway_encoder,
    frame_encoder,
    load_weights,
)
from tc_perception.offline.training.dataset import Dataset
from tc_perception.offline.training.fitting import fit_model
from tc_perception.offline.training.starter_examples import StarterExamples
from tc_perception.offline.training.train import model_at
from tc_perception.pipeline.model_io import save_model
from tc_perception.progress import Progress, quietly
from tc_perception.sensing.encoders import encode
from tc_perception.storage.atomic import replacing
from tc_perception.storage.tasks import DOOR
from tc_perception.view import DOORWAY, View

SHIPPED = Path(__file__).with_name("simulated_doors.npz")
# The least cosine between the shipped vector of a picture and the one that is computed here.
MIN_AGREEMENT = 0.98


def write_starter(
    out: Path, weights: Path | None = None, progress: Progress = quietly
) -> dict[str, Any]:
    """Write the model and its ONNX file, and give the summary. A model at `out` is kept."""
    started, out = time.monotonic(), out.expanduser()
    if out.is_dir() or out.suffix.lower() == ".onnx":
        raise SettingsError(f"{out} cannot be the model file. Give a name such as door.tcm.")
    old, network = model_at(out), out.with_suffix(".onnx")
    progress(f"Reading {REPOSITORY}", 0, 1)
    with np.load(SHIPPED, allow_pickle=False) as shipped:
        head = Head(shipped["scores"], shipped["projection"])
        contents = doorway_encoder(load_weights(weights), head)
        _check_network(contents, shipped["check_picture"], shipped["check_vector"])
        examples = shipped["X"].astype(np.float32), shipped["y"], shipped["grids"]
    _write_network(network, contents)
    starter = StarterExamples(Layout.of(f"{ONNX_PREFIX}{network}"), *examples)
    empty = Dataset([], starter.X[:0], starter.grids[:0], starter.layout, view=View(DOORWAY))
    dataset = replace(empty, task=DOOR.without(NO_DOOR), starter=starter)
    model = fit_model(dataset, progress=progress)
    model = replace(model, summary={**model.summary, "trained": time.time()})
    changed = old is not None and old.summary.get("inputs") != model.summary["inputs"]
    save_model(model, out, keep_previous=changed)
    seconds = round(time.monotonic() - started, 2)
    return {"model": str(out), "network": str(network), **model.summary, "seconds": seconds}


def write_frame_encoder(out: Path, weights: Path | None = None) -> dict[str, Any]:
    out = out.expanduser()
    _write_network(out, frame_encoder(load_weights(weights)))
    return {"network": str(out), "encoder": f"{ONNX_PREFIX}{out}"}


def _check_network(contents: bytes, picture: np.ndarray, expected: np.ndarray) -> None:
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        file.write(contents)
        file.flush()
        agreement = encode(picture, encoder=file.name) @ expected
    if agreement < MIN_AGREEMENT:
        raise StorageError(
            "The network does not give the vectors that the starter was taught with. Use the "
            f"original weights of {REPOSITORY}, or upgrade onnxruntime."
        )


def _write_network(path: Path, contents: bytes) -> None:
    with replacing(path) as file:
        if path.is_file() and path.read_bytes() not in (b"", contents):
            raise StorageError(
                f"{path} is another file, and a model may depend on it. Move it, or choose "
                "another --out."
            )
        file.write(contents)
