"""Follows a model file, so that a node takes a new model without a restart."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tc_perception.errors import TCError
from tc_perception.fault import Fault
from tc_perception.nodes.memory import release_free_memory
from tc_perception.pipeline.model import Model
from tc_perception.pipeline.model_io import load_model


class ModelWatcher:
    """`use_model` gets each new model, and refuses one that does not fit by raising a TCError."""

    def __init__(self, use_model: Callable[[Model], None], log: Callable[[str], Any]) -> None:
        self._use_model, self._log = use_model, log
        self._path: Path | None = None
        self._signature: tuple[int, ...] | None = None
        self._fault: Fault | None = None
        self.in_use: dict[str, Any] = {}

    @property
    def faults(self) -> list[Fault]:
        return [self._fault] if self._fault else []

    def load(self, path: str | Path) -> None:
        """Take the model at `path` now and follow that file, or raise and change nothing."""
        path = Path(path).expanduser()
        signature = file_signature(path)
        model = load_model(path)
        self._use_model(model)
        release_free_memory()
        self._path, self._signature, self._fault = path, signature, None
        self.in_use = {
            "model": path,
            "task": model.task,
            "learner": model.learner,
            "encoder": model.layout.encoder,
            "snapshots": len(model.grids),
            "trained": model.summary.get("trained", ""),
        }
        self._log(
            f"Using the model {path}: {', '.join(model.labels)}, from {len(model.grids)} snapshots."
        )
        if not model.summary.get("can_decide", True):
            message = "The model cannot tell its classes apart, so it abstains. Collect more."
            self._fault = Fault("model", "abstains", message, serious=False)

    def wait_for(self, path: str | Path) -> None:
        """Follow a file that may not be there yet."""
        self._path, self._signature = Path(path).expanduser(), None
        self.poll()

    def poll(self) -> None:
        if self._path is None or (signature := file_signature(self._path)) == self._signature:
            return
        self._signature = signature
        try:
            self.load(self._path)
        except TCError as error:
            consequence = "The previous model stays in use." if self.in_use else "Waiting for it."
            self._fault = Fault("model", str(error), f"{error} {consequence}", not self.in_use)


def file_signature(path: Path) -> tuple[int, ...]:
    try:
        stat = path.stat()
    except OSError:
        return ()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
