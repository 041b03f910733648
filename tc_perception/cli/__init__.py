"""The `tc-perception` command. Each subcommand imports its work only when it runs."""

from typing import Any

import click

from tc_perception import __version__
from tc_perception.cli import (
    classify,
    data,
    demo,
    doctor,
    doors,
    evaluate,
    forget,
    replay,
    review,
    starter,
    suggest,
    train,
)
from tc_perception.errors import TCError
from tc_perception.threads import use_one_thread

_MODULES = (
    demo,
    data,
    train,
    starter,
    classify,
    replay,
    doors,
    doctor,
    evaluate,
    review,
    suggest,
    forget,
)


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TCError as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def cli(as_json: bool) -> None:
    """Teach a robot its doors: collect or import, train, replay, deploy, review.

    New here? Try `tc-perception demo`.
    """


for _module in _MODULES:
    for _command in _module.COMMANDS:
        cli.add_command(_command)


def main() -> None:
    use_one_thread()
    cli(prog_name="tc-perception")
