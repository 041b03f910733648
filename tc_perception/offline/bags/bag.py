"""A recording as one stream of messages, however it is stored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tc_perception.errors import BagError, MissingLibraryError
from tc_perception.offline.bags.files import find_files
from tc_perception.offline.bags.part import Channel, Part, merge
from tc_perception.offline.bags.timeline import time_range

NANOSECONDS = 10**9
# Usually published once and valid from then on, so a stray receive time does not spoil them.
LATCHED_TYPES = (
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "nav_msgs/msg/OccupancyGrid",
    "sensor_msgs/msg/CameraInfo",
    "std_msgs/msg/String",
    "tf2_msgs/msg/TFMessage",
)


@dataclass(frozen=True)
class Topic:
    """`type` is spelled as in ROS 2 (sensor_msgs/msg/Image), for a ROS 1 bag too."""

    name: str
    type: str
    count: int


class Bag:
    """A bag's folder, its metadata.yaml or one of its files, opened for reading only.

    `start` and `end` are the bag times of the first and last message in seconds, or 0 if there is
    none. A message with a stray time, far from the rest, is left out unless it is latched.
    `notes` says what could not be read and how to repair it, and grows during `messages`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.notes: list[str] = []
        with ExitStack() as cleanup:
            self._parts = self._open_parts(cleanup)
            self._cleanup = cleanup.pop_all()
        times = sorted({time / NANOSECONDS for part in self._parts for time in part.times})
        self.start, self.end = time_range(times)
        if strays := [f"{time:.3f}" for time in times if not self.start <= time <= self.end]:
            self.notes.append(
                f"Messages recorded at {', '.join(strays)} s are far from all the others, "
                f"{self.start:.3f} to {self.end:.3f} s. Only latched ones, such as a map, are read."
            )
        counts: Counter[tuple[str, str]] = Counter()
        for part in self._parts:
            left_out = Counter(self._strays(part))
            for channel in part.channels.values():
                counts[channel.topic, channel.type] += channel.count - left_out[channel]
        self.topics = [Topic(*key, count) for key, count in sorted(counts.items())]

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Delete the temporary copies, if any were needed."""
        self._cleanup.close()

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
        for part in self._parts:
            if chosen := {key: c for key, c in part.channels.items() if c.topic in names}:
                decoders.update({channel: Decoder(channel) for channel in chosen.values()})
                runs.append((min(part.times, default=0), part.records(set(chosen))))
        skipped: Counter[str] = Counter()
        for time, channel, data in merge(sorted(runs, key=lambda run: run[0])):
            if not self._in_range(time) and channel.type not in LATCHED_TYPES:
                continue
            message = decoders[channel].decode(data)
            if message is None:
                skipped[channel.topic] += 1
                self._note_skipped(channel.topic, skipped[channel.topic])
            else:
                yield channel.topic, min(max(time / NANOSECONDS, self.start), self.end), message

    def _in_range(self, nanoseconds: int) -> bool:
        return self.start <= nanoseconds / NANOSECONDS <= self.end

    def _strays(self, part: Part) -> Iterator[Channel]:
        """The channel of each message that is left out for its time."""
        if all(map(self._in_range, part.times)):
            return
        last = max(part.times)
        for time, channel, _ in part.records(set(part.channels)):
            if self._in_range(time) and self._in_range(last):
                break
            if not self._in_range(time) and channel.type not in LATCHED_TYPES:
                yield channel

    def _open_parts(self, cleanup: ExitStack) -> list[Part]:
        """Every part that can be read. One bad part of several is a note, not a refusal."""
        try:
            files = find_files(self.path, self.notes)
            from tc_perception.offline.bags.decoding import STANDARD_TYPES
            from tc_perception.offline.bags.formats import open_part
        except OSError as error:
            raise BagError(f"Cannot read {self.path}: {error.strerror}.") from error
        except ImportError as error:
            raise MissingLibraryError("Reading a bag", "rosbags mcap") from error
        parts, refusals = [], []
        for file in files:
            try:
                parts.append(open_part(file, cleanup, self.notes))
            except BagError as error:
                refusals.append(error)
        if not parts:
            raise refusals[0]
        self.notes += [f"A part was left out. {error}" for error in refusals]
        channels = [channel for part in parts for channel in part.channels.values()]
        if self.notes and not any(channel.count for channel in channels):
            raise BagError(f"No message in {self.path} can be read. {' '.join(self.notes)}")
        formats = {channel.serialization for channel in channels}
        if formats and formats.isdisjoint(STANDARD_TYPES):
            raise BagError(
                f"{self.path} holds {' and '.join(sorted(formats))} messages, not ROS messages. "
                "Record the camera as sensor_msgs/Image or CompressedImage with `ros2 bag record`."
            )
        return parts

    def _note_skipped(self, topic: str, count: int) -> None:
        subject = f"Messages on {topic} that could not be deserialised, and were skipped: "
        self.notes[:] = [note for note in self.notes if not note.startswith(subject)]
        self.notes.append(f"{subject}{count}.")
