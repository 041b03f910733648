"""MCAP files. The mcap package parses the index, the schemas and the channels.

Its message readers copy every frame and stop at the first damage, so chunks are read here.
"""

import mmap
import os
import re
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from io import BytesIO
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel as McapChannel
from mcap.records import Schema
from mcap.summary import Summary

from tc_perception.offline.bags.part import CUT_SHORT, Channel, NoteDamage, Part, Record, merge

MAGIC = b"\x89MCAP0\r\n"
MAX_CHUNK_BYTES = 2**30
UNCHUNKED_BLOCK_BYTES = 2**20
MIN_VIEW_BYTES = 2**18  # A smaller message is copied, so that it does not keep its chunk alive.

_PREFIX = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
_CHUNK = struct.Struct("<16xQII")  # unpacked size, CRC, length of the compression's name

_Messages = list[tuple[int, int, memoryview]]  # time, channel, data


class _Block(NamedTuple):
    """A chunk, or a stretch of unchunked records. `channels` is empty if they are not known."""

    start: int
    place: range
    channels: Collection[int]


def open_mcap(path: Path, note_damage: NoteDamage) -> Part:
    def read(file: BinaryIO, place: range, summary: Summary | None = None) -> _Messages:
        try:
            return _split(_map(file, place), summary)
        except Exception as error:  # Each decompressor has errors of its own.
            note_damage(f"has a damaged chunk, which was skipped ({error})")
            return []

    def block_records(file: BinaryIO, block: _Block, ids: set[int]) -> Iterator[Record]:
        for time, key, data in sorted(read(file, block.place), key=itemgetter(0)):
            if key in ids:
                yield time, channels[key], bytes(data) if len(data) < MIN_VIEW_BYTES else data

    def records(ids: set[int]) -> Iterator[Record]:
        with path.open("rb") as file:
            wanted = (b for b in blocks if not b.channels or not ids.isdisjoint(b.channels))
            yield from merge((block.start, block_records(file, block, ids)) for block in wanted)

    with path.open("rb") as file:
        try:
            summary = SeekingReader(file).get_summary() or Summary()
        except Exception:
            summary = Summary()
            note_damage(CUT_SHORT)
        blocks, times, totals = [], set(), summary.statistics
        counts = Counter(totals.channel_message_counts if totals else {})
        if totals and counts and summary.chunk_indexes and summary.schemas and summary.channels:
            times = {totals.message_start_time, totals.message_end_time}
            for c in summary.chunk_indexes:
                place = range(c.chunk_start_offset, c.chunk_start_offset + c.chunk_length)
                blocks.append(_Block(c.message_start_time, place, (*c.message_index_offsets,)))
        else:
            counts.clear()
            for place in _find_blocks(file, note_damage):
                if messages := read(file, place, summary):
                    log_times, keys, _ = zip(*messages, strict=True)
                    counts.update(keys)
                    times |= {min(log_times), max(log_times)}
                    blocks.append(_Block(min(log_times), place, (*set(keys),)))
    blocks.sort(key=itemgetter(0))
    channels = {}
    for key, channel in summary.channels.items():
        schema = summary.schemas.get(channel.schema_id) or Schema(0, b"", "", "")
        kind = re.sub(r"^(\w+)/(\w+)$", r"\1/msg/\2", schema.name)
        text = schema.data.decode(errors="replace")
        channels[key] = Channel(channel.topic, kind, channel.message_encoding, text, counts[key])
    return Part(channels, times, records)


def _find_blocks(file: BinaryIO, note_damage: NoteDamage) -> Iterator[range]:
    """The places of the blocks in a file that has no index, as far as its records are whole."""
    first = previous = offset = len(MAGIC)
    size = file.seek(0, os.SEEK_END)
    while file.seek(offset) + _PREFIX.size <= size:
        opcode, length = _PREFIX.unpack(file.read(_PREFIX.size))
        if opcode in (Opcode.DATA_END, Opcode.FOOTER):
            yield range(first, offset)
            return
        if not opcode:  # A power loss left zeros, which may begin inside the previous record.
            offset = previous
        if not opcode or offset + _PREFIX.size + length > size:
            break
        if opcode == Opcode.CHUNK or offset - first > UNCHUNKED_BLOCK_BYTES:
            yield range(first, offset)
            first = offset
        previous, offset = offset, offset + _PREFIX.size + length
    note_damage(CUT_SHORT)
    yield range(first, offset)


def _map(file: BinaryIO, place: range) -> memoryview:
    """Mapped and not read, so that a frame that is not used costs nothing."""
    skip = place.start % mmap.ALLOCATIONGRANULARITY
    size, offset = len(place) + skip, place.start - skip
    mapped = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_COPY, offset=offset)
    return memoryview(mapped).toreadonly()[skip:size]


def _split(view: memoryview, summary: Summary | None) -> _Messages:
    """The messages in some records. Schemas and channels go into `summary`, if one is given."""
    messages, end, message_opcode = [], 0, int(Opcode.MESSAGE)
    while end < len(view):
        opcode, length = _PREFIX.unpack_from(view, end)
        begin = end + _PREFIX.size
        end = begin + length
        if not opcode or end > len(view):
            raise ValueError("a record is not valid")
        if opcode == message_opcode:
            key, time = _MESSAGE.unpack_from(view, begin)
            messages.append((time, key, view[begin + _MESSAGE.size : end]))
        elif opcode == Opcode.CHUNK:
            messages += _split(_unpack_chunk(view[begin:end]), summary)
        elif summary and opcode == Opcode.SCHEMA:
            schema = Schema.read(ReadDataStream(BytesIO(view[begin:end])))
            summary.schemas[schema.id] = schema
        elif summary and opcode == Opcode.CHANNEL:
            channel = McapChannel.read(ReadDataStream(BytesIO(view[begin:end])))
            summary.channels[channel.id] = channel
    return messages


def _unpack_chunk(chunk: memoryview) -> memoryview:
    size, crc, name_length = _CHUNK.unpack_from(chunk)
    if size > MAX_CHUNK_BYTES:
        raise ValueError(f"it is past the limit of {MAX_CHUNK_BYTES // 2**20} MB")
    compression, data = chunk[_CHUNK.size :][:name_length], chunk[_CHUNK.size + name_length + 8 :]
    if compression == b"zstd":
        data = memoryview(zstandard.ZstdDecompressor().stream_reader(data).read(size))
    elif compression == b"lz4":
        data = memoryview(lz4.frame.LZ4FrameDecompressor().decompress(data, size))
    if len(data) < size or (crc and crc != zlib.crc32(data[:size])):
        raise ValueError("its size or checksum is wrong")
    return data[:size]
