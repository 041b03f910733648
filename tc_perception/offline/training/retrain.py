"""Training on the robot's own labels. The new model is tested before it is put to use."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.doors.door_map import Door
from tc_perception.errors import SettingsError
from tc_perception.labels import CLOSED, DOOR_TASK, OPEN, UNKNOWN
from tc_perception.layout import Layout
from tc_perception.offline.training.dataset import Dataset, load_dataset, vectors_of
from tc_perception.offline.training.fitting import fit_model
from tc_perception.offline.training.train import model_at, train
from tc_perception.pipeline.model import POOLED, DoorModel, Model
from tc_perception.pipeline.model_io import save_model
from tc_perception.pipeline.self_teacher import side_of
from tc_perception.progress import Progress, quietly
from tc_perception.settings import TrainSettings, VectorSettings
from tc_perception.storage.store import SnapshotStore
from tc_perception.view import DOORWAY

# Sessions of a door's side and label that are trained on before one is held out.
MIN_SESSIONS = 2
# The loss of an answer, by label and answer. A right one has none.
LOSSES = {(OPEN, UNKNOWN): 0.5, (CLOSED, UNKNOWN): 1.0, (CLOSED, OPEN): 2.0, (OPEN, CLOSED): 10.0}
# Two fits of nearly the same data differ by a few unknowns, which is not being worse.
MAX_RISE, MAX_RISE_AT_A_DOOR = 0.1, 0.4


def retrain(
    data: str | Path,
    out: str | Path,
    doors: Sequence[Door],
    settings: TrainSettings | None = None,
    vectors: VectorSettings | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """As `train`. The summary's `kept` says why the model at `out` was left as it was, or is "".

    It builds on the starter if the model at `out` does. `settings.starter` is only a witness.
    """
    started, out = time.monotonic(), Path(out).expanduser()
    settings, vectors = settings or TrainSettings(), vectors or VectorSettings()
    choices: dict[str, Any] = {**vars(vectors), "progress": progress}
    old = model_at(out)
    on_starter = bool(old and old.summary.get("starter_examples"))
    settings = replace(settings, starter=str(out) if on_starter else "")
    with SnapshotStore(data) as store:
        if all(each.pending for each in store.self_labelled()):
            return {**train(data, out, settings, **choices), "kept": ""}
        _check_is_for_doorways(settings, old, out)
        outdated = bool(old and _has_deleted_examples(old, store))
        new, kept = None, "No door has been seen both open and closed yet."
        if {OPEN, CLOSED} <= set(store.counts()):
            dataset = load_dataset(store, replace(settings, view=DOORWAY), **choices)
            rows, _ = dataset.task.select(dataset.snapshots)
            taught, held_out = _split(dataset.take(rows), doors, None if outdated else old)
            if new := _fit(taught, settings.learner, old, progress):
                kept = _objection(old, new, taught, held_out, store) if old and not outdated else ""
    if old and outdated and not new:
        new, kept = _without_doors(old), ""
    summary: dict[str, Any] = {}
    if new and not kept:
        summary = {**new.summary, "advice": [], "trained": time.time()}
        save_model(replace(new, summary=summary), out, keep_previous=bool(old and old.can_decide))
    seconds = round(time.monotonic() - started, 2)
    return {"model": str(out), **summary, "kept": kept, "seconds": seconds}


def _check_is_for_doorways(settings: TrainSettings, model: Model | None, path: Path) -> None:
    if settings.task != DOOR_TASK or settings.region or settings.view not in ("", DOORWAY):
        raise SettingsError("`self_teach` learns doorways. Leave out `task`, `view` and `region`.")
    if model and (model.view.kind, model.task) != (DOORWAY, DOOR_TASK):
        raise SettingsError(
            f"{path} is no model of mapped doorways, so `self_teach` does not replace it. Give "
            "`model` another path."
        )


def _among_examples(model: Model | None, grids: np.ndarray) -> np.ndarray:
    """Which of these pictures the model was trained on."""
    examples = {grid.tobytes() for grid in model.grids} if model else set()
    return np.array([grid.tobytes() in examples for grid in grids], bool)


def _has_deleted_examples(model: Model, store: SnapshotStore) -> bool:
    """Whether it learned from labels that have been taken back. It then sets no standard."""
    if model.summary.get("self_taught") and set(model.door_models) == {POOLED}:
        return False
    deleted = (s for s in store.snapshots(deleted=True) if s.deleted and s.self_labelled)
    one_each = list({s.session: s for s in deleted if s.doorway}.values())
    grids = np.rint(vectors_of(store, one_each, Layout(), model.view) * 255).astype(np.uint8)
    return bool(_among_examples(model, grids).any())


def _split(dataset: Dataset, doors: Sequence[Door], old: Model | None) -> tuple[Dataset, Dataset]:
    """What to train on, with a person's snapshots first, and what to hold out.

    Of each door's side and label, one approach that the old model has not seen is held out. A side
    that was only ever seen closed is left out, or the side itself would be learned as closed.
    """
    sessions: dict[tuple[str, bool, str], dict[str, list[int]]]
    sessions = defaultdict(lambda: defaultdict(list))
    for row, s in enumerate(dataset.snapshots):
        side = bool(s.pose) and side_of(doors, s.door, *(s.pose or ())[:2])
        sessions[s.door, side, dataset.task.classes[s.label]][s.session.key].append(row)
    own = np.array([snapshot.self_labelled for snapshot in dataset.snapshots])
    unseen, used, held_out = ~_among_examples(old, dataset.grids), ~own, np.zeros_like(own)
    for (door, side, label), group in sessions.items():
        if label == CLOSED and (door, side, OPEN) not in sessions:
            continue
        spare = [rows for rows in group.values() if (own & unseen)[rows].all()]
        if spare and len(group) > MIN_SESSIONS:
            held_out[spare[max(len(spare) + MIN_SESSIONS - len(group), 0)]] = True
        used[np.concatenate(list(group.values()))] = True
    rows = np.flatnonzero(used & ~held_out)
    taught = dataset.take(rows[np.argsort(own[rows], kind="stable")])
    return taught, dataset.take(np.flatnonzero(held_out))


def _fit(taught: Dataset, learner: str, old: Model | None, progress: Progress) -> Model | None:
    """The robot's labels teach only their own door, so that no other is blocked on their word.

    The classifier of all doors is that of a person's snapshots and the starter's. Without those it
    never answers.
    """
    _, y = taught.task.select(taught.snapshots)
    if not {OPEN, CLOSED} <= set(y):
        return None
    alike = old and (old.layout, old.learner) == (taught.layout, learner)
    model = fit_model(taught, learner, old.clusters if old and alike else None, progress=progress)
    persons = np.flatnonzero([not snapshot.self_labelled for snapshot in taught.snapshots])
    if taught.starter or {OPEN, CLOSED} <= set(y[persons]):
        pooled = fit_model(taught.take(persons), learner).door_models[POOLED]
        # The robot's rows lie between a person's and the starter's.
        skipped = np.where(pooled.rows < len(persons), 0, len(y) - len(persons))
        pooled = replace(pooled, rows=pooled.rows + skipped)
    else:
        pooled = _abstaining(model.door_models[POOLED], model.layout)
    model = _with_door_models(model, {**model.door_models, POOLED: pooled})
    return model if model.can_decide else None


def _abstaining(door_model: DoorModel, layout: Layout) -> DoorModel:
    state = door_model.classifier.state()
    state["separable"] = np.zeros_like(state["separable"])
    return DoorModel.of(door_model.classifier.from_state(state, layout), door_model.rows)


def _without_doors(model: Model) -> Model:
    """It lacks what the robot taught. A running classifier would keep a model that was deleted."""
    pooled = model.door_models[POOLED]
    if not model.summary.get("self_taught"):
        pooled = _abstaining(pooled, model.layout)
    return _with_door_models(replace(model, clusters=None), {POOLED: pooled})


def _with_door_models(model: Model, door_models: dict[str, DoorModel]) -> Model:
    model = replace(model, door_models=door_models)
    doors = [door for door in door_models if door != POOLED]
    facts = {"doors": doors, "can_decide": model.can_decide, "self_taught": True}
    return replace(model, summary=model.summary | facts)


def _objection(
    old: Model, new: Model, taught: Dataset, held_out: Dataset, store: SnapshotStore
) -> str:
    """Why the old model should stay, or "". Labels that made a door worse are sent to review."""
    if all(old.summary.get(key) == new.summary[key] for key in ("inputs", "doors", "self_taught")):
        return "There is nothing new to learn."
    seen = _among_examples(old, taught.grids)
    self_taught, of_a_site = old.summary.get("self_taught"), len(old.grids)
    if not self_taught and 2 * seen.sum() < of_a_site - old.summary.get("starter_examples", 0):
        # It is from another data file, and so may know any door.
        judged = {snapshot.door for snapshot in taught.snapshots} | set(old.door_models)
        if unknown := sorted(judged - set(new.door_models)):
            return f"The new model cannot judge {', '.join(unknown)} yet."
    # Both models have seen these, so only labels that contradict them make the new one worse.
    persons = taught.take(np.flatnonzero(seen & [not s.self_labelled for s in taught.snapshots]))
    for test in filter(lambda each: each.snapshots, (held_out, persons)):
        rise = _losses(new, test, store) - _losses(old, test, store)
        doors = np.array([snapshot.door for snapshot in test.snapshots])
        worse = [d for d in sorted(set(doors)) if rise[doors == d].mean() > MAX_RISE_AT_A_DOOR]
        if worse or rise.mean() > MAX_RISE:
            known = [door for door in worse if self_taught or door in old.door_models]
            added = [s for s, was in zip(taught.snapshots, seen, strict=True) if not was]
            store.send_to_review([snapshot.id for snapshot in added if snapshot.door in known])
            where = f" at {', '.join(worse)}" if worse else ""
            return f"The new model did worse on held-out snapshots{where}."
    return ""


def _losses(model: Model, test: Dataset, store: SnapshotStore) -> np.ndarray:
    same = model.layout == test.layout
    X = test.X if same else vectors_of(store, test.snapshots, model.layout, model.view)
    labels = test.task.select(test.snapshots)[1]
    answers = (model.classify_vector(x, s.door) for x, s in zip(X, test.snapshots, strict=True))
    return np.array([LOSSES.get((y, a.label), 0.0) for y, a in zip(labels, answers, strict=True)])
