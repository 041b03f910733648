"""Relabelling, accepting, deleting and restoring snapshots by id: all of it, or nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from tc_perception.errors import SettingsError, StorageError
from tc_perception.labels import clean_label, stored_label
from tc_perception.storage.store import SnapshotStore

MAX_IDS = 100_000


@dataclass(frozen=True)
class Changes:
    """`relabel` holds pairs of a label and the ids that get it."""

    relabel: Sequence[tuple[str, Sequence[int]]] = ()
    accept: Sequence[int] = ()
    delete: Sequence[int] = ()
    restore: Sequence[int] = ()


def apply(store: SnapshotStore, changes: Changes) -> dict[str, Any]:
    """Make the changes, and return the ids grouped by their status before and after."""
    relabelled = [number for _, ids in changes.relabel for number in ids]
    _refuse_conflicts([*relabelled, *changes.accept, *changes.delete])
    _refuse_conflicts([*changes.delete, *changes.restore])
    ids = sorted({*relabelled, *changes.accept, *changes.delete, *changes.restore})
    known = {tally.label for tally in store.tallies()}
    transitions: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    with store.transaction():
        try:
            before = [_status_text(store, number) for number in ids]
            for label, chosen in changes.relabel:
                store.relabel(chosen, stored_label(clean_label(label), known))
            store.accept(changes.accept)
            store.delete(changes.delete)
            store.restore(changes.restore)
        except (SettingsError, StorageError) as error:
            raise type(error)(f"{error} Nothing changed.") from error
        for number, was in zip(ids, before, strict=True):
            transitions[was, _status_text(store, number)].append(number)
    return {
        "changed": [
            {"ids": moved, "was": was, "now": now}
            for (was, now), moved in transitions.items()
            if was != now
        ],
        "unchanged": sorted(
            n for (was, now), same in transitions.items() if was == now for n in same
        ),
        "new_labels": sorted({tally.label for tally in store.tallies()} - known),
        "labels": store.counts(),
        "waiting": store.pending_count(),
    }


def parse_ids(text: str) -> list[int]:
    """The ids in a list such as `3,7,10-14`."""
    ids: set[int] = set()
    for part in re.split(r"[,\s]+", text.strip(", ")):
        match = re.fullmatch(r"#?([0-9]{1,15})(?:-([0-9]{1,15}))?", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise SettingsError(
                f"{part[:40]!r} is not an id or a rising range. Write ids as in 3,7,10-14."
            )
        span = range(int(match[1]), int(match[2] or match[1]) + 1)
        if len(ids) + len(span) > MAX_IDS:
            raise SettingsError(f"That is more than {MAX_IDS} ids. Change fewer at a time.")
        ids.update(span)
    return sorted(ids)


def format_ids(ids: Iterable[int]) -> str:
    """The reverse of `parse_ids`."""
    steps = groupby(enumerate(sorted(set(ids))), lambda item: item[1] - item[0])
    runs = ([number for _, number in run] for _, run in steps)
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def status_suffix(pending: bool, deleted: bool) -> str:
    return " (deleted)" if deleted else " (waiting)" if pending else ""


def _status_text(store: SnapshotStore, number: int) -> str:
    label, pending, deleted = store.standing(number)
    return (label or "no label") + status_suffix(pending, deleted)


def _refuse_conflicts(ids: Iterable[int]) -> None:
    if twice := [number for number, count in Counter(ids).items() if count > 1]:
        raise SettingsError(
            f"Give each snapshot one decision; there are two for {format_ids(twice)}. "
            "Nothing changed."
        )
