"""The options of an import, and what its readers of folders, bags and videos share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from tc_perception.offline.ingest.spans import SpanTable
from tc_perception.offline.inspection.topics import TopicOptions
from tc_perception.pipeline.snapshots import Entry
from tc_perception.progress import Progress
from tc_perception.settings import DoorSettings, RecordSettings, VectorSettings
from tc_perception.storage.snapshot import Session, Snapshot
from tc_perception.storage.store import SnapshotStore


@dataclass(frozen=True)
class ImportOptions:
    """`label` is for the whole source. A bag or a video may have `spans` instead: a CSV of
    labelled times, or rows of start, end and label as text.
    """

    label: str = ""
    spans: SpanTable | None = None
    door: str = ""
    camera_only: bool = False
    span_times: str | None = None
    on_conflict: str = "refuse"
    topic_options: TopicOptions = field(default_factory=TopicOptions)
    vectors: VectorSettings = field(default_factory=VectorSettings)
    record: RecordSettings = field(default_factory=RecordSettings)
    doors: DoorSettings = field(default_factory=DoorSettings)


@dataclass
class Source(ABC):
    """`store` is the data file, if it exists, and `stored` its snapshots by key."""

    path: Path
    options: ImportOptions
    store: SnapshotStore | None
    stored: dict[str, Snapshot]
    skipped: Counter[str]
    notes: list[str]
    progress: Progress

    def __post_init__(self) -> None:
        self.name = self.path.resolve().name.encode(errors="replace").decode()
        self.session = Session.begin(f"import of {self.name}")

    @abstractmethod
    def entries(self) -> Iterator[Entry]:
        """The source's snapshots. What is left out is counted in `skipped`."""


def labelled_again(stored: Snapshot, label: str, door: str) -> Snapshot:
    """A stored snapshot as the source labels it. The data file has its picture already."""
    return replace(stored, label=label, door=door, pending=False, deleted=False, confirmed=False)
