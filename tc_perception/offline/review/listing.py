"""The snapshots to look at, in the order that they deserve it, and their HTML page."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tc_perception.errors import SettingsError
from tc_perception.labels import CLOSED, DOOR_LABELS, NO_DOOR, OPEN, clean_label, name_key
from tc_perception.offline.rendering.html_page import write_page
from tc_perception.offline.review.opinions import Opinion, model_opinion, opinions
from tc_perception.offline.training.advice import listed
from tc_perception.pipeline.model import Model
from tc_perception.progress import Progress, quietly
from tc_perception.storage.snapshot import Snapshot
from tc_perception.storage.store import SnapshotStore

# A guess that contradicts the label makes a suspect from this much suspicion.
SUSPECT = 0.25
# So many closed snapshots of one door that look open may be of glass, and are not stray slips.
MANY = 3


class Card(NamedTuple):
    snapshot: Snapshot
    opinion: Opinion | None

    @property
    def suspect(self) -> bool:
        return bool(self.snapshot.label and self.opinion and self.opinion.suspicion >= SUSPECT)

    def summary(self) -> dict[str, Any]:
        snapshot, opinion = self
        return {
            **{
                name: getattr(snapshot, name)
                for name in ("id", "label", "door", "source", "confirmed", "self_labelled")
            },
            "session": snapshot.session.name,
            "suspect": self.suspect,
            **(opinion._asdict() if opinion else dict.fromkeys(Opinion._fields)),
        }


@dataclass(frozen=True)
class Listing:
    """One page of each section (`waiting`, `labelled`, `deleted`), and the sections' full sizes.

    `choices` are the labels to offer, and `doors` the doors.
    """

    sections: dict[str, list[Card]]
    totals: dict[str, int]
    suspects: int
    page: int
    pages: int
    choices: list[str]
    doors: list[str]
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        cards = {name: [card.summary() for card in cards] for name, cards in self.sections.items()}
        names = ("totals", "suspects", "page", "pages", "notes")
        return {**{name: getattr(self, name) for name in names}, **cards}

    def write(self, path: Path, store: SnapshotStore) -> None:
        write_page(
            path,
            "review/templates/review.html",
            store,
            **vars(self),
            name=store.path.name,
            command=shlex.join(["tc-perception", "review", "--data", str(store.path.resolve())]),
            relabel={label: shlex.join(["--relabel", label]) for label in self.choices},
            assign={door: shlex.join(["--assign", door]) for door in ["", *self.doors]},
        )


def list_snapshots(
    store: SnapshotStore,
    *,
    limit: int,
    page: int = 1,
    label: str = "",
    door: str | None = None,
    mapped: Sequence[str] = (),
    self_labelled: bool = False,
    deleted: bool = False,
    model: Model | None = None,
    progress: Progress = quietly,
) -> Listing:
    """Up to `limit` cards a section. `model`, if given, makes the suggestions for those waiting.

    An empty `door` chooses the snapshots that name none. `mapped` doors are offered too.
    """
    everything = list(store.snapshots(pending=True, deleted=deleted))
    labels = {snapshot.label for snapshot in everything} - {""}
    label = label and clean_label(label)
    if label and label not in labels:
        has = ", ".join(sorted(labels)) or "no labels"
        raise SettingsError(f"No snapshot is labelled {label}. The data has: {has}.")
    doors = {name_key(name): name for name in (*(s.door for s in everything), *mapped) if name}
    if door and name_key(door) not in doors:
        has = ", ".join(sorted(doors.values())) or "no doors"
        raise SettingsError(f"No snapshot is of the door {door}. The data has: {has}.")
    by_id = opinions(store, everything, progress)
    sections: dict[str, list[Card]] = {"waiting": [], "labelled": [], "deleted": []}
    for snapshot in everything:
        at_door = door is None or name_key(door) == name_key(snapshot.door)
        if (
            at_door
            and label in ("", snapshot.label)
            and (snapshot.self_labelled or not self_labelled)
        ):
            name = "deleted" if snapshot.deleted else "waiting" if snapshot.pending else "labelled"
            sections[name].append(Card(snapshot, by_id.get(snapshot.id)))
    sections["labelled"].sort(key=lambda card: -card.opinion.suspicion if card.opinion else 0)
    totals = {name: len(cards) for name, cards in sections.items()}
    pages = max(-(-max(totals.values()) // limit), 1)
    if page > pages:
        raise SettingsError(f"There is no page {page}; the last is {pages}.")
    shown = {name: cards[(page - 1) * limit : page * limit] for name, cards in sections.items()}
    if model:
        shown["waiting"] = [Card(s, model_opinion(store, s, model)) for s, _ in shown["waiting"]]
        labels |= set(model.labels)
    if not labels or labels & set(DOOR_LABELS):
        labels |= {OPEN, CLOSED, NO_DOOR}
    notes = []
    if everything and not by_id and not model:
        notes.append(
            "There are too few labelled snapshots here to judge by. For suggestions on those that "
            "wait, give --model."
        )
    suspects = [card.snapshot for card in sections["labelled"] if card.suspect]
    look_open = Counter(s.door for s in suspects if s.label == CLOSED and by_id[s.id].guess == OPEN)
    if many := [name for name, count in look_open.items() if name and count >= MANY]:
        notes.append(
            f"At {listed(many)}, several snapshots of closed look open. A glass door does that: "
            "if it is one, confirm them and do not relabel them."
        )
    return Listing(
        shown, totals, len(suspects), page, pages, sorted(labels), sorted(doors.values()), notes
    )
