"""Measures a data file's model on held-out snapshots, and writes the report."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.doors.door_map import Door, load_doors
from tc_perception.errors import LearningError, SettingsError
from tc_perception.layout import BUILT_IN_WIDTHS, Layout
from tc_perception.learning.splits import even_sample
from tc_perception.offline.evaluation import figures, verdict
from tc_perception.offline.evaluation.doors import judge_doors
from tc_perception.offline.evaluation.folds import Fold, Split, sessions_of, split, strata_of
from tc_perception.offline.evaluation.report import write_report
from tc_perception.offline.evaluation.trials import (
    ANSWER,
    MODEL,
    PLAIN,
    SONAR,
    Trials,
    main_pair,
    scores,
)
from tc_perception.offline.rendering.html_page import check_replaceable
from tc_perception.offline.training.advice import advise
from tc_perception.offline.training.coverage import Coverage
from tc_perception.offline.training.dataset import Dataset, load_dataset, vectors_of
from tc_perception.pipeline.model import Model
from tc_perception.progress import Progress, quietly
from tc_perception.settings import TrainSettings
from tc_perception.storage.store import SnapshotStore

MAX_SNAPSHOTS = 1500


def evaluate(
    data: str | Path,
    out: str | Path | None = None,
    settings: TrainSettings | None = None,
    *,
    encoders: Sequence[str] = (),
    max_range: float | None = None,
    doors: str | Path | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """The model has the first of `encoders`, or that of the data. The others are compared."""
    started, settings = time.monotonic(), settings or TrainSettings()
    page = Path(out).expanduser() if out else None
    if page:
        check_replaceable(page)
    if settings.starter and encoders:
        raise SettingsError("A starter has its own encoder. Leave out --encoder.")
    named = [Layout.of(encoder).encoder for encoder in encoders]
    mapped = load_doors(doors) if doors else []
    with SnapshotStore(data) as store:
        whole = load_dataset(store, settings, max_range=max_range, progress=progress)
        coverage = Coverage.of(whole.snapshots, mapped)
        sample = _sample(whole, coverage)
        parts = split(sample, coverage)
        names = list(dict.fromkeys([*(named or [whole.layout.encoder]), *BUILT_IN_WIDTHS]))
        trials = [Trials(_encoded(store, sample, n, progress), settings.learner) for n in names]
        own = trials[0]
        model, folds = _fit_and_fold(own, parts, progress)
        answers = {
            n: _held_out(each, folds, progress) for n, each in zip(names, trials, strict=True)
        }
        results, by_echo = answers[names[0]], figures.sonar_doors(model)
        classes = np.unique(results["truth"]).tolist()
        methods = {MODEL: results, **_baselines(own, folds, classes)}
        result: dict[str, Any] = {
            "data": str(data),
            "model": None,
            "report": page and str(page),
            "snapshots": len(whole.snapshots),
            **figures.describe(results, sample, model),
            "held_out": verdict.held_out(parts, sessions_of(sample)),
            "methods": {name: scores(table, classes) for name, table in methods.items()},
            "encoders": {name: scores(table, classes) for name, table in answers.items()},
            "curves": own.curves(folds, progress),
            "doors": judge_doors(results, sample, coverage, by_echo, parts.timed),
            "notes": _sampling_note(whole, sample) + model.summary["notes"],
            "advice": advise(store.tallies(), whole.task),
        }
        result["verdict"] = verdict.summarise(result)
        if page:
            write_report(page, result, model, sample, store)
    return {**result, "seconds": round(time.monotonic() - started, 2)}


def evaluate_doors(
    whole: Dataset, mapped: Sequence[Door], learner: str, progress: Progress = quietly
) -> list[dict[str, Any]]:
    """Only the `doors` of `evaluate`. Data that is too little to test gives `untested` doors."""
    coverage = Coverage.of(whole.snapshots, mapped)
    if not coverage.doors(whole.task):
        return []
    sample = _sample(whole, coverage)
    try:
        parts, trials = split(sample, coverage), Trials(sample, learner)
        model, folds = _fit_and_fold(trials, parts, progress)
        answers = _held_out(trials, folds, progress)
    except LearningError:
        return judge_doors(np.zeros(0, ANSWER), sample, coverage, [], np.zeros(0, int))
    return judge_doors(answers, sample, coverage, figures.sonar_doors(model), parts.timed)


def _fit_and_fold(trials: Trials, parts: Split, progress: Progress) -> tuple[Model, list[Fold]]:
    """The model of all the data, and the folds to test it with.

    A door that the sonar decides is never held out. With fewer snapshots, a fold's model would not
    know it for one, and would learn from it that open can be closed.
    """
    progress("Fitting on everything", 0, 1)
    model = trials.fit(np.arange(len(trials.dataset.snapshots)))
    rows = np.concatenate([fold.test for fold in parts.folds])
    by_echo = np.setdiff1d(rows, figures.by_camera(rows, trials.dataset, model))
    folds = [
        Fold(np.union1d(taught, by_echo), others, np.setdiff1d(test, by_echo))
        for taught, others, test in parts.folds
    ]
    return model, [fold for fold in folds if len(fold.test)]


def _sample(whole: Dataset, coverage: Coverage) -> Dataset:
    labels = np.array([snapshot.label for snapshot in whole.snapshots], str)
    strata = strata_of(whole.snapshots, labels, coverage)
    return whole.take(even_sample(MAX_SNAPSHOTS, labels, strata, sessions_of(whole)))


def _sampling_note(whole: Dataset, sample: Dataset) -> list[str]:
    used, total = len(sample.snapshots), len(whole.snapshots)
    if used == total:
        return []
    return [f"To bound the time, this used {used} of the {total} snapshots, evenly spread."]


def _encoded(store: SnapshotStore, dataset: Dataset, encoder: str, progress: Progress) -> Dataset:
    layout = Layout.of(encoder, dataset.layout.beams, dataset.layout.max_range)
    if layout == dataset.layout:
        return dataset
    X = vectors_of(store, dataset.snapshots, layout, dataset.view, progress)
    return replace(dataset, X=X, layout=layout, starter=None)


def _held_out(trials: Trials, folds: Sequence[Fold], progress: Progress) -> np.ndarray:
    answers = []
    for done, fold in enumerate(folds):
        progress(f"Testing {trials.dataset.layout.encoder}", done, len(folds))
        answers.append(trials.model(fold))
    return np.concatenate(answers)


def _baselines(trials: Trials, folds: Sequence[Fold], classes: list[str]) -> dict[str, np.ndarray]:
    answers = {PLAIN: np.concatenate([trials.plain(fold) for fold in folds])}
    if trials.dataset.layout.beams and (pair := main_pair(classes)):
        answers[SONAR] = np.concatenate([trials.sonar(fold, pair) for fold in folds])
    return answers
