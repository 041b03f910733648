"""What an import does with a snapshot that the data file has already."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum

from tc_perception.errors import SettingsError
from tc_perception.labels import NO_DOOR, name_key
from tc_perception.offline.review.changes import format_ids, full_suffix
from tc_perception.storage.snapshot import Snapshot


class Outcome(Enum):
    """The values are the reasons for skipping a snapshot, as users see them."""

    SAME = "already imported"
    REVIEWED = "already reviewed"
    DELETED = "deleted in review"
    CONFLICT = "conflicts"
    UPDATE = "updated"


def compare(stored: Snapshot, incoming: Snapshot) -> Outcome:
    """A decision replaces a wait for review. Two decisions that differ are a conflict.

    No file records when a decision was made, so a correction and an outdated copy look alike.
    """
    if incoming.pending and not incoming.deleted:
        return Outcome.SAME if stored.pending and not stored.deleted else Outcome.REVIEWED
    if stored.pending and not stored.deleted:
        return Outcome.UPDATE
    if incoming.deleted:
        return Outcome.SAME if stored.deleted else Outcome.CONFLICT
    other_door = stored.door and incoming.door and name_key(stored.door) != name_key(incoming.door)
    if stored.label != incoming.label or other_door:
        return Outcome.CONFLICT
    if stored.deleted:
        return Outcome.DELETED
    adds_door = incoming.door and not stored.door
    confirms = incoming.confirmed and not stored.confirmed
    accepts = stored.self_labelled and not incoming.self_labelled
    return Outcome.UPDATE if adds_door or confirms or accepts else Outcome.SAME


def resolve(
    pairs: list[tuple[Snapshot, Snapshot]],
    on_conflict: str,
    skipped: Counter[str],
    notes: list[str],
) -> list[Snapshot]:
    """The stored snapshots that change, as they become. The others are counted in `skipped`."""
    groups: defaultdict[Outcome, list[tuple[Snapshot, Snapshot]]] = defaultdict(list)
    for stored, incoming in pairs:
        groups[compare(stored, incoming)].append((stored, incoming))
    changes = groups.pop(Outcome.UPDATE, [])
    if on_conflict == "replace":
        changes += groups.pop(Outcome.CONFLICT, [])
    conflicts = _differences(groups[Outcome.CONFLICT])
    if conflicts and on_conflict != "keep":
        listed = "".join(f"\n  {line}" for line in conflicts)
        raise SettingsError(
            f"The source conflicts with snapshots in the data file. Nothing changed.{listed}\n"
            "Add `--on-conflict replace` if the source is right, or `--on-conflict keep` if the "
            "data file is."
        )
    notes[:0] = [f"Changed: {line}." for line in _differences(changes)]
    notes[:0] = [f"Kept: {line}." for line in conflicts]
    if deleted := format_ids(stored.id for stored, _ in groups[Outcome.DELETED]):
        notes.insert(
            0, f"Deleted snapshots stay deleted. `review --restore {deleted}` undoes that."
        )
    skipped.update({outcome.value: len(group) for outcome, group in groups.items()})
    return [_updated(stored, incoming) for stored, incoming in changes]


def _updated(stored: Snapshot, incoming: Snapshot) -> Snapshot:
    """A source that names no door leaves the stored one. A confirmation lasts with its label."""
    door = incoming.door or ("" if incoming.label == NO_DOOR else stored.door)
    confirmed = incoming.confirmed or (stored.confirmed and incoming.label == stored.label)
    return replace(incoming, id=stored.id, door=door, confirmed=confirmed)


def _differences(pairs: Sequence[tuple[Snapshot, Snapshot]]) -> list[str]:
    """A line for each kind of difference between stored and incoming snapshots, with the ids."""
    groups: defaultdict[str, list[Snapshot]] = defaultdict(list)
    for stored, incoming in pairs:
        text = f"{_status(stored)} in the data file, {_status(incoming)} in the source"
        groups[text].append(replace(incoming, id=stored.id))
    return [
        f"{text}: ids {format_ids(s.id for s in group)} (first: {group[0].source or 'collected'})"
        for text, group in groups.items()
    ]


def _status(snapshot: Snapshot) -> str:
    door = f" at {snapshot.door}" if snapshot.door else ""
    return f"{snapshot.label or 'no label'}{door}{full_suffix(snapshot)}"
