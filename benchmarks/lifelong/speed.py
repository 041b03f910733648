"""ELLA's costs in CPU time, each interleaved with the figure it is compared with."""

from __future__ import annotations

import copy
import time
import tracemalloc
from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import cholesky

from benchmarks.lifelong.accuracy import learn, new_task_and_refit_seconds
from benchmarks.lifelong.tables import Table, Task, interval
from tc_perception.learning.lifelong.ella import ELLA
from tc_perception.learning.lifelong.task_selection import fit_pilots, rank_tasks

REPEATS = 10


def report(tables: list[Table]) -> Iterator[str]:
    yield "| A | B | A, ms | B, ms | B / A |"
    yield "|---|---|---|---|---|"
    for table in tables:
        seconds = [new_task_and_refit_seconds(table, seed) for seed in range(REPEATS)]
        yield _row(f"A new task, {table.title}", "A batch refit", seconds)
    for width in (20, 324):
        yield _row(f"Task 20, d = {width}", "Task 500", _early_and_late(width))
    yield _row("InfoMax, 50 candidates, d = 324, k = 5", "A log-determinant each", _ranking())
    yield ""
    yield "| Tasks of 40 examples, k = 3 | A new task, ms | Peak memory, MB | Saved task, kB |"
    yield "|---|---|---|---|"
    for width in (324, 624, 1000):
        tasks = _synthetic(10, width)
        tracemalloc.start()
        ella = learn(tasks)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        cost = 1000 * np.array([_fit_seconds(ella, tasks[0]) for _ in range(REPEATS)])
        size = sum(array.nbytes for array in ella.state().values()) / len(tasks) / 1e3
        yield f"| d = {width} | {interval(cost, 0)} | {peak:.0f} | {size:.0f} |"


def _row(first: str, second: str, seconds: list[tuple[float, float]]) -> str:
    a, b = 1000 * np.transpose(seconds)
    return f"| {first} | {second} | {a.mean():.1f} | {b.mean():.1f} | {interval(b / a, 2)} |"


def _synthetic(count: int, width: int) -> list[Task]:
    """Tasks of 40 examples, whose classes differ along a mix of three directions."""
    rng = np.random.default_rng(0)
    directions, y = rng.normal(size=(3, width)) / width**0.5, np.arange(40) % 2
    shifts = rng.normal(size=(count, 3)) @ directions
    return [(rng.normal(size=(40, width)) + np.outer(2 * y - 1, shift), y) for shift in shifts]


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _fit_seconds(ella: ELLA, task: Task) -> float:
    fresh = copy.deepcopy(ella)
    return _seconds(lambda: fresh.fit_task("new", *task))


def _early_and_late(width: int) -> list[tuple[float, float]]:
    """The same 30 further tasks go to a model of 19 tasks and to one of 499, in turn."""
    tasks = _synthetic(529, width)
    early, late = learn(tasks[:19]), learn(tasks[:499])
    seconds = []
    for number, task in enumerate(tasks[499:]):
        pair = copy.deepcopy((early, late))
        order = (0, 1) if number % 2 else (1, 0)
        taken = {i: _seconds(lambda e=pair[i], t=task: e.fit_task("new", *t)) for i in order}
        seconds.append((taken[0], taken[1]))
    return seconds


def _ranking() -> list[tuple[float, float]]:
    tasks = _synthetic(60, 324)
    ella = learn(tasks[:10], k=5)
    candidates = {str(number): task for number, task in enumerate(tasks[10:])}
    ranked = rank_tasks(ella, candidates, "infomax")
    if [task.name for task in ranked] != _rank_directly(ella, candidates):
        raise AssertionError("The shortcut and the log-determinants rank differently.")
    return [
        (
            _seconds(lambda: rank_tasks(ella, candidates, "infomax")),
            _seconds(lambda: _rank_directly(ella, candidates)),
        )
        for _ in range(REPEATS)
    ]


def _rank_directly(ella: ELLA, candidates: dict[str, Task]) -> list[str]:
    """One Cholesky factorisation, in place, of each candidate's dk x dk matrix."""
    models = fit_pilots(ella, list(candidates.items()))
    sums = ella.sums(len(ella.basis))
    shared = sums.precision((sums.count + 1) * ella.basis_penalty, models[0].units)
    scores = {}
    for name, model in zip(candidates, models, strict=True):
        code = model.encode(ella.basis, ella.sparsity)[0]
        hessian = model.root.T @ model.root + np.diag(model.ridge * model.units)
        matrix = np.kron(np.outer(code, code), hessian)
        matrix += shared
        factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        scores[name] = np.log(factor.diagonal()).sum()
    return sorted(scores, key=lambda name: -scores[name])
