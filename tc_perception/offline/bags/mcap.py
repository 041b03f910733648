"""MCAP files. The mcap package parses the index, the schemas and the channels.

Its message readers copy every frame and stop at the first damage, so chunks are read here.
"""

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
from mcap.records import ChunkIndex, Schema
from mcap.summary import Summary

from tc_perception.offline.bags.mapping import map_bytes, view_or_copy
from tc_perception.offline.bags.part import CUT_SHORT, Channel, NoteDamage, Part, Record, merge
from tc_perception.offline.bags.timeline import EDGE_TIMES

MAGIC = b"\x89MCAP0\r\n"
MAX_CHUNK_BYTES = 2**30
UNCHUNKED_BLOCK_BYTES = 2**20

_PREFIX = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
_CHUNK = struct.Struct("<16xQII")  # unpacked size, CRC, length of the compression's name

_Messages = list[tuple[int, int, memoryview]]  # time, channel, data


class _Block(NamedTuple):
    """A chunk, or a stretch of unchunked records. `channels` is empty if they are not known."""

    start: int
    end: int
    place: range
    channels: Collection[int]


def open_mcap(path: Path, note_damage: NoteDamage) -> Part:
    with path.open("rb") as file:
        try:
            summary = SeekingReader(file).get_summary() or Summary()
        except Exception:  # On damaged input, mcap raises whatever its parsing runs into.
            summary = Summary()
            note_damage(CUT_SHORT)
        totals = summary.statistics
        counts = Counter(totals.channel_message_counts if totals else {})
        if totals and counts and summary.chunk_indexes and summary.schemas and summary.channels:
            blocks = [_indexed_block(chunk) for chunk in summary.chunk_indexes]
            times = {totals.message_start_time, totals.message_end_time}
        else:
            times = set()
            blocks, counts = _scan(file, summary, note_damage)
        times |= _edge_times(file, blocks, note_damage)
    blocks.sort(key=itemgetter(0))
    channels = {}
    for key, channel in summary.channels.items():
        schema = summary.schemas.get(channel.schema_id) or Schema(0, b"", "", "")
        kind = re.sub(r"^(\w+)/(\w+)$", r"\1/msg/\2", schema.name)
        text = schema.data.decode(errors="replace")
        channels[key] = Channel(channel.topic, kind, channel.message_encoding, text, counts[key])

    def block_records(file: BinaryIO, block: _Block, ids: set[int]) -> Iterator[Record]:
        for time, key, data in sorted(_read(file, block.place, note_damage), key=itemgetter(0)):
            if key in ids:
                yield time, channels[key], view_or_copy(data)

    def records(ids: set[int]) -> Iterator[Record]:
        with path.open("rb") as file:
            wanted = (b for b in blocks if not b.channels or not ids.isdisjoint(b.channels))
            yield from merge((block.start, block_records(file, block, ids)) for block in wanted)

    return Part(channels, times, records)


def _indexed_block(chunk: ChunkIndex) -> _Block:
    place = range(chunk.chunk_start_offset, chunk.chunk_start_offset + chunk.chunk_length)
    channels = tuple(chunk.message_index_offsets)
    return _Block(chunk.message_start_time, chunk.message_end_time, place, channels)


def _scan(file: BinaryIO, summary: Summary, note: NoteDamage) -> tuple[list[_Block], Counter[int]]:
    """The blocks and the message counts of a file that has no index. Fills in `summary`."""
    blocks, counts = [], Counter[int]()
    for place in _find_blocks(file, note):
        if messages := _read(file, place, note, summary):
            times, keys, _ = zip(*messages, strict=True)
            counts.update(keys)
            blocks.append(_Block(min(times), max(times), place, tuple(set(keys))))
    return blocks, counts


def _edge_times(file: BinaryIO, blocks: list[_Block], note_damage: NoteDamage) -> set[int]:
    """The earliest and the latest times, from as few blocks as possible."""
    times: set[int] = set()
    for sign in (1, -1):  # Negated, the latest times are the earliest.
        found: set[int] = set()
        starts = [(min(sign * block.start, sign * block.end), block.place) for block in blocks]
        for start, place in sorted(starts, key=itemgetter(0)):
            if sum(time < start for time in found) >= EDGE_TIMES:
                break
            found.update(sign * time for time, _, _ in _read(file, place, note_damage))
        times.update(sign * time for time in sorted(found)[:EDGE_TIMES])
    return times


def _find_blocks(file: BinaryIO, note_damage: NoteDamage) -> Iterator[range]:
    """The places of the blocks, as far as the records are whole."""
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


def _read(
    file: BinaryIO, place: range, note_damage: NoteDamage, summary: Summary | None = None
) -> _Messages:
    try:
        return _split(map_bytes(file, place), summary)
    except Exception as error:  # Each decompressor has errors of its own.
        note_damage(f"has a damaged chunk, which was skipped ({error})")
        return []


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
