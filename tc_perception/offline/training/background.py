"""The collector's child process: trains or suggests at low priority, and reports in JSON lines.

Its one argument is a JSON object: `job`, `data`, `model`, and the values of settings.
"""

import json
import os
import sys
from typing import Any

from tc_perception.errors import TCError
from tc_perception.settings import TrainSettings, VectorSettings


def _report(**values: Any) -> None:
    print(json.dumps(values), flush=True)


def _run(request: dict[str, Any]) -> dict[str, Any]:
    settings, vectors = TrainSettings.pick(request), VectorSettings.pick(request)
    if request["job"] == "suggest":
        from tc_perception.offline.training.suggest import suggest

        return suggest(request["data"], settings)

    def progress(stage: str, done: int, total: int) -> None:
        _report(stage=stage, done=done, total=total)

    if request.get("self_teach"):
        from tc_perception.doors.door_map import load_doors
        from tc_perception.offline.training.retrain import retrain

        doors = load_doors(request["doors"])
        return retrain(request["data"], request["model"], doors, settings, vectors, progress)
    from tc_perception.offline.training.train import train

    return train(
        request["data"],
        request["model"],
        settings,
        encoder=vectors.encoder,
        max_range=vectors.max_range,
        progress=progress,
    )


def main() -> None:
    os.nice(19)
    try:
        _report(result=_run(json.loads(sys.argv[1])))
    except TCError as error:
        _report(error=str(error))


if __name__ == "__main__":
    main()
