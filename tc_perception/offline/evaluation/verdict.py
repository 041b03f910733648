"""An evaluation's figures as a grade and a few sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import betaincinv

from tc_perception.labels import CLOSED
from tc_perception.offline.evaluation.folds import MIN_PER_CLASS, Split
from tc_perception.offline.evaluation.trials import MODEL, PLAIN, SONAR
from tc_perception.offline.training.advice import listed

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
DOOR_VERDICTS = {
    "poor": "not ready: cannot tell open from closed",
    "risky": "not ready: confidently wrong",
    "cautious": "often unknown",
    "few": "too few snapshots to tell",
    "untested": "not tested",
    "sonar": "decided by the sonar",
    "unproven": "promising",
    "good": "good",
}
FAILING = ("poor", "risky")


def summarise(result: Mapping[str, Any]) -> dict[str, Any]:
    """A site is not ready while one of its doors is not. Those are `failing`."""
    model, doors = result["methods"][MODEL], result["doors"]
    by_grade = {name: [d["door"] for d in doors if d["grade"] == name] for name in DOOR_VERDICTS}
    failing = [door for name in FAILING for door in by_grade[name]]
    name = grade(model, proven=result["held_out"]["by"] in ("session", "both"))
    headline, details = HEADLINES[name], _details(result)
    if failing:
        name = "poor" if by_grade["poor"] else "risky"
        headline = HEADLINES[name].replace(":", f" at {listed(failing)}:")
        if passing := len(by_grade["good"] + by_grade["unproven"] + by_grade["sonar"]):
            headline += f" Doors that pass: {passing} of {len(doors)}."
    elif why := _why_unmeasured(result, name in FAILING):
        name, headline = "unproven", f"Not measured: {why}."
    if by_grade["cautious"] and len(doors) > 1:
        details.append(f"It often says unknown at {listed(by_grade['cautious'])}.")
    if by_grade["sonar"]:
        details.append(
            f"The sonar decides at {listed(by_grade['sonar'])}. Test that with `replay` of a drive."
        )
    details += _better_alternatives(result)
    return {"grade": name, "headline": headline, "details": details, "failing": failing}


def grade(scores: Mapping[str, Any], proven: bool) -> str:
    """`proven` says that the scores include a session that was not taught from."""
    if scores["error"] > MAX_ERROR:
        return "poor"
    if scores["confident_wrong"] > MAX_WRONG:
        return "risky"
    if scores["answered"] < MIN_ANSWERED:
        return "cautious"
    return "good" if proven else "unproven"


def left_out(total: int, new: int, same_session: int) -> dict[str, Any]:
    """`held_out`, for a saved model. Of the `new` snapshots, some share a session with its own."""
    by, text = "session", f"The model was trained on none of these {total} snapshots."
    if not new:
        by, text = "nothing", "To measure it, collect new snapshots, or leave out --model."
    elif new < total:
        text = (
            f"The model was trained on {total - new} of the {total} snapshots, or on near copies, "
            "so those were left out."
        )
    if same_session:
        by = "time" if same_session == new else "both"
        text += f" Of the rest, {same_session} are from its sessions: expect worse on another day."
    return {"by": by, "folds": 0, "by_time": [], "text": text}


def held_out(split: Split, sessions: np.ndarray) -> dict[str, Any]:
    """How the data was split, and what that leaves unproven. `sessions` has each row's."""
    rows = np.concatenate([fold.test for fold in split.folds])
    folds, count = len(split.folds), len(set(sessions[rows]))
    if not split.by_time:
        by, text = "session", f"Whole sessions were held out: {count} in {folds} folds."
    elif len(split.timed) == len(rows):
        why = "There is only one session"
        if count > 1:
            why = "Holding out a session would leave too little of a label or a door to train on"
        by, text = "time", f"{why}, so {folds} stretches of time were held out for each label."
        text += " Expect worse on another day: collect every label again, in other light."
    else:
        by, text = "both", "Whole sessions were held out where that left enough to train on. For "
        text += f"{len(split.timed)} snapshots of {listed(split.by_time)}, stretches of time were."
    if split.duplicates_kept:
        text += (
            " A label's snapshots are nearly all copies of one view, which was both trained on and "
            "tested, so the figures are optimistic."
        )
    return {"by": by, "folds": folds, "by_time": split.by_time, "text": text}


def _details(result: Mapping[str, Any]) -> list[str]:
    model, tested = result["methods"][MODEL], result["tested"]
    wrong = round(model["confident_wrong"] * tested)
    # Clopper and Pearson's one-sided 95% bound.
    bound = betaincinv(wrong + 1, tested - wrong, 0.95) if wrong < tested else 1.0
    which, rate = "held-out", f"; with this many, the true rate could be {bound:.1%}"
    if result["held_out"]["by"] == "nothing":
        which, rate = "training", ""
    details = [
        f"Of {tested} {which} snapshots it answered {model['answered']:.0%}, and was confidently "
        f"wrong on {wrong} ({model['confident_wrong']:.1%}{rate})."
    ]
    if CLOSED in result["labels"] or model["false_closed"]:
        details.append(
            f"False closed, which would block a free way: {model['false_closed']}. These are "
            "single readings, and an alert needs three in a row."
        )
    if model["answered"] < MIN_ANSWERED:
        doubts = result["doubts"]
        details.append(f"Its commonest reason for unknown: {max(doubts, key=doubts.get)}.")
    if result["self_labelled"]:
        details.append(
            f"The robot itself gave {result['self_labelled']} of these labels. It labels only "
            "clear cases, so other views may do worse."
        )
    plain = result["methods"].get(PLAIN)
    beside = f", and plain KNN's is {plain['error']:.1%}" if plain else ""
    return [*details, f"Without abstaining, its error is {model['error']:.1%}{beside}."]


def _why_unmeasured(result: Mapping[str, Any], fails: bool) -> str:
    """Why the figures can give no verdict, or "". Even weak evidence can show that it `fails`."""
    by_sonar = [door for door in result["doors"] if door["grade"] == "sonar"]
    camera_tested = any(door["tested"] for door in result["doors"])
    if result["held_out"]["by"] == "nothing" and not fails:
        return "the model was trained on all these snapshots"
    if by_sonar and not camera_tested:
        return "snapshots cannot test a door that the sonar decides"
    if sum(count >= MIN_PER_CLASS for count in result["labels"].values()) < 2 and not fails:
        return f"that takes {MIN_PER_CLASS} new snapshots of each of two labels"
    return ""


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
