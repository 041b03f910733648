"""What to do next at a site: the doors that cannot be judged yet, and the ranking of tasks."""

from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.doors.door_map import load_doors
from tc_perception.labels import name_key
from tc_perception.layout import Layout
from tc_perception.offline.evaluation.evaluate import evaluate_doors
from tc_perception.offline.training.advice import listed
from tc_perception.offline.training.dataset import Dataset, load_dataset
from tc_perception.offline.training.suggest import TARGETED, suggest_from
from tc_perception.progress import Progress, quietly
from tc_perception.settings import TrainSettings
from tc_perception.storage.store import SnapshotStore


def next_steps(
    data: str | Path,
    settings: TrainSettings,
    *,
    doors: str | Path | None = None,
    target: str | None = None,
    selector: str | None = None,
    seed: int = 0,
    encoder: str | None = None,
    max_range: float | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """The result of `suggest`, with the `doors` of `evaluate`."""
    mapped = load_doors(doors) if doors else []
    with SnapshotStore(data) as store:
        if mapped and not store.counts():
            nothing = np.zeros((0, Layout().width), np.float32)
            dataset = Dataset([], nothing, nothing, Layout())
        else:
            vectors: dict[str, Any] = {"encoder": encoder, "max_range": max_range}
            dataset = load_dataset(store, settings, **vectors, progress=progress)
    result = suggest_from(dataset, selector or TARGETED, seed, target)
    result["doors"] = evaluate_doors(dataset, mapped, settings.learner, progress)
    known = {name_key(door.name) for door in mapped}
    unmapped = [door["door"] for door in result["doors"] if name_key(door["door"]) not in known]
    if mapped and unmapped:
        result["notes"].append(
            f"The door map does not have {listed(unmapped)}. If that is a mapped door under "
            "another name, change it with `review --assign`."
        )
    return result
