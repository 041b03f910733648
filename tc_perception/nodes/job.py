"""Work for the collector in a process of its own, so that capturing goes on meanwhile."""

import json
import subprocess
import sys
from threading import Thread
from typing import Any


class Job:
    """`status` has `state` (idle, running, done or failed), then progress, `result` or `error`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._process: subprocess.Popen[str] | None = None
        self.status: dict[str, Any] = {"state": "idle"}

    @property
    def running(self) -> bool:
        return self.status["state"] == "running"

    def start(self, values: dict[str, Any]) -> None:
        request = json.dumps({**values, "job": self._name})
        self._process = subprocess.Popen(
            [sys.executable, "-m", "tc_perception.offline.training.background", request],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        self.status = {"state": "running", "stage": "Starting", "done": 0, "total": 1}
        Thread(target=self._follow, args=[self._process], daemon=True).start()

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _follow(self, process: "subprocess.Popen[str]") -> None:
        report: dict[str, Any] = {}
        last_output = ""
        with process:
            for line in process.stdout or ():
                try:
                    report = dict(json.loads(line))
                except (TypeError, ValueError):
                    last_output = line.strip()
                if "stage" in report:
                    self.status = {"state": "running", **report}
        if "result" in report:
            self.status = {"state": "done", **report}
        else:
            ended = f"The process ended with status {process.returncode}. {last_output}".strip()
            self.status = {"state": "failed", "error": report.get("error", ended)}
