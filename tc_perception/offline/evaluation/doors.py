"""A verdict for each door, and what to do about each side that cannot be judged yet."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from tc_perception import reasons
from tc_perception.labels import CLOSED, NO_DOOR, OPEN, UNKNOWN, name_key
from tc_perception.offline.evaluation import verdict
from tc_perception.offline.evaluation.folds import MIN_PER_CLASS
from tc_perception.offline.evaluation.trials import scores
from tc_perception.offline.training.advice import listed
from tc_perception.offline.training.coverage import ENOUGH, UNKNOWN_SIDE, Coverage, Side
from tc_perception.offline.training.dataset import Dataset

FIGURES = ("error", "answered", "confident_wrong", "false_closed")


def judge_doors(
    answers: np.ndarray,
    dataset: Dataset,
    coverage: Coverage,
    by_echo: Collection[str],
    unproven: np.ndarray,
    ask_for_more: bool = True,
) -> list[dict[str, Any]]:
    """`unproven` are the rows of sessions that were also taught from. With `ask_for_more`, the
    data is what teaches the model, so a side that is short of snapshots needs more."""
    answers = answers[answers["truth"] != NO_DOOR]
    snapshots = [dataset.snapshots[row] for row in answers["row"]]
    keys = np.array([name_key(snapshot.door) for snapshot in snapshots], str)
    numbers = np.array([coverage.side_of(s.door, s.pose) for s in snapshots], int)
    sonar_doors, doors = set(map(name_key, by_echo)), []
    for door in coverage.doors(dataset.task):
        by_sonar = name_key(door.name) in sonar_doors
        here = (keys == name_key(door.name)) & (not by_sonar)
        own, sides = answers[here], []
        for side in door.sides:
            seen = own if side.number == UNKNOWN_SIDE else own[numbers[here] == side.number]
            lacking = side.needs if ask_for_more else {}
            todo = _more_snapshots(side) if lacking else _remedy(seen, dataset)
            answered = int(np.sum(seen["label"] != UNKNOWN))
            details = {"needs": lacking, "tested": len(seen), "answered": answered, "todo": todo}
            sides.append(side.summary() | details)
        figures = scores(own, np.unique(own["truth"]).tolist()) if len(own) else {}
        grade = "sonar" if by_sonar else _grade(own, figures, unproven)
        doors.append(
            {
                "door": door.name,
                "grade": grade,
                "verdict": verdict.DOOR_VERDICTS[grade],
                "tested": len(own),
                **{name: figures.get(name) for name in FIGURES},
                "sides": sides,
            }
        )
    return doors


def _grade(answers: np.ndarray, figures: Mapping[str, Any], unproven: np.ndarray) -> str:
    if not len(answers):
        return "untested"
    if min(np.sum(answers["truth"] == name) for name in (OPEN, CLOSED)) < MIN_PER_CLASS:
        return "risky" if figures["confident_wrong"] > verdict.MAX_WRONG else "few"
    return verdict.grade(figures, proven=not np.isin(answers["row"], unproven).all())


def _more_snapshots(side: Side) -> str:
    wanted = listed(f"{count} of {label}" for label, count in side.needs.items())
    return f"{'too few snapshots' if any(side.counts.values()) else 'never taught'}; take {wanted}"


def _remedy(answers: np.ndarray, dataset: Dataset) -> str:
    """What to do about these held-out answers, or "" if they are good."""
    doubted = answers["label"] == UNKNOWN
    wrong = answers[~doubted & (answers["label"] != answers["truth"])]
    if len(wrong) > verdict.MAX_WRONG * len(answers):
        ids = listed(f"#{dataset.snapshots[row].id}" for row in sorted(wrong["row"]))
        return (
            f"confidently wrong on {ids}; review the label and, if it is right, take more "
            "snapshots like it"
        )
    if np.sum(~doubted) >= verdict.MIN_ANSWERED * len(answers):
        return ""
    reason = Counter(answers["reason"][doubted]).most_common(1)[0][0]
    if reason == reasons.INSEPARABLE:
        return "open and closed look alike; review the labels. A glass door needs a sonar"
    return (
        f"unknown on {doubted.sum()} of {len(answers)} ({reason}); take {ENOUGH} more of each "
        "label, at other distances and angles"
    )
