"""A replay as a picture: truth, readings, state and alerts, blocks and faults over time."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MultipleLocator

from tc_perception.errors import SettingsError
from tc_perception.labels import CLOSED, DOOR_LABELS, NO_DOOR, OPEN, UNKNOWN, standard_label
from tc_perception.offline.ingest.spans import Span
from tc_perception.offline.rendering import charts
from tc_perception.offline.rendering.charts import literal
from tc_perception.storage.atomic import replacing

Trace = Sequence[tuple[float, str, str, float]]
Result = Mapping[str, Any]

KINDS = ("png", "svg")
# Readings are rounded to this many time steps, which keeps a long bag's picture small.
COLUMNS = 900
MAX_FAULTS = 6
MAX_DOORS = 12
FIXED_COLOURS = {OPEN: charts.GREEN, CLOSED: charts.RED, NO_DOOR: "#8fc3e3"}
OTHER_COLOURS = (charts.BLUE, charts.ORANGE, charts.PINK, "#7b4fa3", "#8c6d31", "#b5bd00")
MARKS: dict[str, dict[str, Any]] = {
    "alert": {"marker": "v", "markersize": 7, "color": charts.INK},
    "false alert": {"marker": "X", "markersize": 11, "color": charts.INK, "markeredgecolor": "w"},
    "in doubt": {"marker": "o", "markersize": 3.5, "color": charts.GREY, "fillstyle": "none"},
}


def picture_kind(path: Path) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in KINDS:
        raise SettingsError(f"A timeline is a .png or .svg file, and {path} is neither.")
    return kind


def draw_timeline(path: Path, result: Result, trace: Trace, spans: Sequence[Span]) -> None:
    """`result` is a replay's, and a row of `trace` is a time, label, guess and confidence."""
    kind, duration = picture_kind(path), max(result["duration"], 0.1)
    colours = _colours({row[2] for row in trace} | {span.label for span in spans})
    blocks = _blocked_times(result["blocks"], duration)
    heights = {
        "legend": 0.3 if len(colours) < 4 else 0.5,
        "truth": 0.4 if spans else 0,
        "readings": 1.8,
        "state": 0.75,
        "blocks": 0.25 * len(blocks),
        "faults": 0.25 * len(result["faults"][:MAX_FAULTS]),
    }
    heights = {name: height for name, height in heights.items() if height}
    with charts.drawing(11, 1.1 + sum(heights.values())) as figure:
        ratios = {"height_ratios": list(heights.values())}
        axes = figure.subplots(len(heights), sharex=True, gridspec_kw=ratios)
        rows = dict(zip(heights, axes, strict=True))
        _readings(rows["readings"], trace, colours, duration)
        _state(rows["state"], result, colours, duration)
        if spans:
            _truth(rows["truth"], spans, result, colours)
        if blocks:
            _blocks(rows["blocks"], blocks)
        if result["faults"]:
            _faults(rows["faults"], result["faults"], duration)
        _time_axis(axes[-1], duration)
        axes[0].set_title(_title(result), loc="left", fontweight="bold")
        _legend(rows["legend"], colours, result)
        picture = charts.saved(figure, kind)
    with replacing(path) as file:
        file.write(picture)


def _colours(labels: set[str]) -> dict[str, str]:
    """In the order of drawing: `no_door` is the background of a long bag, so it comes first."""
    spare = cycle(OTHER_COLOURS)
    return {
        label: FIXED_COLOURS.get(DOOR_LABELS.get(standard_label(label), label)) or next(spare)
        for label in sorted(labels - {UNKNOWN}, key=lambda label: (label != NO_DOOR, label))
    }


def _title(result: Result) -> str:
    counts = [f"readings: {result['readings']}", f"alerts: {len(result['alerts'])}"]
    if score := result.get("score"):
        counts += [f"false: {len(score['false_alerts'])}", f"missed: {len(score['misses'])}"]
    return f"{literal(Path(result['bag']).name, 50)}   ({', '.join(counts)})"


def _readings(axes: Any, trace: Trace, colours: dict[str, str], duration: float) -> None:
    """A dot in the colour of the guess, if there is one, and hollow where it was in doubt."""
    dots = {
        (round(time / duration * COLUMNS), round(confidence * 100), guess, label != UNKNOWN)
        for time, label, guess, confidence in trace
    }
    for sure in (False, True):
        for guess, colour in colours.items():
            places = np.array(sorted(d[:2] for d in dots if d[2:] == (guess, sure))).reshape(-1, 2)
            axes.plot(
                places[:, 0] * duration / COLUMNS,
                places[:, 1],
                "o",
                color=colour,
                markersize=3.5 if len(dots) < 2000 else 1.6,
                markeredgewidth=0.6,
                fillstyle="full" if sure else "none",
                rasterized=len(dots) >= 2000,
            )
    axes.set(ylim=(-3, 104), ylabel="confidence (%)")
    axes.grid(axis="y", alpha=0.25)


def _state(axes: Any, result: Result, colours: dict[str, str], duration: float) -> None:
    states = result["states"]
    ends = [state["time"] for state in states[1:]] + [duration]
    times = [(s["time"], end, s["state"]) for s, end in zip(states, ends, strict=False)]
    axes.broken_barh([(0, duration)], (0, 1), color="#eceef0")
    _bands(axes, times, colours)
    false = [alert["time"] for alert in result.get("score", {}).get("false_alerts", [])]
    true = sorted({alert["time"] for alert in result["alerts"]} - set(false))
    for name, moments, level in (("alert", true, 1.35), ("false alert", false, 1.9)):
        axes.plot(moments, [level] * len(moments), linestyle="", **MARKS[name])
    axes.vlines(false, 0, 1.9, color=charts.INK, linewidth=0.7)
    _name_rows(axes, {"state": 0.5, "alerts": 1.6}, 2.4)


def _truth(axes: Any, spans: Sequence[Span], result: Result, colours: dict[str, str]) -> None:
    _bands(axes, [span[:3] for span in spans], colours)
    misses = result.get("score", {}).get("misses", [])
    missed = [(miss["start"], miss["end"] - miss["start"]) for miss in misses]
    axes.broken_barh(missed, (0, 1), facecolor="none", edgecolor=charts.INK, hatch="////")
    _name_rows(axes, {"truth": 0.5}, 1)


def _bands(axes: Any, times: Sequence[tuple[float, float, str]], colours: dict[str, str]) -> None:
    for label, colour in colours.items():
        bars = [(start, end - start) for start, end, name in times if name == label]
        # The edge keeps a second visible in a bag of hours.
        axes.broken_barh(bars, (0, 1), color=colour, linewidth=0.5)


def _blocked_times(changes: Sequence[Result], duration: float) -> dict[str, list[Any]]:
    """For each door, the start and length of every block."""
    times: dict[str, list[Any]] = {}
    ends = [change["time"] for change in changes[1:]] + [duration]
    for change, end in zip(changes, ends, strict=False):
        for door in change["blocked"]:
            row = door if door in times or len(times) < MAX_DOORS else "other doors"
            times.setdefault(row, []).append((change["time"], end - change["time"]))
    return times


def _blocks(axes: Any, blocks: dict[str, list[Any]]) -> None:
    for row, bars in enumerate(blocks.values()):
        axes.broken_barh(bars, (row + 0.15, 0.7), color="#5f6368", linewidth=0.5)
    names = {f"{literal(door, 16)} blocked": row + 0.5 for row, door in enumerate(blocks)}
    _name_rows(axes, names, len(blocks))


def _faults(axes: Any, faults: Sequence[Result], duration: float) -> None:
    """The first appearance of each, with its message on the side that has room."""
    shown = faults[:MAX_FAULTS]
    for row, fault in enumerate(reversed(shown)):
        place, late = (min(fault["time"], duration), row + 0.5), fault["time"] > duration / 2
        axes.plot(*place, "D", color=charts.ORANGE, markersize=5, clip_on=False)
        axes.annotate(
            literal(fault["message"], 75),
            place,
            (-7 if late else 7, 0),
            textcoords="offset points",
            ha="right" if late else "left",
            va="center",
            fontsize=8,
        )
    name = f"{len(shown)} of {len(faults)} faults" if len(faults) > MAX_FAULTS else "faults"
    _name_rows(axes, {name: len(shown) / 2}, len(shown))


def _name_rows(axes: Any, names: dict[str, float], height: float) -> None:
    axes.set_yticks(list(names.values()), list(names))
    axes.set_ylim(0, height)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _time_axis(axes: Any, duration: float) -> None:
    axes.set(xlim=(0, duration), xlabel="seconds from the start of the bag")
    if duration > 300:
        steps = (60, 120, 300, 600, 900, 1800, 3600 * np.ceil(duration / 12 / 3600))
        axes.xaxis.set_major_locator(MultipleLocator(next(s for s in steps if duration <= 12 * s)))
        clock = FuncFormatter(lambda time, _: f"{time // 3600:.0f}:{time % 3600 // 60:02.0f}")
        axes.xaxis.set_major_formatter(clock)
        axes.set_xlabel("hours:minutes from the start of the bag")


def _legend(axes: Any, colours: dict[str, str], result: Result) -> None:
    keys: list[tuple[Any, str]] = [
        # Matplotlib leaves out a name that starts with an underscore.
        (Patch(color=colour), f" {literal(label, 16)}")
        for label, colour in list(colours.items())[:10]
    ]
    marks = [name for name in MARKS if "score" in result or name != "false alert"]
    keys += [(Line2D([], [], linestyle="", **MARKS[name]), name) for name in marks]
    if "score" in result:
        keys.append((Patch(facecolor="none", edgecolor=charts.INK, hatch="////"), "missed"))
    axes.legend(*zip(*keys, strict=True), loc="center", ncol=7)
    axes.set_axis_off()
