"""Snapshots to task clusters, and those to a classifier for all doors and one for each door."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tc_perception.doors.viewpoints import Taught
from tc_perception.errors import LearningError
from tc_perception.labels import CLOSED, DOOR_TASK, NO_DOOR, OPEN
from tc_perception.layout import GRID
from tc_perception.learning.abstaining import MAX_EXAMPLES, AbstainingClassifier
from tc_perception.learning.classifier import TCClassifier
from tc_perception.learning.clustering.clusters import PAPER, VIEWS, TaskClusters, cluster_tasks
from tc_perception.learning.features import extractor_for
from tc_perception.learning.novelty import NoveltyDetector
from tc_perception.learning.splits import consecutive_folds, even_sample
from tc_perception.offline.training.advice import listed
from tc_perception.offline.training.dataset import Dataset
from tc_perception.offline.training.doorways import fit_closed_check, needs_echo
from tc_perception.offline.training.tasks import door_tasks, support_tasks
from tc_perception.pipeline.model import POOLED, DoorModel, Model, learner_class
from tc_perception.progress import Progress, quietly
from tc_perception.storage.tasks import Task
from tc_perception.view import DOORWAY

METHODS = {"knn": VIEWS, "paper": PAPER}
# A door takes at least this many of each label's snapshots that name no door.
MIN_SHARED = 30
VIEWPOINT_FOLDS = 3
# An open door that is called closed this surely when held out marks its viewpoint as mistaken.
MISTAKEN = 0.7
BY_ECHO = (
    "The camera cannot tell open from closed, as with glass, so the sonar decides, from about two "
    "door widths away."
)


def fit_model(
    dataset: Dataset,
    learner: str = "knn",
    clusters: TaskClusters | None = None,
    recluster: bool = True,
    progress: Progress = quietly,
) -> Model:
    """A model from `dataset` alone. `clusters` is updated, or if not `recluster` used as it is."""
    target, layout = dataset.task, dataset.layout
    rows, y = target.select(dataset.snapshots)
    own = dataset.take(rows)
    taught = own.with_starter_rows()
    _check_classes(dataset, set(target.select(taught.snapshots)[1]))
    tasks = [] if own.starter else support_tasks(target, dataset.defined_tasks, dataset.snapshots)
    support = {task.name: dataset.arrays(task) for task in tasks}
    placed: tuple[str, ...] = ()
    if learner not in METHODS or (recluster and not support):
        clusters = None
    elif recluster:
        clusters = cluster_tasks(
            support, encoder=layout, method=METHODS[learner], previous=clusters, progress=progress
        )
    elif clusters:
        placed = clusters.place(target.name, *dataset.arrays(target))

    def new_classifier() -> AbstainingClassifier:
        if learner in METHODS:
            return TCClassifier(layout, clusters, METHODS[learner])
        return learner_class(learner)(layout, support)

    door_models = _fit_door_models(taught, len(rows), new_classifier, progress)
    grids = taught.grids.reshape(-1, GRID, GRID, 3)
    model = Model(target.name, learner, layout, dataset.reach, door_models, grids, clusters)
    mounted = any(snapshot.profile.mounted for snapshot in taught.snapshots)
    model = replace(model, view=dataset.view, mounted=mounted)
    if dataset.view.kind == DOORWAY:
        visible = taught.take(door_models[POOLED].rows)
        model = replace(model, closed_check=fit_closed_check(visible, new_classifier))
    summary = {
        "task": target.name,
        "learner": learner,
        "encoder": layout.encoder,
        "view": dataset.view.kind,
        "region": list(dataset.view.region),
        "beams": layout.beams,
        "snapshots": len(rows),
        "labels": dict(sorted(Counter(y.tolist()).items())),
        "sessions": len({snapshot.session for snapshot in own.snapshots}),
        "starter_examples": len(taught.snapshots) - len(rows),
        "doors": [door for door in door_models if door != POOLED],
        "by_echo": [door for door, each in door_models.items() if each.by_echo],
        "drew_on": _drew_on(door_models, tasks),
        "support_tasks": list(clusters.names if clusters else support),
        "recomputed": list(clusters.recomputed) if clusters and recluster else [],
        "placed_with": list(placed),
        "metric": door_models[POOLED].classifier.metric_summary_,
        "can_decide": model.can_decide,
        "notes": dataset.notes + _notes(dataset, door_models),
        "inputs": _digest(dataset, learner, placed),
    }
    return replace(model, summary=summary)


def _fit_door_models(
    taught: Dataset,
    snapshots: int,
    new_classifier: Callable[[], AbstainingClassifier],
    progress: Progress,
) -> dict[str, DoorModel]:
    """The rows after the first `snapshots` are a starter's, which are all kept."""
    X, y, groups = taught.arrays(taught.task)
    tasks = door_tasks(taught.task, taught.snapshots)
    door_models, pooled = {}, np.arange(len(y))
    extractor = extractor_for(taught.layout)
    appearance = extractor.transform(X).appearance
    poses = np.array([snapshot.pose or (np.nan,) * 3 for snapshot in taught.snapshots])
    shared = np.flatnonzero((y == NO_DOOR) | [not snapshot.door for snapshot in taught.snapshots])
    for done, task in enumerate(tasks):
        progress("Fitting", done, len(tasks) + 1)
        own = task.select(taught.snapshots)[0]
        cosines = NoveltyDetector(extractor, X[own], np.zeros_like(own)).cosines(appearance[shared])
        ranked = shared[np.argsort(-cosines[0].max(1))]
        rows = np.union1d(own, _first_of_each_label(ranked, y, max(MIN_SHARED, len(own) // 2)))
        examples = X[rows], y[rows], groups[rows]
        door_model = DoorModel.of(new_classifier().fit(*examples), rows)
        if taught.view.kind != DOORWAY:
            own_poses = np.where(np.isin(rows, own)[:, None], poses[rows], np.nan)
            viewpoints = _viewpoints(*examples, own_poses, new_classifier)
            door_model = replace(door_model, viewpoints=viewpoints)
        elif needs_echo(taught.take(own)):
            door_model = replace(door_model, by_echo=True)
            if set(y[others := np.setdiff1d(pooled, own)]) == set(y):
                pooled = others
        door_models[task.door or POOLED] = door_model
    progress("Fitting", len(tasks), len(tasks) + 1)
    if taught.starter:
        own, starter = pooled[pooled < snapshots], pooled[pooled >= snapshots]
        kept = even_sample(MAX_EXAMPLES - len(starter), y[own], groups[own])
        pooled = np.concatenate([own[kept], starter])
    classifier = new_classifier().fit(X[pooled], y[pooled], groups[pooled])
    return {POOLED: DoorModel.of(classifier, pooled), **door_models}


def _first_of_each_label(rows: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """Snapshots that name no door may show any door. Each door takes those most like its own, so
    that a correction reaches it while its cost stays bounded."""
    return np.concatenate([rows[y[rows] == label][:count] for label in np.unique(y)])


def _viewpoints(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    poses: np.ndarray,
    new_classifier: Callable[[], AbstainingClassifier],
) -> np.ndarray:
    """Where a door was taught from, and where it was taken for closed while open and held out."""
    placed = np.isfinite(poses).all(1) & np.isin(y, (OPEN, CLOSED))
    kinds = np.where(y == CLOSED, Taught.CLOSED, Taught.OPEN)
    fold = np.where(placed, consecutive_folds(VIEWPOINT_FOLDS, np.where(placed, y, "")), -1)
    for number in range(VIEWPOINT_FOLDS):
        tested, rest = np.flatnonzero((fold == number) & (y == OPEN)), fold != number
        if len(tested) and len(set(y[rest])) > 1:
            result = new_classifier().fit(X[rest], y[rest], groups[rest]).assess(X[tested])
            mistaken = (result.guesses == CLOSED) & (result.confidence > MISTAKEN)
            kinds[tested[mistaken]] = Taught.MISTAKEN
    return np.column_stack([poses, kinds])[placed]


def _check_classes(dataset: Dataset, present: set[str]) -> None:
    task = dataset.task
    needed = {OPEN, CLOSED} & set(task.classes.values()) if task.name == DOOR_TASK else set()
    if len(present) > 1 and needed <= present:
        return
    missing = " or ".join(sorted((needed or set(task.classes.values())) - present))
    raise LearningError(
        f"The task {task.name} has no snapshots of {missing or 'a second label'}. "
        f"The data has: {', '.join(dataset.labels)}. Collect more, or choose another --task."
    )


def _drew_on(door_models: dict[str, DoorModel], support: list[Task]) -> dict[str, list[str]]:
    """For each door that other doors helped, their names."""
    door_of = {task.name: task.door for task in support if task.door}
    helped = {
        door: [door_of[name] for name in door_model.classifier.drew_on_ if name in door_of]
        for door, door_model in door_models.items()
        if door != POOLED and not door_model.by_echo
    }
    return {door: others for door, others in helped.items() if others}


def _notes(dataset: Dataset, door_models: dict[str, DoorModel]) -> list[str]:
    """A note that several doors share is given once."""
    notes, doors = list(door_models[POOLED].classifier.notes_), dict[str, list[str]]()
    for door, door_model in door_models.items():
        for note in [BY_ECHO] if door_model.by_echo else door_model.classifier.notes_:
            doors.setdefault(note, []).append(door)
    notes += [f"At {listed(at, 12)}: {note}" for note, at in doors.items() if POOLED not in at]
    if others := [label for label in dataset.labels if label not in dataset.task.classes]:
        notes.append(
            f"These labels are not part of the task {dataset.task.name}: {', '.join(others)}."
        )
    return notes


def _digest(dataset: Dataset, *choices: object) -> str:
    """Equal for two trainings that had the same inputs."""
    snapshots = [(s.label, s.door, s.session.key, s.pose) for s in dataset.snapshots]
    inputs = snapshots, dataset.task, dataset.defined_tasks, dataset.layout, dataset.view, choices
    return hashlib.sha256(repr(inputs).encode() + dataset.X.tobytes()).hexdigest()[:16]
