"""The `review` command."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tc_perception.cli.options import PATH, data_option, json_option
from tc_perception.cli.output import counted, emit, progress_bar, say, say_all, table, wants_json

if TYPE_CHECKING:
    from tc_perception.offline.review.changes import Changes
    from tc_perception.offline.review.listing import Card, Listing
    from tc_perception.storage.store import SnapshotStore

Result = Mapping[str, Any]
ACTIONS = ("accept", "delete", "restore", "confirm")
LISTED = 10


@click.command()
@data_option
@click.option(
    "--out", default="review.html", show_default=True, type=PATH, metavar="HTML", help="The page."
)
@click.option("--label", default="", help="Show only the snapshots with this label.")
@click.option("--door", help="Show only this door's snapshots; '' for those that name no door.")
@click.option("--doors", type=PATH, metavar="YAML", help="The door map, for the doors' names.")
@click.option("--self-labelled", is_flag=True, help="Show only the labels that the robot gave.")
@click.option("--deleted", is_flag=True, help="Show the deleted snapshots too.")
@click.option(
    "--limit", default=60, show_default=True, type=click.IntRange(1, 1000), help="Cards a section."
)
@click.option("--page", default=1, type=click.IntRange(1), help="Which page of that many.")
@click.option("--model", type=PATH, metavar="MODEL", help="Let this model suggest the labels.")
@click.option("-i", "--interactive", is_flag=True, help="Decide in the terminal, one key each.")
@click.option("--relabel", nargs=2, multiple=True, metavar="LABEL IDS", help="Give this label.")
@click.option("--assign", nargs=2, multiple=True, metavar="DOOR IDS", help="Give this door.")
@click.option(
    "--confirm", multiple=True, metavar="IDS", help="These labels are right: stop doubting them."
)
@click.option("--accept", multiple=True, metavar="IDS", help="Accept labels that are waiting.")
@click.option(
    "--delete", multiple=True, metavar="IDS", help="Leave out of training; can be restored."
)
@click.option("--restore", multiple=True, metavar="IDS", help="Bring deleted snapshots back.")
@json_option
def review(data: Path, out: Path, model: Path | None, interactive: bool, **values: Any) -> None:
    """See snapshots, likely wrong labels first, and change them.

    Writes a page on which clicking builds the command for the changes. IDS is a list such as
    3,7,10-14. Changes are made all together or not at all.
    """
    from tc_perception.doors.door_map import load_doors
    from tc_perception.offline.review.changes import Changes, apply, parse_ids
    from tc_perception.storage.store import SnapshotStore

    changes = Changes(
        relabel=[(label, parse_ids(ids)) for label, ids in values["relabel"]],
        assign=[(door, parse_ids(ids)) for door, ids in values["assign"]],
        **{name: parse_ids(",".join(values[name])) for name in ACTIONS if values[name]},
    )
    changing = any(values[name] for name in ("relabel", "assign", *ACTIONS))
    values["mapped"] = (
        [door.name for door in load_doors(values["doors"])] if values["doors"] else []
    )
    if interactive and (changing or wants_json() or not sys.stdin.isatty()):
        raise click.ClickException("--interactive needs a terminal, and no --json or changes.")
    with SnapshotStore(data) as store:
        if changing:
            emit(apply(store, changes, values["mapped"]), _changed)
        elif interactive:
            _changed(apply(store, _ask(store, _listing(store, model, values))))
        else:
            from tc_perception.offline.rendering.html_page import check_replaceable

            out = out.expanduser()
            check_replaceable(out)
            listing = _listing(store, model, values)
            listing.write(out, store)
            emit({"data": str(data), "html": str(out), **listing.summary()}, _listed)


def _listing(store: SnapshotStore, model: Path | None, values: Result) -> Listing:
    from tc_perception.offline.review.listing import list_snapshots
    from tc_perception.pipeline.model_io import load_model

    choices = {
        name: values[name]
        for name in ("limit", "page", "label", "door", "mapped", "self_labelled", "deleted")
    }
    with progress_bar() as progress:
        loaded = load_model(model) if model else None
        return list_snapshots(store, **choices, model=loaded, progress=progress)


def _ask(store: SnapshotStore, listing: Listing) -> Changes:
    """One key for each card. Nothing is written until the end, so going back costs nothing."""
    from tc_perception.offline.review.changes import Changes

    cards = [card for section in listing.sections.values() for card in section]
    labels = dict(zip("123456789", listing.choices, strict=False))
    keys: dict[int, str] = {}
    place = 0
    with suppress(EOFError):
        while place < len(cards):
            snapshot = cards[place].snapshot
            offered = {"r": "restore"} if snapshot.deleted else {**labels, "d": "delete"}
            if snapshot.pending and snapshot.label and not snapshot.deleted:
                offered["a"] = "accept"
            elif not (snapshot.pending or snapshot.deleted or snapshot.confirmed):
                offered["c"] = "confirm"
            _show(store, cards[place], f"{place + 1}/{len(cards)}", offered)
            key = click.getchar().lower()
            if key == "q":
                break
            if key == "b":
                place = max(place - 1, 0)
                keys.pop(cards[place].snapshot.id, None)
            elif key in (*offered, " ", "\r"):
                keys[snapshot.id], place = key, place + 1

    def given(key: str) -> list[int]:
        return [number for number, pressed in keys.items() if pressed == key]

    relabel = [(label, given(key)) for key, label in labels.items()]
    return Changes(relabel, given("a"), given("d"), given("r"), given("c"))


def _show(store: SnapshotStore, card: Card, place: str, offered: dict[str, str]) -> None:
    from rich.console import Console

    from tc_perception.offline.review.changes import status_suffix
    from tc_perception.offline.review.terminal import half_blocks

    console, snapshot = Console(), card.snapshot
    size = min(max(console.width, 12), 120), max(console.height - 6, 4)
    console.clear()
    console.print(half_blocks(snapshot, store.picture(snapshot.id), *size), end="")
    number, label, looks, origin = _cells(card.summary())
    status = status_suffix(snapshot.pending, snapshot.deleted)
    title = f"{place}  #{number} {label}{status}  looks {looks}"
    say(title, bold=True, fg="red" if card.suspect else None)
    say(origin, dim=True)
    say("   ".join(f"{key} {meaning}" for key, meaning in offered.items()))
    say("space leave as it is   b back   q save and quit   Ctrl-C discard all", dim=True)


def _cells(card: Result) -> tuple[int, str, str, str]:
    looks = f"{card['guess']} ({card['confidence']:.0%})" if card["guess"] else "-"
    origin = card["source"] or card["session"]
    origin = f"{card['door']}, {origin}" if card["door"] else origin
    return card["id"], card["label"] or "no label", looks, origin


def _listed(result: Result) -> None:
    totals = result["totals"]
    suspects = [card for card in result["labelled"] if card["suspect"]]
    sections = {
        f"Waiting for review: {totals['waiting']}": result["waiting"],
        f"Suspect labels: {result['suspects']} of {totals['labelled']}": suspects,
    }
    if totals["deleted"]:
        sections[f"Deleted: {totals['deleted']}"] = result["deleted"]
    for title, cards in sections.items():
        say(title, bold=True)
        if cards:
            table(("Id", "Label", "Looks", "From"), map(_cells, cards[:LISTED]))
    say_all("Note: ", result["notes"])
    page = f" (page {result['page']} of {result['pages']})" if result["pages"] > 1 else ""
    say(f"Wrote {result['html']}{page}. Open it in any browser, or decide here with --interactive.")


def _changed(result: Result) -> None:
    from tc_perception.offline.review.changes import format_ids

    for change in result["changed"]:
        say(f"{format_ids(change['ids'])}: was {change['was']}, now {change['now']}.")
    if result["unchanged"]:
        say(f"{format_ids(result['unchanged'])}: unchanged.")
    say_all("A label that the data did not have before: ", result["new_labels"])
    say_all("A door that the data did not have before: ", result["new_doors"])
    usable = counted(result["labels"]) or "no usable snapshots"
    say(f"The data file has {usable}. Waiting for review: {result['waiting']}.")
    say("Train again to use the changes." if result["changed"] else "Nothing changed.", bold=True)


COMMANDS = (review,)
