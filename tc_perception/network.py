"""An image network in an ONNX file: its identity, its shape, and running it on one thread."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.errors import MissingLibraryError, SettingsError

DEFAULT_SIDE = 224
MAX_SIDE = 2048
MAX_WIDTH = 8192
MAX_FILE_BYTES = 2**30


class Network:
    """Maps a picture of `size` (width, height) to `width` values. Get one from `open_network`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        contents = path.read_bytes()
        self.digest = hashlib.sha256(contents).hexdigest()
        self._session = _start_session(path, contents)
        inputs = self._session.get_inputs()
        self.size = _input_size(path, inputs)
        self._input = inputs[0].name
        self._output = self._session.get_outputs()[0].name
        self.width = self.run(np.zeros((1, 3, *self.size[::-1]), np.float32)).size
        if not 0 < self.width <= MAX_WIDTH:
            raise SettingsError(
                f"The first output of {path} has {self.width} values, but an embedding has 1 to "
                f"{MAX_WIDTH}. Export the network with a pooled output first."
            )

    def run(self, batch: np.ndarray) -> np.ndarray:
        """The first output for a 1x3xHxW float32 batch, as flat float32."""
        try:
            (output,) = self._session.run([self._output], {self._input: batch})
            return np.asarray(output, np.float32).ravel()
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise SettingsError(f"{self.path} fails on a picture: {error}") from error


def open_network(path: str | Path) -> Network:
    """The network in a file. It is loaded once, and again only if the file changes."""
    file = Path(path).expanduser().absolute()
    try:
        if not file.is_file():
            raise SettingsError(
                f"There is no ONNX file at {file}. Name one as onnx:FILE; "
                "`tc-perception starter` makes one. A model's own may lie in the model's folder."
            )
        status = file.stat()
        if status.st_size > MAX_FILE_BYTES:
            raise SettingsError(f"{file} is past the limit of {MAX_FILE_BYTES // 2**20} MB.")
        return _load(file.resolve(), status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise SettingsError(f"Cannot read {file}: {error.strerror}.") from error


@lru_cache(maxsize=2)
def _load(path: Path, *_version: int) -> Network:
    return Network(path)


def _start_session(path: Path, contents: bytes) -> Any:
    """Load the same bytes that were hashed, so that the digest covers all of the weights."""
    try:
        import onnxruntime
    except ImportError as error:
        raise MissingLibraryError("An ONNX encoder", "onnxruntime") from error
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(contents, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise SettingsError(
            f"{path} is damaged, or is not an ONNX network with its weights in the one file. "
            f"Export it again. ({str(error).strip()})"
        ) from error


def _input_size(path: Path, inputs: list[Any]) -> tuple[int, int]:
    """The input's (width, height). A dynamic dimension takes its default."""
    if len(inputs) == 1 and inputs[0].type == "tensor(float)" and len(inputs[0].shape) == 4:
        defaults = (1, 3, DEFAULT_SIDE, DEFAULT_SIDE)
        batch, channels, height, width = (
            given if isinstance(given, int) else default
            for given, default in zip(inputs[0].shape, defaults, strict=True)
        )
        if (batch, channels) == (1, 3) and 0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE:
            return width, height
    found = ", ".join(f"{each.type} {each.shape}" for each in inputs) or "nothing"
    raise SettingsError(
        f"{path} takes {found}, but an encoder takes one float32 input of shape 1x3xHxW, "
        f"at most {MAX_SIDE} pixels a side."
    )
