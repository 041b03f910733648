"""The `forget` command."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from tc_perception.cli.options import data_option, json_option
from tc_perception.cli.output import counted, emit, say
from tc_perception.errors import SettingsError
from tc_perception.labels import name_key


@click.command()
@data_option
@click.option("--door", metavar="NAME", help="Only the labels of this door.")
@json_option
def forget(data: Path, door: str | None, as_json: bool) -> None:
    """Take back the labels that the robot gave itself.

    A label that a person has accepted or changed stays.
    """
    from tc_perception.storage.store import SnapshotStore

    with SnapshotStore(data) as store, store.transaction():
        own = [each for each in store.self_labelled() if not each.deleted]
        if door is not None:
            doors = sorted({tally.door for tally in store.tallies() if tally.door})
            if name_key(door) not in map(name_key, doors):
                raise SettingsError(
                    f"{data} has no door {door!r}. It has: {', '.join(doors) or 'none'}."
                )
            own = [each for each in own if name_key(each.door) == name_key(door)]
        store.delete([each.id for each in own])
        result = {
            "forgotten": [each.id for each in own],
            "doors": dict(sorted(Counter(each.door for each in own).items())),
            "labels": store.counts(),
        }
    emit(result, _summarise)


def _summarise(result: dict[str, Any]) -> None:
    from tc_perception.offline.review.changes import format_ids

    if not result["forgotten"]:
        say("There are no self-made labels to take back.")
        return
    doors = ", ".join(f"{count} of {door}" for door, count in result["doors"].items())
    say(f"Took back {len(result['forgotten'])} labels: {doors}.")
    say(f"Left in use: {counted(result['labels']) or 'nothing'}.")
    say(f"To undo it, run `review` with --restore {format_ids(result['forgotten'])}")
    remedy = "run `train`" if len(result["labels"]) > 1 else "delete the model"
    say(f"A collector with `self_teach` now trains without them. Without one, {remedy}.")


COMMANDS = (forget,)
