"""The figures in plain words."""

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
    own, tested = result["methods"][MODEL], result["tested"]
    wrong = round(own["confident_wrong"] * tested)
    # Clopper and Pearson's one-sided 95% bound.
    bound = betaincinv(wrong + 1, tested - wrong, 0.95) if wrong < tested else 1.0
    details = [
        f"Of {tested} held-out snapshots it answered {own['answered']:.0%}, and was confidently "
        f"wrong on {wrong} ({own['confident_wrong']:.1%}; with this many, the true rate could be "
        f"{bound:.1%})."
    ]
    if CLOSED in result["labels"]:
        details.append(
            f"False closed, which would block a free way: {own['false_closed']}. These are single "
            "readings, and an alert needs three in a row."
        )
    details.append(
        f"Made to choose, it errs on {own['error']:.1%}, and plain KNN on "
        f"{result['methods'][PLAIN]['error']:.1%}."
    )
    grade = _grade(own, result["held_out"]["by"])
    return {"grade": grade, "headline": HEADLINES[grade], "details": details + _better(result)}


def held_out(split: Split, classes: list[str], sessions: int) -> dict[str, Any]:
    """How the data was split, and what that leaves unproven."""
    folds = len(split.folds)
    if not split.by_time:
        by, text = "session", f"Whole sessions were held out: {sessions} in {folds} folds."
    elif split.by_time == classes:
        why = "There is only one session"
        if sessions > 1:
            why = "Holding out a session would leave too little of a label to teach"
        by, text = "time", f"{why}, so {folds} stretches of time were held out for each label."
        text += " Expect worse on another day: collect every label again, in other light."
    else:
        by, text = "both", f"Whole sessions were held out, in {folds} folds. That would leave too "
        text += f"little of {', '.join(split.by_time)}, for which stretches of time were held out."
    if split.duplicates_kept:
        text += (
            " A label's snapshots are nearly all copies of one view, so the test saw views that "
            "were taught, and the figures are too good."
        )
    return {"by": by, "folds": folds, "by_time": split.by_time, "text": text}


def _grade(own: Mapping[str, Any], by: str) -> str:
    if own["error"] > MAX_ERROR:
        return "poor"
    if own["confident_wrong"] > MAX_WRONG:
        return "risky"
    if own["answered"] < MIN_ANSWERED:
        return "cautious"
    return "unproven" if by == "time" else "good"


def _better(result: Mapping[str, Any]) -> list[str]:
    """Whatever clearly beat the model."""
    own, lines = result["methods"][MODEL], []
    margin = max(NOISE_SHARE, NOISE_SNAPSHOTS / result["tested"])
    name, best = min(result["encoders"].items(), key=lambda item: item[1]["error"])
    if best["error"] < own["error"] - margin:
        lines.append(
            f"The {name} encoder does better, with an error of {best['error']:.1%}: "
            f"train with --encoder {name}"
        )
    sonar = result["methods"].get(SONAR)
    if sonar and sonar["pair_error"] < own["pair_error"] - margin:
        lines.append(
            f"A threshold on the front sonar tells {' from '.join(result['pair'])} better: "
            f"{sonar['pair_error']:.1%} error against {own['pair_error']:.1%}."
        )
    return lines
