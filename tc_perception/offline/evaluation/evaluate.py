"""Measures a data file's model on held-out snapshots, and writes the report."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.labels import UNKNOWN
from tc_perception.layout import BUILT_IN_WIDTHS, Layout
from tc_perception.learning.clustering.clusters import TaskClusters
from tc_perception.learning.splits import even_sample
from tc_perception.offline.evaluation import verdict
from tc_perception.offline.evaluation.folds import Fold, sessions_of, split
from tc_perception.offline.evaluation.report import write_report
from tc_perception.offline.evaluation.trials import MODEL, PLAIN, SONAR, Trials, main_pair, scores
from tc_perception.offline.rendering.html_page import check_replaceable
from tc_perception.offline.training.advice import advise
from tc_perception.offline.training.dataset import Dataset, load_dataset, vectors_of
from tc_perception.progress import Progress, quietly
from tc_perception.settings import TrainSettings
from tc_perception.storage.store import SnapshotStore

MAX_SNAPSHOTS = 1500
MAX_MISTAKES = 12
MAX_LEVELS = 8


def evaluate(
    data: str | Path,
    out: str | Path | None = None,
    settings: TrainSettings | None = None,
    *,
    encoders: Sequence[str] = (),
    max_range: float | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """The model has the first of `encoders`, or that of the data. The others are compared."""
    started, settings = time.monotonic(), settings or TrainSettings()
    page = Path(out).expanduser() if out else None
    if page:
        check_replaceable(page)
    named = [Layout.of(encoder).encoder for encoder in encoders]
    with SnapshotStore(data) as store:
        whole = load_dataset(store, settings, max_range=max_range, progress=progress)
        labels_of = np.array([snapshot.label for snapshot in whole.snapshots])
        sample = whole.take(even_sample(MAX_SNAPSHOTS, labels_of, sessions_of(whole)))
        parts = split(sample)
        trials, answers = {}, {}
        for name in dict.fromkeys([*(named or [whole.layout.encoder]), *BUILT_IN_WIDTHS]):
            trials[name] = Trials(_encoded(store, sample, name, progress), settings.learner)
            answers[name] = _held_out(trials[name], parts.folds, progress)
        encoder = next(iter(trials))
        own, results = trials[encoder], answers[encoder]
        labels = dict(sorted(Counter(map(str, results["truth"])).items()))
        classes, sessions = list(labels), len(set(sessions_of(sample)[results["row"]]))
        methods = {MODEL: results, **_baselines(own, parts.folds, classes)}
        curves = own.curves(parts.folds, progress)
        progress("Fitting on everything", 0, 1)
        model = own.fit(np.arange(len(sample.snapshots)))
        result: dict[str, Any] = {
            "data": str(data),
            "report": page and str(page),
            **{
                key: model.summary[key] for key in ("task", "learner", "encoder", "beams", "metric")
            },
            "snapshots": len(whole.snapshots),
            "tested": len(results),
            "labels": labels,
            "pair": main_pair(classes),
            "sessions": sessions,
            "held_out": verdict.held_out(parts, classes, sessions),
            "methods": {name: scores(table, classes) for name, table in methods.items()},
            "encoders": {name: scores(table, classes) for name, table in answers.items()},
            "curves": curves,
            "confusion": _confusion(results, classes),
            "doubts": dict(Counter(map(str, results["reason"][results["label"] == UNKNOWN]))),
            "clusters": _clusters(model.clusters),
            "mistakes": _mistakes(results, sample),
            "notes": _sampling_note(whole, sample) + model.summary["notes"],
            "advice": advise(store.tallies(), whole.task),
        }
        result["verdict"] = verdict.summarise(result)
        if page:
            write_report(page, result, model, sample, store)
    return {**result, "seconds": round(time.monotonic() - started, 2)}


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
    return replace(dataset, X=X, layout=layout)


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


def _confusion(answers: np.ndarray, classes: list[str]) -> dict[str, dict[str, int]]:
    """For each true class, how often each answer was given."""
    counts = Counter(zip(answers["truth"], answers["label"], strict=True))
    return {
        true: {answer: counts[true, answer] for answer in [*classes, UNKNOWN]} for true in classes
    }


def _clusters(clusters: TaskClusters | None) -> dict[str, Any] | None:
    if clusters is None:
        return None
    names = list(clusters.names)
    return {
        "names": names,
        "transfer_matrix": np.round(clusters.transfer_matrix.astype(float), 4).tolist(),
        "hierarchy": [
            {
                "T": T,
                "score": float(clusters.score(T)),
                "clusters": [sorted(group, key=names.index) for group in clusters.partition(T)],
            }
            for T in range(1, min(len(names), MAX_LEVELS) + 1)
        ],
    }


def _mistakes(answers: np.ndarray, dataset: Dataset) -> list[dict[str, Any]]:
    """The wrong guesses that were given as answers, then those held back; the surest first."""
    wrong = answers[answers["guess"] != answers["truth"]]
    worst = wrong[np.lexsort((-wrong["confidence"], wrong["label"] == UNKNOWN))]
    return [
        {
            "id": dataset.snapshots[answer["row"]].id,
            **{key: str(answer[key]) for key in ("truth", "guess", "label", "reason")},
            "confidence": round(float(answer["confidence"]), 4),
            "nearest": dataset.snapshots[answer["nearest"]].id,
        }
        for answer in worst[:MAX_MISTAKES]
    ]
