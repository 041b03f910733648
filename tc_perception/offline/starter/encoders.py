"""The ONNX encoders that are made from DINOv2-small, and where its weights come from."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.numpy import load_file

from tc_perception.errors import StorageError
from tc_perception.offline.starter.dinov2 import PATCH, WIDTH, Graph

REPOSITORY, WEIGHTS_FILE = "facebook/dinov2-small", "model.safetensors"
FRAME_SIZE, DOORWAY_SIZE = (224, 224), (98, 168)
Weights = dict[str, np.ndarray]


def load_weights(path: Path | None = None) -> Weights:
    """From a file or its folder, or else from the Hugging Face Hub, through its cache."""
    file = _download() if path is None else path.expanduser()
    file = file / WEIGHTS_FILE if file.is_dir() else file
    try:
        weights = load_file(file)
    except (OSError, SafetensorError) as error:
        raise StorageError(
            f"Cannot read {file} ({error}). Download {WEIGHTS_FILE} of {REPOSITORY} again."
        ) from error
    if np.shape(weights.get("embeddings.mask_token", ())) != (1, WIDTH):
        raise StorageError(f"{file} is another network. Give {WEIGHTS_FILE} of {REPOSITORY}.")
    return weights


def frame_encoder(weights: Weights) -> bytes:
    """The mean of the patch tokens, weighted towards the middle of the picture.

    The class token says which room this is. The patches that the robot faces say whether the way
    is free.
    """
    graph = Graph(weights, FRAME_SIZE)
    pooling = [_bell(FRAME_SIZE, 0.5, 0.2)]
    return graph.serialised(graph.add("MatMul", pooling, graph.tokens()))


def doorway_encoder(weights: Weights, projection: np.ndarray | None = None) -> bytes:
    """The doorway's top, middle and foot as one unit vector, then the affine `projection`.

    That is a matrix whose last row is the offset.
    """
    graph = Graph(weights, DOORWAY_SIZE, int8=True)
    pooling = [_bell(DOORWAY_SIZE, height, 0.15) for height in (0.2, 0.5, 0.85)]
    pooled = graph.add("Flatten", graph.add("MatMul", pooling, graph.tokens()), axis=0)
    output = graph.add("LpNormalization", pooled)
    if projection is not None:
        output = graph.add("Gemm", output, projection[:-1], projection[-1])
    return graph.serialised(output)


def _bell(size: tuple[int, int], height: float, spread: float) -> np.ndarray:
    """Gaussian weights for the tokens, about a point on the picture's upright centre line."""
    x, y = np.meshgrid(*((np.arange(side // PATCH) + 0.5) * PATCH / side for side in size))
    weights = np.exp(-0.5 * (((x - 0.5) / 0.2) ** 2 + ((y - height) / spread) ** 2))
    return np.append(0, weights / weights.sum())


def _download() -> Path:
    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS_FILE))
    except Exception as error:  # The client's errors vary with its version and HTTP library.
        raise StorageError(
            f"Cannot download {REPOSITORY} from huggingface.co. Check the connection, or fetch its "
            f"{WEIGHTS_FILE} elsewhere and give it with --weights. ({error})"
        ) from error
