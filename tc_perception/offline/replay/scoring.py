"""A replay's alerts against ground truth: false alerts, misses and delay."""

from collections.abc import Sequence
from typing import Any

from tc_perception.errors import SettingsError
from tc_perception.labels import DOOR_LABELS, NO_DOOR
from tc_perception.offline.ingest.spans import Span, span_at

# An alert rests on readings from just before it, so it may trail its span by this many seconds.
GRACE = 0.3


def score(
    alerts: Sequence[dict[str, Any]],
    states: Sequence[dict[str, Any]],
    spans: Sequence[Span],
    labels: Sequence[str],
) -> dict[str, Any]:
    """An alert outside every span is not judged. A span is missed if its state never holds."""
    spans = [
        s if s.label in labels else s._replace(label=_as_class(s.label, labels)) for s in spans
    ]
    false_alerts, unjudged = [], 0
    for alert in alerts:
        now, just_before = (span_at(spans, alert["time"] - lag) for lag in (0, GRACE))
        if any(span and _agrees(alert, span) for span in (now, just_before)):
            continue
        if now:
            false_alerts.append({**alert, "truth": now.label})
        else:
            unjudged += 1
    delays = {span: _delay(span, states) for span in spans if span.label != NO_DOOR}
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
    """The limits that a score goes past, in words."""
    checks = (
        ("false alerts", len(result["false_alerts"]), false_alerts),
        ("misses", len(result["misses"]), misses),
        ("longest delay", result["max_delay"] or 0, delay),
    )
    return [
        f"{name}: {value:g}, over the limit of {limit:g}"
        for name, value, limit in checks
        if limit is not None and value > limit
    ]


def _as_class(label: str, labels: Sequence[str]) -> str:
    if label == NO_DOOR or DOOR_LABELS.get(label) in labels:
        return DOOR_LABELS[label]
    raise SettingsError(
        f"The ground truth has the label {label!r}, and the model knows only {', '.join(labels)}."
    )


def _agrees(alert: dict[str, Any], span: Span) -> bool:
    same_door = not (alert["door"] and span.door) or alert["door"] == span.door
    return alert["state"] == span.label and same_door


def _delay(span: Span, states: Sequence[dict[str, Any]]) -> float | None:
    ends = [state["time"] for state in states[1:]] + [float("inf")]
    for state, end in zip(states, ends, strict=False):
        if state["state"] == span.label and state["time"] < span.end + GRACE and end > span.start:
            return max(state["time"] - span.start, 0.0)
    return None
