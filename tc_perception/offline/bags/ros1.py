"""ROS 1 bag files."""

from collections.abc import Iterator
from pathlib import Path

from rosbags.rosbag1 import Reader, ReaderError

from tc_perception.errors import BagError
from tc_perception.offline.bags.part import Channel, NoteDamage, Part, Record
from tc_perception.offline.bags.timeline import EDGE_TIMES


def open_ros1(path: Path, note_damage: NoteDamage) -> Part:
    try:
        with Reader(path) as reader:
            channels = {
                each.id: Channel(each.topic, each.msgtype, "ros1", each.msgdef.data, each.msgcount)
                for each in reader.connections
            }
            times = sorted({entry.time for index in reader.indexes.values() for entry in index})
    except ReaderError as error:
        if "not supported" not in str(error):
            raise
        remedy = "Rewrite it as a plain version 2.0 bag with the rosbag command."
        raise BagError(f"Cannot read {path.name}. {error} {remedy}") from error

    def records(ids: set[int]) -> Iterator[Record]:
        with Reader(path) as reader:
            connections = [each for each in reader.connections if each.id in ids]
            for connection, time, data in reader.messages(connections):
                yield time, channels[connection.id], data

    return Part(channels, {*times[:EDGE_TIMES], *times[-EDGE_TIMES:]}, records)
