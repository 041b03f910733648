"""The ONNX encoders that are made from DINOv2-small, and where its weights come from."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.numpy import load_file

from tc_perception.errors import StorageError
from tc_perception.offline.starter.dinov2 import PATCH, Graph

REPOSITORY, WEIGHTS_FILE = "facebook/dinov2-small", "model.safetensors"
ARRAYS, PARAMETERS = 223, 22_056_576
FRAME_SIZE, DOORWAY_SIZE = (224, 224), (98, 168)
# The pixels dropped at each side of a doorway's crop, whose margin is wider than the network needs.
DOORWAY_TRIM = 9
HEIGHTS = (0.2, 0.5, 0.85)
Weights = dict[str, np.ndarray]


class Head(NamedTuple):
    """Two affine maps, each a matrix whose last row is the offset.

    `scores` takes the features to scores, which tanh bounds. `projection` takes the features and
    those scores to the vector.
    """

    scores: np.ndarray
    projection: np.ndarray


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
    if (len(weights), sum(array.size for array in weights.values())) != (ARRAYS, PARAMETERS):
        raise StorageError(f"{file} is another network. Give {WEIGHTS_FILE} of {REPOSITORY}.")
    return weights


def frame_encoder(weights: Weights) -> bytes:
    """The mean of the patch tokens, weighted towards the middle of the picture.

    The class token says which room this is. The patches that the robot faces say whether the way
    is free.
    """
    graph = Graph(weights, FRAME_SIZE)
    pooling = [_bell(FRAME_SIZE, (0, 0.5), (0.2, 0.2))]
    return graph.serialised(graph.add("MatMul", pooling, graph.tokens()))


def doorway_encoder(weights: Weights, head: Head | None = None) -> bytes:
    """Without a `head`, it gives the features, as one unit vector.

    They are means of the patch tokens: of the doorway's middle at three HEIGHTS, of its jambs at
    those heights, and of the whole crop.
    """
    graph = Graph(weights, DOORWAY_SIZE, int8=True, trim=DOORWAY_TRIM)
    pooling = [
        _bell(DOORWAY_SIZE, (aside, height), (spread, 0.15))
        for aside, spread in ((0, 0.2), (0.45, 0.1))
        for height in HEIGHTS
    ]
    pooling.append(_bell(DOORWAY_SIZE, (0, 0), (np.inf, np.inf)))
    pooled = graph.add("Flatten", graph.add("MatMul", pooling, graph.tokens()), axis=0)
    features = graph.add("LpNormalization", pooled)
    if head is None:
        return graph.serialised(features)
    scores = graph.add("Tanh", graph.add("Gemm", features, head.scores[:-1], head.scores[-1]))
    both = graph.add("Concat", features, scores, axis=1)
    return graph.serialised(graph.add("Gemm", both, head.projection[:-1], head.projection[-1]))


def _bell(
    size: tuple[int, int], centre: tuple[float, float], spread: tuple[float, float]
) -> np.ndarray:
    """Gaussian weights for the tokens. x counts outwards from the centre line, and y downwards."""
    x, y = np.meshgrid(*((np.arange(side // PATCH) + 0.5) * PATCH / side for side in size))
    offsets = (np.dstack([abs(x - 0.5), y]) - centre) / spread
    weights = np.exp(-0.5 * (offsets**2).sum(2))
    return np.append(0, weights / weights.sum())


def _download() -> Path:
    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS_FILE))
    except Exception as error:  # The client's errors vary with its version and HTTP library.
        raise StorageError(
            f"Cannot download {REPOSITORY} from huggingface.co. Check the connection, or fetch its "
            f"{WEIGHTS_FILE} elsewhere and give it with --weights. ({error})"
        ) from error
