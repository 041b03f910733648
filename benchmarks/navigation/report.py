"""The table and the picture."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from benchmarks.navigation.planner import FLOOR
from benchmarks.navigation.robot import Drive
from benchmarks.navigation.trips import Trip
from simulator import DOORS, GLASS_DOOR

BASELINE, ALERTS, PERFECT = "Sonar grid only", "With alerts", "With alerts from a perfect model"
RESAMPLES = 10_000
# More waste than this is a detour, and not the follower's weaving.
DETOUR = 2.0


class Outcome(NamedTuple):
    trip: Trip
    shortest: Drive
    drives: dict[str, Drive]

    def wasted(self, arm: str) -> float:
        return self.drives[arm].distance - self.shortest.distance


def _plainly_shut(trip: Trip) -> bool:
    return all(name != GLASS_DOOR and trip.scene.doors[name] == 0 for name in trip.shut)


def table(outcomes: Sequence[Outcome]) -> str:
    """Markdown, with 95% intervals: a paired bootstrap over trips, and exact ones for counts."""
    count = len(outcomes)
    samples = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    arms = list(outcomes[0].drives)
    wasted = {arm: np.array([outcome.wasted(arm) for outcome in outcomes]) for arm in arms}
    plain = np.array([_plainly_shut(outcome.trip) for outcome in outcomes])

    def estimate(statistic: Callable[[np.ndarray], np.ndarray], style: str) -> str:
        # A share is undefined in a resample of a few trips that has no waste or no saving.
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = np.nanpercentile(statistic(samples), (2.5, 97.5))
            return f"{statistic(np.arange(count)):{style}} ({low:{style}} to {high:{style}})"

    def column(arm: str) -> dict[str, str]:
        drives = [outcome.drives[arm] for outcome in outcomes]
        blocks = [block for drive in drives for block in drive.blocks]
        reaches = [b.pose.distance(DOORS[b.door].centre) for b in blocks if not b.false]
        false = Counter(block.door for block in blocks if block.false)
        where = ", ".join(f"{door} {number}" for door, number in false.most_common())
        misled = sum(any(block.false for block in drive.blocks) for drive in drives)
        low, high = stats.binomtest(misled, count).proportion_ci()
        own, baseline = wasted[arm], wasted[BASELINE]
        saved, saved_by_perfect = baseline - own, baseline - wasted[PERFECT]
        cells = {
            "Trips that arrived": f"{sum(drive.arrived for drive in drives)} of {count}",
            f"Trips that wasted over {DETOUR:g} m": f"{(own > DETOUR).sum()}",
            "Metres wasted a trip": estimate(lambda rows: own[rows].mean(-1), ".1f"),
        }
        return cells | (
            {}
            if arm == BASELINE
            else {
                "Metres saved a trip": estimate(lambda rows: saved[rows].mean(-1), ".1f"),
                "Less wasted distance than with sonar alone": estimate(
                    lambda rows: saved[rows].sum(-1) / baseline[rows].sum(-1), ".0%"
                ),
                "Share of what the perfect model saves": estimate(
                    lambda rows: saved[rows].sum(-1) / saved_by_perfect[rows].sum(-1), ".0%"
                ),
                "The same, where no door is ajar or shut glass": estimate(
                    lambda rows: (
                        (saved * plain)[rows].sum(-1) / (saved_by_perfect * plain)[rows].sum(-1)
                    ),
                    ".0%",
                ),
                f"Trips made over {DETOUR:g} m longer": f"{(saved < -DETOUR).sum()}",
                "Blocks of a shut door": f"{len(reaches)}",
                "Their median distance": f"{np.median(reaches):.1f} m" if reaches else "",
                "False blocks": f"{false.total()}" + (f" ({where})" if false else ""),
                "Trips with a false block": f"{misled / count:.0%} ({low:.1%} to {high:.1%})",
            }
        )

    columns = [column(arm) for arm in arms]
    rows = [["", *arms], ["---"] * (len(arms) + 1)]
    rows += [[name, *(cells.get(name, "") for cells in columns)] for name in columns[-1]]
    shortest = np.mean([outcome.shortest.distance for outcome in outcomes])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", f"The shortest drive is {shortest:.1f} m on average."])


def draw(outcomes: Sequence[Outcome], path: Path) -> None:
    """Of the trips with a detour in either arm, the median and the greatest saving."""
    detours = [o for o in outcomes if max(o.wasted(BASELINE), o.wasted(ALERTS)) > DETOUR]
    ranked = sorted(detours or outcomes, key=lambda o: o.wasted(BASELINE) - o.wasted(ALERTS))
    chosen = {"Median saving": ranked[len(ranked) // 2], "Greatest saving": ranked[-1]}
    figure = Figure(figsize=(11, 7.6), layout="constrained")
    for row, (title, outcome) in zip(figure.subplots(2, 2), chosen.items(), strict=True):
        for axes, arm in zip(row, (BASELINE, ALERTS), strict=True):
            _draw_drive(axes, outcome, arm)
            axes.set_title(f"{title}. {arm}: {outcome.wasted(arm):.1f} m wasted", size=11)
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=8, frameon=False)
    figure.savefig(path, dpi=90)


def _draw_drive(axes: Axes, outcome: Outcome, arm: str) -> None:
    trip, drive = outcome.trip, outcome.drives[arm]
    (west, south), (depth, width) = FLOOR.origin, np.multiply(FLOOR.cells.shape, FLOOR.resolution)
    extent = (west, west + width, south, south + depth)
    axes.imshow(FLOOR.cells, cmap="Greys", vmax=220, origin="lower", extent=extent)
    for name, leaf in trip.leaves().items():
        colour, label = ("tab:red", "shut") if name in trip.shut else ("tab:green", "open")
        axes.plot(*np.transpose(leaf), color=colour, linewidth=3, label=label)
    axes.plot(*np.transpose(outcome.shortest.track)[:2], "k:", linewidth=1.2, label="shortest")
    axes.plot(*np.transpose(drive.track)[:2], color="tab:blue", label="driven")
    for block in drive.blocks:
        style, label = ("mX", "false block") if block.false else ("C1D", "door blocked from here")
        axes.plot(*block.pose[:2], style, label=label)
    axes.plot(*trip.start[:2], "ko", label="start")
    axes.plot(*trip.goal[:2], "k*", markersize=12, label="goal")
    axes.set_axis_off()
