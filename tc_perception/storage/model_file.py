"""The model file: a NumPy .npz archive of plain arrays, with a JSON header among them."""

import json
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.errors import StorageError
from tc_perception.storage.atomic import replacing

FORMAT = "tc_perception model"
FORMAT_VERSION = 2
MAX_BYTES = 512 * 2**20
KEPT_MODELS = 3


def previous_path(path: Path, age: int = 1) -> Path:
    """NAME.previous, then NAME.previous.2 and so on."""
    return path.with_name(f"{path.name}.previous" + (f".{age}" if age > 1 else ""))


def write_model_file(
    path: str | Path, header: Mapping[str, Any], arrays: dict[str, Any], keep_previous: bool
) -> None:
    """Write atomically. With `keep_previous`, the file that was there becomes NAME.previous."""
    path = Path(path).expanduser().resolve()
    text = json.dumps({"format": FORMAT, "version": FORMAT_VERSION, **header})
    arrays = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    _check_size(path, sum(np.asarray(array).nbytes for array in arrays.values()))
    with replacing(path) as file:
        np.savez(file, **arrays)
        if keep_previous:
            files = [path, *(previous_path(path, age) for age in range(1, KEPT_MODELS + 1))]
            for newer, older in reversed(list(pairwise(files))):
                if newer.is_file():
                    with replacing(older) as copy:
                        copy.write(newer.read_bytes())
                    shutil.copymode(path, older)


@contextmanager
def open_model_file(path: Path) -> Iterator[tuple[dict[str, Any], Mapping[str, np.ndarray]]]:
    """The header and the arrays. Any error inside the block is reported as a damaged file."""
    if not path.is_file():
        raise StorageError(f"There is no model file {path}. Make one with `tc-perception train`.")
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            if archive.testzip():
                raise ValueError("a checksum is wrong")
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            if header["format"] != FORMAT:
                raise ValueError("its header names another format")
            if header["version"] > FORMAT_VERSION:
                raise StorageError(
                    f"{path} is a model of format {header['version']}, newer than this release's "
                    f"{FORMAT_VERSION}. Upgrade tc_perception."
                )
            yield header, arrays
    except StorageError:
        raise
    except PermissionError as error:
        raise StorageError(f"Cannot read the model {path}: {error.strerror}.") from error
    except Exception as error:  # A damaged archive can fail in zipfile, zlib, NumPy or a learner.
        raise StorageError(
            f"{path} is damaged, or not a tc_perception model ({error}). It was left as it is."
        ) from error


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise StorageError(
            f"The model {path} takes {size // 2**20} MB, past the limit of {MAX_BYTES // 2**20} MB."
        )
