"""A recording as one stream of messages, however it is stored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tc_perception.errors import BagError, MissingLibraryError
from tc_perception.offline.bags.files import find_files
from tc_perception.offline.bags.part import Part, Record, merge

NANOSECONDS = 10**9


@dataclass(frozen=True)
class Topic:
    """`type` is spelled as in ROS 2 (sensor_msgs/msg/Image), for a ROS 1 bag too."""

    name: str
    type: str
    count: int


class Bag:
    """A bag's folder, its metadata.yaml or one of its files, opened for reading only.

    `start` and `end` are the bag times of the first and last message in seconds, or 0 if there is
    none. `notes` says what could not be read and how to repair it, and grows during `messages`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.notes: list[str] = []
        self._scratch: list[TemporaryDirectory[str]] = []
        try:
            self._parts = self._open_parts()
        except BaseException:
            self.close()
            raise
        counts: Counter[tuple[str, str]] = Counter()
        for part in self._parts:
            for channel in part.channels.values():
                counts[channel.topic, channel.type] += channel.count
        self.topics = [Topic(*key, count) for key, count in sorted(counts.items())]
        filled = [part for part in self._parts if part.count]
        self.start = min((part.start for part in filled), default=0) / NANOSECONDS
        self.end = max((part.end for part in filled), default=0) / NANOSECONDS

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Delete the temporary copies, if any were needed."""
        for folder in self._scratch:
            folder.cleanup()

    def messages(self, names: Iterable[str]) -> Iterator[tuple[str, float, Any]]:
        """(topic, bag time in seconds, message) for the named topics, in time order.

        A message that cannot be deserialised is skipped, and counted in `notes`.
        """
        from tc_perception.offline.bags.decoding import Decoder

        names = set(names)
        if missing := names - {topic.name for topic in self.topics}:
            raise BagError(
                f"{self.path} has no topic {', '.join(sorted(missing))}. "
                "`tc-perception inspect` lists its topics."
            )
        runs, decoders = [], {}
        for part in sorted(self._parts, key=lambda part: part.start):
            if chosen := {key: c for key, c in part.channels.items() if c.topic in names}:
                decoders.update({channel: Decoder(channel).decode for channel in chosen.values()})
                runs.append((part.start, _records(part, list(chosen))))
        skipped: Counter[str] = Counter()
        for time, channel, data in runs[0][1] if len(runs) == 1 else merge(runs):
            message = decoders[channel](data)
            if message is None:
                skipped[channel.topic] += 1
                self._note_skipped(channel.topic, skipped[channel.topic])
            else:
                yield channel.topic, time / NANOSECONDS, message

    def _open_parts(self) -> list[Part]:
        """Every part that can be read. One bad part of several is a note, not a refusal."""
        try:
            files = find_files(self.path, self.notes)
        except OSError as error:
            raise BagError(f"Cannot read {self.path}: {error.strerror}.") from error
        try:
            from tc_perception.offline.bags.decoding import STANDARD_TYPES
            from tc_perception.offline.bags.formats import open_part
        except ImportError as error:
            raise MissingLibraryError("Reading a bag", "rosbags") from error
        parts, refusals = [], []
        for file in files:
            try:
                parts.append(open_part(file, self._new_scratch, self.notes))
            except BagError as error:
                refusals.append(error)
        if not parts:
            raise refusals[0]
        self.notes += [f"A part was left out. {error}" for error in refusals]
        if self.notes and not any(part.count for part in parts):
            raise BagError(f"No message in {self.path} can be read. {' '.join(self.notes)}")
        formats = {channel.serialization for part in parts for channel in part.channels.values()}
        if formats and formats.isdisjoint(STANDARD_TYPES):
            raise BagError(
                f"{self.path} holds {' and '.join(sorted(formats))} messages, not ROS messages. "
                "Record the camera as sensor_msgs/Image or CompressedImage with `ros2 bag record`."
            )
        return parts

    def _new_scratch(self) -> Path:
        self._scratch.append(TemporaryDirectory(prefix="tc_perception_"))
        return Path(self._scratch[-1].name)

    def _note_skipped(self, topic: str, count: int) -> None:
        subject = f"Messages on {topic} that could not be deserialised, and were skipped: "
        self.notes[:] = [note for note in self.notes if not note.startswith(subject)]
        self.notes.append(f"{subject}{count}.")


def _records(part: Part, ids: list[int]) -> Iterator[Record]:
    try:
        yield from part.records(ids)
    except Exception as error:  # On damaged input rosbags raises whatever its parsing runs into.
        part.note_damage(f"is damaged, and was read up to that point ({str(error).rstrip('.')})")
