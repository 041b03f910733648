"""Follows the door map's file, so that a node takes new doors without a restart."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tc_perception.doors.door_map import load_doors
from tc_perception.errors import SettingsError
from tc_perception.fault import Fault
from tc_perception.nodes.model_watcher import file_signature
from tc_perception.pipeline.flow import Flow


class DoorMapWatcher:
    """`path` is the file that `flow` was made with, or empty."""

    def __init__(self, flow: Flow[Any], path: str, log: Callable[[str], Any]) -> None:
        self._flow, self._path, self._log = flow, path, log
        # Unknown at first, since the file may have changed after the flow read it.
        self._loaded: tuple[int, ...] | None = None
        self._seen: tuple[int, ...] | None = None
        self.faults: list[Fault] = []

    def load(self, path: str) -> None:
        """Take the doors at `path` now and follow that file, or raise and change nothing."""
        locator = self._flow.locator
        if bool(path) != bool(locator):
            raise SettingsError(
                "A running node can change its door map, but not gain or lose one. Restart it."
            )
        if not locator:
            return
        signature = file_signature(Path(path).expanduser())
        doors = load_doors(path)
        self._path, self._loaded, self.faults = path, signature, []
        if doors != locator.doors:
            self._flow.set_doors(doors)
            self._log(f"Using the door map {path}: {', '.join(door.name for door in doors)}.")

    def poll(self) -> None:
        """A file is read once it has stopped changing, since half of one may be a valid map."""
        if not self._path:
            return
        before, self._seen = self._seen, file_signature(Path(self._path).expanduser())
        if before == self._seen != self._loaded:
            self._loaded = self._seen
            try:
                self.load(self._path)
            except SettingsError as error:
                message = f"{error} The previous doors stay in use."
                self.faults = [Fault("door map", str(error), message, serious=False)]
