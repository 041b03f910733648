"""The lower flow: snapshots to task clusters, and those to a model for one task."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.doors.viewpoints import Taught
from tc_perception.errors import LearningError, SettingsError
from tc_perception.labels import CLOSED, DOOR_TASK, NO_DOOR, OPEN
from tc_perception.layout import GRID
from tc_perception.learning.classifier import TCClassifier
from tc_perception.learning.clustering.clusters import TaskClusters, cluster_tasks
from tc_perception.offline.training.advice import advise
from tc_perception.offline.training.dataset import Dataset, load_dataset
from tc_perception.pipeline.model import POOLED, Expert, Model, learner_class
from tc_perception.pipeline.model_io import load_model, save_model
from tc_perception.progress import Progress, quietly
from tc_perception.settings import TrainSettings
from tc_perception.storage.store import SnapshotStore
from tc_perception.storage.tasks import Task, door_tasks, load_tasks, support_tasks, target_task

METHODS = {"knn": "views", "paper": "paper"}
FOLDS = 3
# Held out, an open door that is called closed this surely puts its viewpoint in doubt.
MISTAKEN = 0.7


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
    # Whatever is at `out` must be a model of ours, or it is not ours to replace.
    previous = load_model(out, with_clusters=True) if out.is_file() and out.stat().st_size else None
    if place_in:
        previous = load_model(place_in, with_clusters=True)
        encoder, max_range = previous.layout.encoder, previous.layout.max_range
    with SnapshotStore(data) as store:
        dataset = load_dataset(
            store, settings, encoder=encoder, max_range=max_range, progress=progress
        )
        tallies, waiting = store.tallies(), store.pending_count()
    alike = previous and (previous.layout, previous.learner) == (dataset.layout, settings.learner)
    clusters = previous.clusters if previous and alike else None
    if place_in and clusters is None:
        raise SettingsError(
            f"{place_in} has no task clusters for these sensors and this learner. "
            "Train without --place-in."
        )
    model = fit_model(dataset, settings, clusters, recluster=not place_in, progress=progress)
    advice = advise(tallies, task_of(dataset, settings))
    advice += [f"{waiting} snapshots wait for `review`, and were not used"] * bool(waiting)
    model = replace(model, summary={**model.summary, "advice": advice, "trained": time.time()})
    save_model(model, out)
    return {"model": str(out), **model.summary, "seconds": round(time.monotonic() - started, 2)}


def task_of(dataset: Dataset, settings: TrainSettings) -> Task:
    defined = load_tasks(settings.tasks) if settings.tasks else {}
    return target_task(settings.task, defined, dataset.labels)


def fit_model(
    dataset: Dataset,
    settings: TrainSettings,
    clusters: TaskClusters | None = None,
    *,
    recluster: bool = True,
    progress: Progress = quietly,
) -> Model:
    """A model from `dataset` alone: its support tasks come from nowhere else."""
    defined = load_tasks(settings.tasks) if settings.tasks else {}
    target = target_task(settings.task, defined, dataset.labels)
    rows, y = target.select(dataset.snapshots)
    _check_classes(target, set(y), dataset)
    support = {t.name: dataset.arrays(t) for t in support_tasks(target, defined, dataset.snapshots)}
    placed: tuple[str, ...] = ()
    if settings.learner == "ella" or (recluster and not support):
        clusters = None
    elif recluster:
        method = METHODS[settings.learner]
        clusters = cluster_tasks(
            support, encoder=dataset.layout, method=method, previous=clusters, progress=progress
        )
    elif clusters:
        placed = tuple(clusters.place(target.name, *dataset.arrays(target)))

    taught = dataset.take(rows)
    tasks = [target, *door_tasks(target, taught.snapshots)]
    experts, new_learner = {}, partial(_learner, settings.learner, dataset, clusters, support)
    for done, task in enumerate(tasks):
        progress("Fitting", done, len(tasks))
        # Views of no door are as good at one door as at another.
        own = np.union1d(task.select(taught.snapshots)[0], np.flatnonzero(y == NO_DOOR))
        examples = taught.take(own)
        expert = Expert(new_learner().fit(*examples.arrays(target)), own)
        if task.door:
            expert = replace(expert, viewpoints=_viewpoints(examples, target, new_learner))
        experts[task.door or POOLED] = expert

    summary = {
        "task": target.name,
        "learner": settings.learner,
        "encoder": dataset.layout.encoder,
        "beams": dataset.layout.beams,
        "snapshots": len(rows),
        "labels": dict(sorted(Counter(y.tolist()).items())),
        "sessions": len({snapshot.session for snapshot in taught.snapshots}),
        "doors": [door for door in experts if door != POOLED],
        "support_tasks": list(clusters.names if clusters else support),
        "recomputed": list(clusters.recomputed) if clusters and recluster else [],
        "placed_with": list(placed),
        "metric": getattr(experts[POOLED].learner, "metric_summary_", {}),
        "can_decide": bool(experts[POOLED].learner.can_decide_),
        "notes": dataset.notes + _notes(experts) + _left_out(target, dataset),
    }
    grids = taught.grids.reshape(-1, GRID, GRID, 3)
    return Model(
        target.name,
        settings.learner,
        dataset.layout,
        dataset.reach,
        experts,
        grids,
        clusters,
        summary,
    )


def _learner(
    name: str, dataset: Dataset, clusters: TaskClusters | None, support: dict[str, Any]
) -> Any:
    if name in METHODS:
        return TCClassifier(dataset.layout, clusters, method=METHODS[name])
    return learner_class(name)(dataset.layout, support=support)


def _viewpoints(examples: Dataset, target: Task, new_learner: Callable[[], Any]) -> np.ndarray:
    """Where a door was taught from, and where a learner that had not seen it open was misled.

    Each fold is an unbroken stretch of every class, since neighbouring frames are near copies.
    """
    X, y, groups = examples.arrays(target)
    poses = np.array([snapshot.pose or (np.nan,) * 3 for snapshot in examples.snapshots])
    placed = np.isfinite(poses).all(1) & np.isin(y, (OPEN, CLOSED))
    taught = np.where(y == CLOSED, Taught.CLOSED, Taught.OPEN)
    stretches = [np.array_split(np.flatnonzero(y == label), FOLDS) for label in (OPEN, CLOSED)]
    for opened, closed in zip(*stretches, strict=True):
        if placed[opened].any():
            rest = np.delete(np.arange(len(y)), np.append(opened, closed))
            said = new_learner().fit(X[rest], y[rest], groups[rest]).assess(X[opened])
            misled = (said.guesses == CLOSED) & (said.confidence > MISTAKEN)
            taught[opened[misled]] = Taught.MISTAKEN
    return np.column_stack([poses, taught])[placed]


def _check_classes(target: Task, present: set[str], dataset: Dataset) -> None:
    needed = {OPEN, CLOSED} & set(target.classes.values()) if target.name == DOOR_TASK else set()
    if len(present) > 1 and needed <= present:
        return
    missing = " or ".join(sorted((needed or set(target.classes.values())) - present))
    raise LearningError(
        f"The task {target.name} has no snapshots of {missing or 'a second label'}. "
        f"The data has: {', '.join(dataset.labels)}. Collect more, or choose another --task."
    )


def _notes(experts: dict[str, Expert]) -> list[str]:
    pooled = list(experts[POOLED].learner.notes_)
    own = ((door, note) for door, expert in experts.items() for note in expert.learner.notes_)
    return pooled + [f"At {door}: {note}" for door, note in own if note not in pooled]


def _left_out(target: Task, dataset: Dataset) -> list[str]:
    others = [label for label in dataset.labels if label not in target.classes]
    return [f"These labels are not part of the task {target.name}: {', '.join(others)}."] * bool(
        others
    )
