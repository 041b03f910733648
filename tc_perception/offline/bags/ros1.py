"""ROS 1 bag files."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path

from rosbags.rosbag1 import Reader, ReaderError

from tc_perception.errors import BagError
from tc_perception.offline.bags.part import Channel, Part, Record, quoted

MAGIC = b"#ROSBAG V"


class Ros1Part(Part):
    def read_catalogue(self) -> None:
        try:
            with Reader(self.path) as reader:
                self.start, self.end = reader.start_time, reader.end_time - 1
                self.channels = {
                    each.id: Channel(
                        each.topic, each.msgtype, "ros1", each.msgdef.data, each.msgcount
                    )
                    for each in reader.connections
                }
        except ReaderError as error:
            if "not supported" not in str(error):
                raise
            raise BagError(
                f"Cannot read {self.source}. {error} Rewrite it as a plain version 2.0 bag with "
                "the rosbag command."
            ) from error

    def records(self, ids: Collection[int]) -> Iterator[Record]:
        with Reader(self.path) as reader:
            connections = [each for each in reader.connections if each.id in ids]
            for connection, time, data in reader.messages(connections):
                yield time, self.channels[connection.id], data

    @staticmethod
    def repair_command(source: Path) -> str:
        return f"rosbag reindex {quoted(source)}"
