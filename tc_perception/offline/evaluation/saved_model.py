"""Measures a model file on the snapshots of a data file that it was not trained on."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.doors.door_map import load_doors
from tc_perception.errors import LearningError, SettingsError
from tc_perception.labels import DOOR_TASK
from tc_perception.learning.splits import NEAR_DUPLICATE, rms_differences
from tc_perception.offline.evaluation import figures, verdict
from tc_perception.offline.evaluation.doors import judge_doors
from tc_perception.offline.evaluation.folds import sessions_of
from tc_perception.offline.evaluation.report import write_report
from tc_perception.offline.evaluation.trials import MODEL, answers_of, scores
from tc_perception.offline.rendering.html_page import check_replaceable
from tc_perception.offline.training.coverage import Coverage
from tc_perception.offline.training.dataset import Dataset, load_dataset
from tc_perception.pipeline.model import Model
from tc_perception.pipeline.model_io import load_model
from tc_perception.progress import Progress, quietly
from tc_perception.settings import TrainSettings
from tc_perception.storage.store import SnapshotStore
from tc_perception.view import DOORWAY, WHOLE_FRAME

# Root mean square differences, of 1, between equal grids and those of a picture and its JPEG.
EQUAL, SAME_PICTURE = 0.001, 0.005
BATCH = 1000


def evaluate_model(
    data: str | Path,
    path: str | Path,
    out: str | Path | None = None,
    settings: TrainSettings | None = None,
    *,
    doors: str | Path | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """The keys are those of `evaluate`. Of `settings`, `tasks`, `profile` and `region` count."""
    started, page = time.monotonic(), Path(out).expanduser() if out else None
    if page:
        check_replaceable(page)
    model, mapped = load_model(path, with_clusters=True), load_doors(doors) if doors else []
    with SnapshotStore(data) as store:
        dataset = _load_for(model, path, store, settings or TrainSettings(), progress)
        rows, notes = _rows_of_known_labels(model, dataset)
        trained_on, same_session = _overlap(model, dataset)
        new = rows[~trained_on[rows]]
        tested = figures.by_camera(new if len(new) else rows, dataset, model)
        answers = answers_of(model, dataset, tested)
        by_echo, coverage = figures.sonar_doors(model), Coverage.of(dataset.snapshots, mapped)
        own = scores(answers, np.unique(answers["truth"]).tolist())
        held_out, unproven = answers[: len(new)], np.flatnonzero(same_session)
        result: dict[str, Any] = {
            "data": str(data),
            "model": str(path),
            "report": page and str(page),
            "snapshots": len(dataset.snapshots),
            "trained_on": len(rows) - len(new),
            **figures.describe(answers, dataset, model),
            "held_out": verdict.left_out(len(rows), len(new), int(same_session[new].sum())),
            "methods": {MODEL: own},
            "encoders": {model.layout.encoder: own},
            "curves": [],
            "doors": judge_doors(
                held_out, dataset, coverage, by_echo, unproven, ask_for_more=False
            ),
            "notes": dataset.notes + notes,
            "advice": [],
        }
        result["verdict"] = verdict.summarise(result)
        if page:
            write_report(page, result, model, dataset, store)
    return {**result, "seconds": round(time.monotonic() - started, 2)}


def _load_for(
    model: Model, path: str | Path, store: SnapshotStore, given: TrainSettings, progress: Progress
) -> Dataset:
    """The snapshots as the model sees them. With a starter, a photo may show only a door."""
    layout, region = model.layout, given.region or ",".join(map(str, model.view.region))
    starter = str(path) if model.summary.get("starter_examples") else ""
    if given.region and (
        model.view == WHOLE_FRAME or (model.view.kind == DOORWAY and layout.beams)
    ):
        raise SettingsError(f"The model looks at {model.view}, so leave out --region.")
    needs_doorways = model.view.kind == DOORWAY and not (region or starter)
    if needs_doorways and not any(snapshot.doorway for snapshot in store.snapshots()):
        raise SettingsError(
            f"The model looks at mapped doorways, and no snapshot of {store.path} records one. "
            "Collect or import with a door map, TF and camera_info."
        )
    settings = TrainSettings(
        task=model.task,
        tasks=given.tasks,
        profile=given.profile,
        view="" if region else model.view.kind,
        region=region,
        starter=starter,
        camera_only=not layout.beams,
    )
    dataset = load_dataset(
        store, settings, encoder=layout.encoder, max_range=layout.max_range, progress=progress
    )
    if mismatch := model.sensor_mismatch(dataset.layout.beams, dataset.reach):
        raise SettingsError(f"The model does not fit the snapshots of {store.path}. {mismatch}")
    if layout.beams and dataset.snapshots[0].profile.mounted != model.mounted:
        raise SettingsError(
            f"The model does not fit the snapshots of {store.path}: only one of the two has its "
            "sonars placed by TF. Collect or import with the same --doors as for the model."
        )
    return dataset


def _rows_of_known_labels(model: Model, dataset: Dataset) -> tuple[np.ndarray, list[str]]:
    """And a note on the others."""
    rows, y = dataset.task.select(dataset.snapshots)
    rows = rows[np.isin(y, model.labels)]
    others = sorted(set(dataset.labels) - set(dataset.take(rows).labels))
    if not len(rows):
        hint = "" if model.task == DOOR_TASK else " If it has a task file, give --tasks."
        raise LearningError(
            f"The model knows {', '.join(model.labels)}, and the data has only "
            f"{', '.join(others)}.{hint}"
        )
    note = f"The model does not know these labels, so they were left out: {', '.join(others)}."
    return rows, [note] if others else []


def _overlap(model: Model, dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Whether each snapshot was trained on, and whether one of its session was.

    A model holds its examples' grids. In their sessions, near copies count as trained on too.
    """
    taught = model.grids.reshape(len(model.grids), -1) / np.float32(255)
    batches = np.split(dataset.grids, range(BATCH, len(dataset.grids), BATCH))
    change = np.concatenate([rms_differences(b / np.float32(255), taught).min(1) for b in batches])
    sessions = sessions_of(dataset)
    same_session = np.isin(sessions, sessions[change < EQUAL])
    return change < np.where(same_session, NEAR_DUPLICATE, SAME_PICTURE), same_session
