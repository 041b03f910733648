"""The experiments of Thrun and O'Sullivan (1995, section 3): python -m benchmarks.accuracy.paper

Families T1 and T2 come from the simulated office. The days of a real bus door follow.
"""

from __future__ import annotations

from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

from benchmarks.photos import balanced_percent, bus_days, draw, permuted, show_table, with_interval
from simulator import T1, Office, paper_data_sets
from tc_perception import TCClassifier, cluster_tasks, encode
from tc_perception.learning.clustering.clusters import TaskClusters

SHOTS = (1, 2, 3, 5, 7, 10, 15, 20, 30)
REAL_SHOTS = (1, 2, 3, 5, 7, 10, 15)
PLAIN = "equal weights"
PUBLISHED = {
    ("T1", "unselective"): "50.3, 28.4",
    ("T2", "unselective"): "91.2, 86.6",
    ("T2", "selective, T = 3"): "60.9, 41.4",
}

Curves = dict[str, np.ndarray]  # By method: repetitions by training sizes, in percent.


def office_tasks() -> dict[str, tuple]:
    """The paper's Table 2, named by number."""
    with Office() as office:
        sets = paper_data_sets(office)
    vectors = {name: list(map(encode, data.images, data.ranges)) for name, data in sets.items()}
    tasks = {}
    for number, sides in enumerate(T1.values(), 1):
        rows = [(x, label) for label, side in enumerate(sides) for s in side for x in vectors[s]]
        tasks[str(number)] = tuple(map(np.array, zip(*rows, strict=True)))
    return tasks


def with_unrelated(related: dict[str, tuple]) -> dict[str, tuple]:
    """As T2 is built: the tasks, copies under one permutation, and copies each under its own."""
    return related | permuted(related, "'", seed=1) | permuted(related, "''", seed=2, alike=False)


def learning_curves(
    support: dict[str, tuple], target: tuple, shots: tuple[int, ...], repetitions: int
) -> tuple[Curves, TaskClusters]:
    clusters = cluster_tasks(support, method="paper")
    models = {
        PLAIN: TCClassifier(method="plain"),
        "unselective": TCClassifier(clusters=clusters, method="paper", T=1),
        "selective, T = 3": TCClassifier(clusters=clusters, method="paper", T=3),
        "selective, all T": TCClassifier(clusters=clusters, method="paper"),
        "default method": TCClassifier(clusters=cluster_tasks(support)),
    }
    (X, y, *_), rng = target, np.random.default_rng(0)
    curves = {name: np.zeros((repetitions, len(shots))) for name in models}
    for repetition, size in np.ndindex(repetitions, len(shots)):
        taught = draw(y, shots[size], rng)
        for name, model in models.items():
            wrong = model.fit(X[taught], y[taught]).predict(X[~taught]) != y[~taught]
            curves[name][repetition, size] = balanced_percent(wrong, y[~taught])
    return curves, clusters


def relative_samples(curve: np.ndarray, plain: np.ndarray, shots: tuple[int, ...]) -> float:
    """The examples needed to reach an error, against the plain metric's, over the errors that
    both curves cover. NaN where they have none in common."""
    curves = [np.minimum.accumulate(errors) for errors in (curve, plain)]
    lowest, highest = max(c[-1] for c in curves), min(c[0] for c in curves)
    levels = np.linspace(lowest, highest, 50)
    ours, theirs = (np.interp(-levels, -c, shots) for c in curves)
    return float(np.mean(ours / theirs)) if lowest < highest else np.nan


def summary(family: str, curves: Curves, shots: tuple[int, ...]) -> list[list[str]]:
    """A row a method. The ratios' intervals are from a bootstrap over the repetitions."""
    count = len(curves[PLAIN])
    resamples = [np.arange(count), *np.random.default_rng(0).integers(count, size=(500, count))]
    rows = [[family, PLAIN, with_interval(curves[PLAIN].mean(1)), "100", "100", ""]]
    for name in list(curves)[1:]:
        pairs = [(curves[name][r].mean(0), curves[PLAIN][r].mean(0)) for r in resamples]
        errors = [ours.mean() / plain.mean() for ours, plain in pairs]
        samples = [relative_samples(ours, plain, shots) for ours, plain in pairs]
        cells = with_interval(curves[name].mean(1)), _ratio(errors), _ratio(samples)
        rows.append([family, name, *cells, PUBLISHED.get((family, name), "")])
    return rows


def _ratio(values: list[float]) -> str:
    if np.isnan(values[0]):
        return "no overlap"
    low, high = 100 * np.nanpercentile(values[1:], [2.5, 97.5])
    return f"{100 * values[0]:.0f} ({low:.0f} to {high:.0f})"


def show_hierarchy(title: str, clusters: TaskClusters, counts: range) -> None:
    rows = [
        [str(T), f"{100 * clusters.score(T):.1f}", " ".join(map(_braced, clusters.partition(T)))]
        for T in counts
    ]
    show_table(["T", "J", f"Clusters of {title}"], rows)


def _braced(cluster: tuple[str, ...]) -> str:
    return "{" + ", ".join(cluster) + "}"


def draw_figure(families: dict[str, Curves], clusters: TaskClusters, path: Path) -> None:
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    *panels, last = figure.subplots(1, len(families) + 1)
    for panel, (family, curves) in zip(panels, families.items(), strict=True):
        for name, errors in curves.items():
            spread = 1.96 * errors.std(0, ddof=1) / np.sqrt(len(errors))
            panel.errorbar(2 * np.array(SHOTS), errors.mean(0), spread, label=name)
        panel.set(title=f"{family}, simulated", xlabel="training examples", ylim=(0, 55))
    panels[0].set_ylabel("error on open against closed (%)")
    panels[0].legend(frameon=False)
    gain = 100 * (clusters.transfer_matrix - clusters.transfer_matrix.mean(1, keepdims=True))
    image = last.imshow(gain, cmap="RdBu", vmin=-abs(gain).max(), vmax=abs(gain).max())
    figure.colorbar(image, label="accuracy less the row's mean (points)")
    last.set_xticks(range(len(gain)), clusters.names)
    last.set_yticks(range(len(gain)), clusters.names)
    last.set(title="Transfer matrix of T2", xlabel="metric of task", ylabel="tested on task")
    figure.savefig(path, dpi=90)


@click.command()
@click.option("--repetitions", default=100, type=click.IntRange(4))
@click.option("--figure", type=click.Path(dir_okay=False, path_type=Path), help="A PNG to write.")
def main(repetitions: int, figure: Path | None) -> None:
    """Errors in percent, and errors and samples as a percentage of the plain metric's."""
    days = {day[-2:]: task for day, task in bus_days().items()}
    tasks = office_tasks()
    target = tasks.pop("13")
    first, _ = learning_curves(tasks, target, SHOTS, repetitions)
    family = with_unrelated({number: tasks[number] for number in "2456"})
    second, clusters = learning_curves(family, target, SHOTS, repetitions)

    by_day = []
    for day, task in days.items():
        support = with_unrelated({name: other for name, other in days.items() if name != day})
        by_day.append(learning_curves(support, task, REAL_SHOTS, repetitions // len(days))[0])
    real = {name: np.vstack([curves[name] for curves in by_day]) for name in first}

    show_table(
        ["Family", "Method", "Error", "Relative error", "Relative samples", "Paper's two"],
        summary("T1", first, SHOTS)
        + summary("T2", second, SHOTS)
        + summary("bus", real, REAL_SHOTS),
    )
    show_hierarchy("T2", clusters, range(1, 7))
    both = cluster_tasks(days | permuted(days, "'", seed=1), method="paper")
    show_hierarchy("the bus door's days and their permuted copies", both, range(1, 4))
    if figure:
        draw_figure({"T1": first, "T2": second}, clusters, figure)


if __name__ == "__main__":
    main()
