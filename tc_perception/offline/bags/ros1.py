"""ROS 1 bag files. rosbags reads the index.

Its message reader needs the index read anew and copies every frame twice, so chunks are read here.
"""

import struct
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag1 import Reader, ReaderError

from tc_perception.errors import BagError
from tc_perception.offline.bags.mapping import map_bytes, view_or_copy
from tc_perception.offline.bags.part import Channel, NoteDamage, Part, Record
from tc_perception.offline.bags.timeline import EDGE_TIMES

_LENGTH = struct.Struct("<I")
_MESSAGE, _CONNECTION = b"op=\x02", b"op=\x07"
_INDEX = np.dtype([("time", "u8"), ("chunk", "u8"), ("offset", "u4"), ("channel", "u4")])


def open_ros1(path: Path, note_damage: NoteDamage) -> Part:
    try:
        with Reader(path) as reader:
            channels = {
                each.id: Channel(each.topic, each.msgtype, "ros1", each.msgdef.data, each.msgcount)
                for each in reader.connections
            }
            entries = ((*entry, key) for key, own in reader.indexes.items() for entry in own)
            index, chunks = np.sort(np.array(list(entries), _INDEX)), dict(reader.chunks)
    except ReaderError as error:
        if "not supported" not in str(error):
            raise
        remedy = "Rewrite it as a plain version 2.0 bag with the rosbag command."
        raise BagError(f"Cannot read {path.name}. {error} {remedy}") from error

    def records(ids: set[int]) -> Iterator[Record]:
        wanted = map(np.void.item, index[np.isin(index["channel"], list(ids))])
        with path.open("rb") as file:
            for position, group in groupby(wanted, itemgetter(1)):
                size, start, unpack = chunks[position]
                packed: Any = map_bytes(file, range(start, start + size))
                chunk = memoryview(unpack(packed))
                for time, _, offset, key in group:
                    yield time, channels[key], view_or_copy(_message_at(chunk, offset))

    times = np.unique(index["time"])
    return Part(channels, {*times[:EDGE_TIMES].tolist(), *times[-EDGE_TIMES:].tolist()}, records)


def _message_at(chunk: memoryview, offset: int) -> memoryview:
    """A record is a header and data. The index may point at connections before the message."""
    while True:
        header, offset = _sized(chunk, offset)
        data, offset = _sized(chunk, offset)
        fields, end = [], 0
        while end < len(header):
            field, end = _sized(header, end)
            fields.append(field)
        if _MESSAGE in fields:
            return data
        if _CONNECTION not in fields:
            raise ValueError("a record is not valid")


def _sized(view: memoryview, offset: int) -> tuple[memoryview, int]:
    """The bytes that follow their length, and their end."""
    start = offset + _LENGTH.size
    end = start + _LENGTH.unpack_from(view, offset)[0]
    if end > len(view):
        raise ValueError("a record is not valid")
    return view[start:end], end
