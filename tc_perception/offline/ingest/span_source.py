"""What the import of a bag and of a video share: labelled spans of time."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from tc_perception.errors import SettingsError
from tc_perception.labels import NO_DOOR
from tc_perception.offline.ingest.merge import Outcome, compare
from tc_perception.offline.ingest.source import Source, labelled_again
from tc_perception.offline.ingest.spans import Span, read_spans, span_at
from tc_perception.pipeline.snapshots import Entry
from tc_perception.storage.snapshot import Snapshot

# A stored snapshot's time in seconds from the recording's start, and the snapshot.
Timed = tuple[float, Snapshot]


class SpanSource(Source):
    def _spans(self, kind: str, start: float, end: float) -> list[Span]:
        options = self.options
        if bool(options.label) == bool(options.spans):
            raise SettingsError(
                f"A {kind} needs either --label LABEL or --spans FILE.csv. In place of the file, "
                "give --span START END LABEL for each part."
            )
        if not options.spans:
            return [Span(0.0, math.inf, options.label, options.door)]
        spans = read_spans(options.spans, start, end, options.span_times, options.doors, kind)
        return [span._replace(door=span.door or options.door) for span in spans]

    def _relabelled(self, stored: Iterable[Timed], spans: Sequence[Span]) -> Iterator[Timed]:
        """The stored snapshots that the spans label differently, as the spans label them."""
        for time, snapshot in stored:
            if (span := span_at(spans, time)) and not snapshot.deleted:
                door = "" if span.label == NO_DOOR else span.door
                incoming = labelled_again(snapshot, span.label, door)
                if compare(snapshot, incoming) is not Outcome.SAME:
                    yield time, incoming

    def _with_corrections(
        self,
        record: Callable[[Sequence[Span]], Iterator[Entry]],
        spans: Sequence[Span],
        corrections: Sequence[Timed],
    ) -> Iterator[Entry]:
        """An earlier import, or the collector, may have kept other frames than `record` does."""
        if self.options.on_conflict == "keep":
            # New frames of such a span would contradict the snapshots that are kept.
            disputed = {
                span_at(spans, time)
                for time, snapshot in corrections
                if compare(self.stored[snapshot.key], snapshot) is Outcome.CONFLICT
            }
            spans = [span for span in spans if span not in disputed]
        yield from record(spans)
        yield from ((snapshot, b"") for _, snapshot in corrections)
