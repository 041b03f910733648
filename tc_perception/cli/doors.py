"""The `doors` command."""

import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from tc_perception.cli.options import PATH, json_option
from tc_perception.cli.output import emit, say, say_all, table, wants_json

Result = Mapping[str, Any]
LISTED = 30


@click.command()
@click.argument("source", type=PATH, metavar="MAP")
@click.option("--out", type=PATH, metavar="YAML", help="The new door map. [default: doors.yaml]")
@click.option(
    "--check", "--doors", type=PATH, metavar="YAML", help="Check and edit this door map instead."
)
@click.option("--page", type=PATH, metavar="HTML", help="The page. [default: beside the door map]")
@click.option("--picture", type=PATH, metavar="PICTURE", help="Draw the doors, as PNG or SVG.")
@click.option(
    "--open/--no-open",
    "show",
    default=None,
    help="Open the page in a browser. [default: from a terminal on a desktop]",
)
@click.option("--map-topic", metavar="TOPIC", help="A bag's occupancy grid, if it has several.")
@json_option
def doors(source: Path, out: Path | None, check: Path | None, **values: Any) -> None:
    """Propose a door map from a Nav2 map file or a bag's map, or check one.

    Also writes a page on which to accept, move, name, add and remove doors. An existing door map
    is never overwritten. A check that finds a problem exits with status 1.
    """
    from tc_perception.offline.door_map.run import map_doors

    if out and check:
        raise click.UsageError("Give --out for a new door map, or --check for an existing one.")
    door_file = (check or out or Path("doors.yaml")).expanduser()
    page = (values["page"] or door_file.parent / f"{door_file.stem}.html").expanduser()
    result = map_doors(
        source.expanduser(),
        door_file,
        checking=bool(check),
        page=page,
        picture=values["picture"] and values["picture"].expanduser(),
        topic=values["map_topic"],
    )
    emit(result, _summarise)
    if values["show"] or (values["show"] is None and _on_a_desktop()):
        import webbrowser

        webbrowser.open(page.resolve().as_uri())
    if result["problems"]:
        raise click.ClickException(f"{door_file} does not fit the map.")


def _on_a_desktop() -> bool:
    """Without a display, as over SSH, a text browser would take over the terminal."""
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(display) and sys.stdout.isatty() and not wants_json()


def _summarise(result: Result) -> None:
    say_all("Note: ", result["notes"])
    if result["checked"]:
        _checked(result)
    elif result["doors"]:
        _proposed(result)
    else:
        say("No doorway was found, so no door map was written.", bold=True)
    if result["picture"]:
        say(f"Drew {result['picture']}.")
    say(f"To accept, move, name and add doors, open {result['html']} in a browser.")


def _proposed(result: Result) -> None:
    found = result["doors"]
    rows = [(door["name"], f"{door['width']:.2f} m", _jambs(door)) for door in found[:LISTED]]
    table(("Door", "Width", "Jambs"), rows)
    if len(found) > LISTED:
        say(f" and {len(found) - LISTED} more")
    say(f"Doorways proposed: {len(found)}. Wrote {result['door_map']}.", bold=True)
    say(f"Use it as it is, with --doors {shlex.quote(result['door_map'])}.")


def _checked(result: Result) -> None:
    corrections = {door["name"]: door for door in result["corrections"]}
    for problem in result["problems"][:LISTED]:
        fix = corrections.get(problem["door"])
        say(problem["message"] + (f" It would fit at {_jambs(fix)}." if fix else ""), fg="red")
    faulty = {problem["door"] for problem in result["problems"]} - {""}
    total = len(result["doors"])
    say(f"Doors that fit the map: {total - len(faulty)} of {total}.", bold=True)
    if corrections:
        say("The page has a button that moves the doors to where they fit.")
    if result["unlisted"]:
        say(f"Doorways on the map that the door map lacks: {len(result['unlisted'])}.")


def _jambs(door: Result) -> str:
    return str([[round(value, 2) for value in jamb] for jamb in door["jambs"]])


COMMANDS = (doors,)
