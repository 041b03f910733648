"""The terminal: JSON or a readable summary on standard output, progress on standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

from tc_perception.progress import Progress, quietly


def wants_json() -> bool:
    """Whether --json was given, before or after the subcommand."""
    context = click.get_current_context()
    return bool(context.params.get("as_json") or context.find_root().params.get("as_json"))


def emit(result: Mapping[str, Any], summarise: Callable[[Any], None]) -> None:
    if wants_json():
        click.echo(json.dumps(result))
    else:
        summarise(result)


def say(text: str = "", **style: Any) -> None:
    # Click's own stream would bypass the one through which Rich prints above a progress bar.
    click.secho(text, file=sys.stdout, **style)


def say_all(prefix: str, lines: Iterable[str]) -> None:
    for line in lines:
        say(f"{prefix}{line}", fg="yellow")


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Cells are shown as the text that they are, never as markup."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    grid = Table(*(Column(name, overflow="fold") for name in header), box=None)
    for row in rows:
        grid.add_row(*(Text(str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(grid)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar for the current stage, where standard error is a terminal."""
    if not sys.stderr.isatty():
        yield quietly
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.percentage:>3.0f}%"),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("", visible=False)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total, visible=True
        )


@contextmanager
def needing_ros(what: str) -> Iterator[None]:
    """Around the import of anything from `nodes`."""
    try:
        yield
    except ImportError as error:
        raise click.ClickException(
            f"{what} needs ROS 2 ({error}). Source your ROS installation first."
        ) from error
