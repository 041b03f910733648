"""Changing snapshots' labels, doors and review status by id: all of it, or nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from tc_perception.errors import SettingsError, StorageError
from tc_perception.labels import clean_label, name_key, stored_label
from tc_perception.storage.snapshot import Snapshot
from tc_perception.storage.store import SnapshotStore

MAX_IDS = 100_000


@dataclass(frozen=True)
class Changes:
    """`relabel` holds pairs of a label and the ids that get it, and `assign` those of a door."""

    relabel: Sequence[tuple[str, Sequence[int]]] = ()
    accept: Sequence[int] = ()
    delete: Sequence[int] = ()
    restore: Sequence[int] = ()
    confirm: Sequence[int] = ()
    assign: Sequence[tuple[str, Sequence[int]]] = ()


def apply(store: SnapshotStore, changes: Changes, mapped: Sequence[str] = ()) -> dict[str, Any]:
    """Make the changes, and return the ids grouped by their status before and after.

    Given the names of the `mapped` doors, only those can be assigned.
    """
    relabelled = [number for _, ids in changes.relabel for number in ids]
    assigned = [number for _, ids in changes.assign for number in ids]
    _refuse_conflicts([*relabelled, *changes.accept, *changes.delete])
    _refuse_conflicts([*changes.delete, *changes.restore])
    _refuse_conflicts([*changes.delete, *changes.confirm])
    _refuse_conflicts(assigned)
    ids = {*relabelled, *assigned, *changes.accept, *changes.delete, *changes.restore}
    ids |= set(changes.confirm)
    tallies = store.tallies()
    labels, doors = {tally.label for tally in tallies}, {tally.door for tally in tallies}
    with store.transaction():
        try:
            before = _read(store, ids)
            for label, chosen in changes.relabel:
                store.relabel(chosen, stored_label(clean_label(label), labels))
            store.accept([*changes.accept, *changes.confirm])
            store.delete(changes.delete)
            store.restore(changes.restore)
            _assign_and_confirm(store, changes, before, mapped)
        except (SettingsError, StorageError) as error:
            raise type(error)(f"{error} Nothing changed.") from error
        after = _read(store, ids)
    transitions: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for number, was in before.items():
        with_door = was.door != after[number].door
        transitions[_status(was, with_door), _status(after[number], with_door)].append(number)
    tallies = store.tallies()
    return {
        "changed": [
            {"ids": moved, "was": was, "now": now}
            for (was, now), moved in transitions.items()
            if was != now
        ],
        "unchanged": sorted(
            n for (was, now), same in transitions.items() if was == now for n in same
        ),
        "new_labels": sorted({tally.label for tally in tallies} - labels),
        "new_doors": sorted({tally.door for tally in tallies} - doors - {"", *mapped}),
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


def full_suffix(snapshot: Snapshot) -> str:
    """`status_suffix` or, for a usable snapshot, who stands behind its label."""
    if suffix := status_suffix(snapshot.pending, snapshot.deleted):
        return suffix
    if snapshot.self_labelled:
        return " (the robot's label)"
    return " (confirmed)" if snapshot.confirmed else ""


def _read(store: SnapshotStore, ids: set[int]) -> dict[int, Snapshot]:
    found = {s.id: s for s in store.snapshots(pending=True, deleted=True) if s.id in ids}
    if missing := ids - found.keys():
        raise StorageError(f"{store.path} has no snapshot {min(missing)}.")
    return found


def _assign_and_confirm(
    store: SnapshotStore, changes: Changes, before: dict[int, Snapshot], mapped: Sequence[str]
) -> None:
    """A confirmation is of one label, so another label takes it away."""
    door_of = {n: _door_name(door, mapped) for door, ids in changes.assign for n in ids}
    confirm, changed = set(changes.confirm), []
    for number, was in before.items():
        label, pending, deleted = store.standing(number)
        door = door_of.get(number, was.door)
        confirmed = number in confirm or (was.confirmed and label == was.label)
        if (door, confirmed) != (was.door, was.confirmed):
            now = replace(was, label=label, pending=pending, deleted=deleted)
            changed.append(replace(now, door=door, confirmed=confirmed))
    if changed:  # This brings the file to the current format, which the other changes do not need.
        store.overwrite(changed)


def _door_name(text: str, mapped: Sequence[str]) -> str:
    name, spellings = text.strip(), {name_key(door): door for door in mapped}
    if name and mapped and name_key(name) not in spellings:
        raise SettingsError(f"The door map has no door {name!r}. It has: {', '.join(mapped)}.")
    if not name.isprintable():
        raise SettingsError(f"A door's name is printable text; {name[:80]!r} is not.")
    return spellings.get(name_key(name), name)


def _status(snapshot: Snapshot, with_door: bool) -> str:
    text = snapshot.label or "no label"
    if with_door:
        text += f" at {snapshot.door}" if snapshot.door else " at no door"
    return text + full_suffix(snapshot)


def _refuse_conflicts(ids: Iterable[int]) -> None:
    if twice := [number for number, count in Counter(ids).items() if count > 1]:
        raise SettingsError(
            f"Give each snapshot one decision; there are two for {format_ids(twice)}. "
            "Nothing changed."
        )
