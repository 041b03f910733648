"""An evaluation's figures as a grade and a few sentences."""

from collections.abc import Mapping
from typing import Any

from scipy.special import betaincinv

from tc_perception.labels import CLOSED
from tc_perception.offline.evaluation.folds import Split
from tc_perception.offline.evaluation.trials import MODEL, PLAIN, SONAR

MAX_WRONG = 0.01
MIN_ANSWERED = 0.6
MAX_ERROR = 0.25
# Differences in error below this many snapshots, or this share, are not worth acting on.
NOISE_SNAPSHOTS, NOISE_SHARE = 3, 0.02
HEADLINES = {
    "good": "Good: it answers most held-out snapshots, and is seldom wrong when it does.",
    "unproven": "Promising, but not yet shown on a session that it was not taught in.",
    "cautious": "Cautious: it is seldom confidently wrong, but it often says unknown.",
    "risky": "Not ready: it is confidently wrong too often.",
    "poor": "Not ready: it cannot tell the labels apart well enough.",
}


def summarise(result: Mapping[str, Any]) -> dict[str, Any]:
    model, tested = result["methods"][MODEL], result["tested"]
    wrong = round(model["confident_wrong"] * tested)
    # Clopper and Pearson's one-sided 95% bound.
    bound = betaincinv(wrong + 1, tested - wrong, 0.95) if wrong < tested else 1.0
    details = [
        f"Of {tested} held-out snapshots it answered {model['answered']:.0%}, and was confidently "
        f"wrong on {wrong} ({model['confident_wrong']:.1%}; with this many, the true rate could be "
        f"{bound:.1%})."
    ]
    if CLOSED in result["labels"]:
        details.append(
            f"False closed, which would block a free way: {model['false_closed']}. These are "
            "single readings, and an alert needs three in a row."
        )
    details.append(
        f"Without abstaining, its error is {model['error']:.1%}, and plain KNN's is "
        f"{result['methods'][PLAIN]['error']:.1%}."
    )
    grade = _grade(model, result["held_out"]["by"])
    details += _better_alternatives(result)
    return {"grade": grade, "headline": HEADLINES[grade], "details": details}


def held_out(split: Split, classes: list[str], sessions: int) -> dict[str, Any]:
    """How the data was split, and what that leaves unproven."""
    folds = len(split.folds)
    if not split.by_time:
        by, text = "session", f"Whole sessions were held out: {sessions} in {folds} folds."
    elif split.by_time == classes:
        why = "There is only one session"
        if sessions > 1:
            why = "Holding out a session would leave too little of a label to train on"
        by, text = "time", f"{why}, so {folds} stretches of time were held out for each label."
        text += " Expect worse on another day: collect every label again, in other light."
    else:
        by, labels = "both", ", ".join(split.by_time)
        text = f"Whole sessions were held out, in {folds} folds. That would leave too little of "
        text += f"{labels}, for which stretches of time were held out."
    if split.duplicates_kept:
        text += (
            " A label's snapshots are nearly all copies of one view, which was both trained on and "
            "tested, so the figures are optimistic."
        )
    return {"by": by, "folds": folds, "by_time": split.by_time, "text": text}


def _grade(model: Mapping[str, Any], by: str) -> str:
    if model["error"] > MAX_ERROR:
        return "poor"
    if model["confident_wrong"] > MAX_WRONG:
        return "risky"
    if model["answered"] < MIN_ANSWERED:
        return "cautious"
    return "unproven" if by == "time" else "good"


def _better_alternatives(result: Mapping[str, Any]) -> list[str]:
    """A sentence for each encoder or baseline whose error is clearly below the model's."""
    model, lines = result["methods"][MODEL], []
    margin = max(NOISE_SHARE, NOISE_SNAPSHOTS / result["tested"])
    name, best = min(result["encoders"].items(), key=lambda item: item[1]["error"])
    if best["error"] < model["error"] - margin:
        lines.append(
            f"The {name} encoder does better, with an error of {best['error']:.1%}: "
            f"train with --encoder {name}"
        )
    sonar = result["methods"].get(SONAR)
    if sonar and sonar["pair_error"] < model["pair_error"] - margin:
        lines.append(
            f"A threshold on the front sonar tells {' from '.join(result['pair'])} better: "
            f"{sonar['pair_error']:.1%} error against {model['pair_error']:.1%}."
        )
    return lines
