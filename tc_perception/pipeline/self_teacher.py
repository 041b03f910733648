"""The robot's own labels in the data file: their limit, and when they call for training."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tc_perception.doors.door_map import Door
from tc_perception.errors import SettingsError
from tc_perception.labels import CLOSED, OPEN, name_key
from tc_perception.pipeline.model import Model
from tc_perception.pipeline.model_io import load_model
from tc_perception.pipeline.recorder import Recorder
from tc_perception.pipeline.snapshots import Entry
from tc_perception.sensing.pictures import open_picture
from tc_perception.settings import CollectorSettings
from tc_perception.storage.snapshot import OwnLabel
from tc_perception.storage.store import SnapshotStore
from tc_perception.view import DOORWAY

STARTER_VIEWS = 5
# An approach is nothing new if the model gives this share of its views their label.
KNOWN_SHARE = 0.8


class SelfTeaching(NamedTuple):
    limit: int = CollectorSettings.self_teach_limit
    starter: str = ""


def side_of(doors: Sequence[Door], name: str, x: float, y: float) -> bool:
    """Which side of the named door a place is on. A door that is no longer mapped has one."""
    return any(door.offsets(x, y)[1] > 0 for door in doors if name_key(door.name) == name_key(name))


class SelfTeacher:
    """The owner keeps `model` as the one in use, and trains again whenever `take_news` says so."""

    def __init__(self, store: SnapshotStore, recorder: Recorder, settings: SelfTeaching) -> None:
        self._store, self._locator, self._limit = store, recorder.locator, settings.limit
        self.model: Model | None = None
        self.use_starter(settings.starter)
        self.counts: dict[str, int] = {}
        self._tallies: object = None
        self._deleted = 0
        self._trim()
        # An earlier run may have stopped before it had trained.
        self._news = any(not each.pending for each in store.self_labelled())

    def use_starter(self, path: str) -> None:
        starter = load_model(path) if path else None
        # A model that has learned from this site's labels would be no independent witness.
        if starter and (starter.summary.get("snapshots") or starter.view.kind != DOORWAY):
            raise SettingsError(f"{path} is not a starter. Make one with `tc-perception starter`.")
        self._starter = starter

    def ask_starter(self, views: Sequence[Entry]) -> list[str]:
        """Its answers for a few of the views, since each takes a run of its network."""
        if not (self._starter and views):
            return []
        return _answers(self._starter, views[:: -(-len(views) // STARTER_VIEWS)])

    def note(self, entries: Sequence[Entry]) -> None:
        """An approach has been stored."""
        self._trim()
        first = entries[0][0]
        if first.pending:
            return
        at_door = (t for t in self._store.tallies() if name_key(t.door) == name_key(first.door))
        if {OPEN, CLOSED} <= {tally.label for tally in at_door if tally.usable}:
            self._news |= not self._knows(entries)

    def take_news(self) -> bool:
        """Whether the model has something to learn, or labels to lose, since the last call."""
        if (tallies := self._store.tallies()) != self._tallies:
            self._tallies, own = tallies, self._store.self_labelled()
            kinds = Counter((each.pending, each.deleted) for each in own)
            self.counts = {"used": kinds[False, False], "waiting": kinds[True, False]}
            self._news |= kinds[False, True] > self._deleted
            self._deleted = kinds[False, True]
        news, self._news = self._news, False
        return news

    def _knows(self, entries: Sequence[Entry]) -> bool:
        model, first = self.model, entries[0][0]
        if not (model and model.summary.get("self_taught")):
            return False
        if model.layout.beams not in (0, first.profile.layout.beams):
            return False
        return _answers(model, entries).count(first.label) >= KNOWN_SHARE * len(entries)

    def _trim(self) -> None:
        """Erase deleted labels first, and then the oldest of the kind that there are most of.

        So a door that is seldom shut keeps its few examples, however often the robot passes it.
        """
        own = self._store.self_labelled()
        if len(own) <= self._limit:
            return
        doors = self._locator.doors if self._locator else []
        kinds: defaultdict[object, list[OwnLabel]] = defaultdict(list)
        for each in reversed(own):
            side = side_of(doors, each.door, each.x, each.y)
            kind = each.pending or (each.door, side, each.label)
            kinds[None if each.deleted else kind].append(each)
        surplus = range(len(own) - self._limit)
        self._store.erase([(kinds[None] or max(kinds.values(), key=len)).pop().id for _ in surplus])


def _answers(model: Model, views: Sequence[Entry]) -> list[str]:
    answers = []
    for snapshot, picture in views:
        if snapshot.doorway:
            vector = model.vectoriser.from_doorway(open_picture(picture), snapshot.doorway)
            answers.append(model.classify_vector(vector, snapshot.door).label)
    return answers
