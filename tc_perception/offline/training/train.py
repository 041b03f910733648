"""From a data file to a model file."""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from tc_perception.errors import LearningError, SettingsError
from tc_perception.offline.training.advice import advise
from tc_perception.offline.training.coverage import Coverage
from tc_perception.offline.training.dataset import load_dataset
from tc_perception.offline.training.fitting import fit_model
from tc_perception.pipeline.model import Model
from tc_perception.pipeline.model_io import load_model, save_model
from tc_perception.progress import Progress, quietly
from tc_perception.settings import TrainSettings
from tc_perception.storage.store import SnapshotStore


def model_at(out: Path) -> Model | None:
    """The model that writing would replace. Any other file is refused, and so is never lost."""
    return load_model(out, with_clusters=True) if out.is_file() and out.stat().st_size else None


def train(
    data: str | Path,
    out: str | Path,
    settings: TrainSettings | None = None,
    *,
    encoder: str | None = None,
    max_range: float | None = None,
    place_in: str | Path | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """Re-cluster, fit and write a model, and give its summary.

    Tasks that are as they were in the model at `out` are not recomputed. With `place_in`, nothing
    is: the task takes its metric from that model's clusters.
    """
    started, settings, out = time.monotonic(), settings or TrainSettings(), Path(out).expanduser()
    base = old = model_at(out)
    if place_in:
        base = load_model(place_in, with_clusters=True)
        encoder, max_range = base.layout.encoder, base.layout.max_range
    with SnapshotStore(data) as store:
        dataset = load_dataset(
            store, settings, encoder=encoder, max_range=max_range, progress=progress
        )
        doors = Coverage.of(dataset.snapshots).doors(dataset.task)
        advice = advise(store.tallies(), dataset.task, doors)
        if waiting := store.pending_count():
            advice.append(f"{waiting} snapshots wait for `review`, and were not used")
    inputs = dataset.layout, dataset.view, settings.learner
    alike = base and (base.layout, base.view, base.learner) == inputs
    clusters = base.clusters if base and alike else None
    if place_in and clusters is None:
        raise SettingsError(
            f"{place_in} has no task clusters for these sensors, this view and this learner. "
            "Train without --place-in."
        )
    model = fit_model(dataset, settings.learner, clusters, not place_in, progress)
    if old and old.can_decide and not model.can_decide:
        raise LearningError(
            f"The new model would always answer unknown, so the working one at {out} was kept. "
            + " ".join(model.summary["notes"])
        )
    model = replace(model, summary={**model.summary, "advice": advice, "trained": time.time()})
    unchanged = old and old.summary.get("inputs") == model.summary["inputs"]
    save_model(model, out, keep_previous=bool(old and old.can_decide and not unchanged))
    return {"model": str(out), **model.summary, "seconds": round(time.monotonic() - started, 2)}
