"""What an evaluation says of one model's answers, whether it was trained for the test or before."""

from collections import Counter
from typing import Any

import numpy as np

from tc_perception.labels import NO_DOOR, UNKNOWN
from tc_perception.learning.clustering.clusters import TaskClusters
from tc_perception.offline.evaluation.folds import sessions_of
from tc_perception.offline.evaluation.trials import main_pair
from tc_perception.offline.training.dataset import Dataset
from tc_perception.pipeline.model import Model

MAX_MISTAKES = 12
MAX_LEVELS = 8


def sonar_doors(model: Model) -> list[str]:
    return [door for door, each in model.door_models.items() if each.by_echo]


def by_camera(rows: np.ndarray, dataset: Dataset, model: Model) -> np.ndarray:
    """The task's `rows` less those of doors that the sonar decides, unless no others will do."""
    by_echo = np.array([model.for_door(dataset.snapshots[row].door).by_echo for row in rows], bool)
    y = dataset.task.select(dataset.take(rows).snapshots)[1]
    return rows[~by_echo] if set(y) - {NO_DOOR} <= set(y[~by_echo]) else rows


def describe(answers: np.ndarray, dataset: Dataset, model: Model) -> dict[str, Any]:
    labels = dict(sorted(Counter(map(str, answers["truth"])).items()))
    return {
        **{key: model.summary[key] for key in ("task", "learner", "encoder", "beams", "metric")},
        "tested": len(answers),
        "self_labelled": sum(dataset.snapshots[row].self_labelled for row in answers["row"]),
        "labels": labels,
        "pair": main_pair(list(labels)),
        "sessions": len(set(sessions_of(dataset)[answers["row"]])),
        "confusion": _confusion(answers, sorted({*labels, *model.labels})),
        "doubts": dict(Counter(map(str, answers["reason"][answers["label"] == UNKNOWN]))),
        "clusters": _clusters(model.clusters),
        "mistakes": _mistakes(answers, dataset),
    }


def _confusion(answers: np.ndarray, classes: list[str]) -> dict[str, dict[str, int]]:
    """For each true class, how often each answer was given."""
    counts = Counter(zip(answers["truth"], answers["label"], strict=True))
    return {
        true: {answer: counts[true, answer] for answer in [*classes, UNKNOWN]}
        for true in sorted(set(answers["truth"]))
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
            "nearest": dataset.snapshots[answer["nearest"]].id if answer["nearest"] >= 0 else None,
        }
        for answer in worst[:MAX_MISTAKES]
    ]
