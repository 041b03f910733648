"""A replay's alerts against ground truth: false alerts, misses and delay."""

from collections.abc import Sequence
from typing import Any

from tc_perception.errors import SettingsError
from tc_perception.labels import CLOSE, CLOSED, DOOR_LABELS, NO_DOOR, name_key, standard_label
from tc_perception.offline.ingest.spans import Span, span_at

# An alert is based on readings from just before it, so it may trail its span by this many seconds.
GRACE = 0.3


def score(
    alerts: Sequence[dict[str, Any]],
    states: Sequence[dict[str, Any]],
    spans: Sequence[Span],
    labels: Sequence[str],
) -> dict[str, Any]:
    """An alert outside every span is not judged. A span is missed if its state never holds."""
    spans = [span._replace(label=_as_class(span.label, labels)) for span in spans]
    false_alerts, unjudged = [], 0
    for alert in alerts:
        now, just_before = (span_at(spans, alert["time"] - lag) for lag in (0, GRACE))
        if any(span and _agrees(alert, span) for span in (now, just_before)):
            continue
        if now:
            false_alerts.append({**alert, "truth": now.label})
        else:
            unjudged += 1
    delays = {span: _delay(span, states) for span in spans if standard_label(span.label) != NO_DOOR}
    found = [delay for delay in delays.values() if delay is not None]
    return {
        "spans": len(delays),
        "false_alerts": false_alerts,
        "unjudged_alerts": unjudged,
        "misses": [span._asdict() for span, delay in delays.items() if delay is None],
        "mean_delay": round(sum(found) / len(found), 3) if found else None,
        "max_delay": round(max(found), 3) if found else None,
    }


def exceeded(
    result: dict[str, Any], false_alerts: int | None, misses: int | None, delay: float | None
) -> list[str]:
    """The limits that a score exceeds, or gives no evidence for, in words."""
    missed = len(result["misses"])
    checks = (
        ("false alerts", len(result["false_alerts"]), false_alerts),
        ("misses", missed, misses),
        ("longest delay", result["max_delay"] or 0, delay),
    )
    failures = [
        f"{name}: {value:g}, over the limit of {limit:g}"
        for name, value, limit in checks
        if limit is not None and not value <= limit  # A limit of NaN is never met.
    ]
    # A miss counts as an infinite delay, unless a limit on misses allows it.
    if delay is not None and missed and (misses is None or missed == result["spans"]):
        failures.append(f"the alert never came in {missed} of {result['spans']} spans")
    if false_alerts is None and (misses, delay) != (None, None) and not result["spans"]:
        failures.append("the truth has only no_door spans, which only --max-false-alerts judges")
    if (false_alerts, misses, delay) != (None, None, None) and not result["judged_readings"]:
        failures.append("no reading falls within a span of the truth")
    return failures


def _as_class(label: str, labels: Sequence[str]) -> str:
    """The model's own spelling of the label, or of its class in the task `door`."""
    classes = {NO_DOOR: NO_DOOR} | {standard_label(name): name for name in labels}
    other_spelling = {CLOSE: CLOSED, CLOSED: CLOSE}.get(label)
    for name in (label, DOOR_LABELS.get(label), other_spelling):
        if name in classes:
            return classes[name]
    raise SettingsError(
        f"The ground truth has the label {label!r}, and the model knows only {', '.join(labels)}."
    )


def _agrees(event: dict[str, Any], span: Span) -> bool:
    """Whether an alert or a state has the span's label and, where both name a door, its door."""
    same_door = not (event["door"] and span.door) or name_key(event["door"]) == name_key(span.door)
    return event["state"] == span.label and same_door


def _delay(span: Span, states: Sequence[dict[str, Any]]) -> float | None:
    ends = [state["time"] for state in states[1:]] + [float("inf")]
    for state, end in zip(states, ends, strict=False):
        if _agrees(state, span) and state["time"] < span.end + GRACE and end > span.start:
            return max(state["time"] - span.start, 0.0)
    return None
