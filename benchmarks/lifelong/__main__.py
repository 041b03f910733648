"""ELLA on the public tables: python -m benchmarks.lifelong [accuracy] [selection] [speed]"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks.lifelong import accuracy, selection, speed
from benchmarks.lifelong.tables import load_tables

PARTS = ("accuracy", "selection", "speed")
SPLITS = {"Land Mine": 100, "London Schools": 30}  # Selection, which is slower, takes half.


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option(
    "--data",
    default="../shared/data/tables",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of landmine.npz and london_schools.npz.",
)
@click.option("--splits", type=click.IntRange(2), help="Splits of each table.")
def main(parts: tuple[str, ...], data: Path, splits: int | None) -> None:
    """Measure ELLA and active task selection, on one thread."""
    tables, parts = load_tables(data), parts or PARTS
    with threadpool_limits(1):
        for table in tables:
            count = SPLITS[table.title]
            if "accuracy" in parts:
                _show(accuracy.report(table, splits or count))
            if "selection" in parts:
                for shrinkage in (False, True):
                    _show(selection.report(table, splits or count // 2, shrinkage))
        if "speed" in parts:
            _show(speed.report(tables))


def _show(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line)
    click.echo()


if __name__ == "__main__":
    main()
