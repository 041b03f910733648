"""MCAP files. rosbags reads the catalogue and unpacks chunks; records are views into a chunk."""

from __future__ import annotations

import mmap
import os
import struct
from collections.abc import Collection, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from rosbags.rosbag2.storage_mcap import ChunkInfo, McapReader, Schema, decompress

from tc_perception.offline.bags.part import (
    MAX_RECORD_BYTES,
    Channel,
    Part,
    Record,
    merge,
    quoted,
)

MAGIC = b"\x89MCAP0\r\n"

_FOOTER_OP, _MESSAGE_OP, _CHUNK_OP, _DATA_END_OP = 0x02, 0x05, 0x06, 0x0F
_PREFIX = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
_CHUNK = struct.Struct("<Q8xQII")  # first time, unpacked size, CRC, length of compression's name
_FOOTER = struct.Struct("<9xQ12x8s")  # offset of the summary, magic
_BLOCK_BYTES = 2**20
_WINDOW_BYTES = 2**22
_SMALL_MESSAGE_BYTES = 4096


class _Block(NamedTuple):
    """A chunk, or a stretch of unchunked messages. `channels` is empty if they are not known."""

    start: int
    offset: int
    length: int
    channels: tuple[int, ...] = ()


class _ChunkIndex:
    """Stands in for the reader's list of chunks, and keeps a fifth as many bytes of each."""

    def __init__(self) -> None:
        self.blocks: list[_Block] = []

    def append(self, chunk: ChunkInfo) -> None:
        where = (chunk.chunk_start_offset, chunk.chunk_length)
        self.blocks.append(_Block(chunk.message_start_time, *where, (*chunk.channel_count,)))


class _Schemas(dict[int, Schema]):
    """Stands in for the reader's schemas, so that one in a foreign language is no obstacle."""

    def __setitem__(self, key: int, schema: Schema) -> None:
        if schema.encoding.startswith("ros") and schema.name.count("/") == 1:
            schema = schema._replace(name=schema.name.replace("/", "/msg/"))
        if schema.encoding == "ros1msg":
            schema = schema._replace(encoding="ros2msg")  # One parser reads both.
        elif schema.encoding not in ("ros2msg", "ros2idl", "omgidl"):
            schema = schema._replace(encoding="", data="")
        super().__setitem__(key, schema)


class _Window:
    """Maps a few megabytes of a file at a time, so a frame that nobody looks at is never read.

    A map lasts as long as the messages that are views of it, which keeps memory flat.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._descriptor = file.fileno()
        self._size = file.seek(0, os.SEEK_END)
        self._offset, self._view = 0, memoryview(b"")

    def view(self, offset: int, length: int) -> memoryview:
        _check_length(length)
        if not self._offset <= offset <= self._offset + len(self._view) - length:
            start = offset - offset % mmap.ALLOCATIONGRANULARITY
            size = min(offset + max(length, _WINDOW_BYTES), self._size) - start
            mapped = mmap.mmap(self._descriptor, size, access=mmap.ACCESS_COPY, offset=start)
            self._offset, self._view = start, memoryview(mapped).toreadonly()
        return self._view[offset - self._offset :][:length]


class McapPart(Part):
    _blocks: list[_Block]

    def read_catalogue(self) -> None:
        with self.path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _FOOTER.size))
            summary, magic = _FOOTER.unpack(file.read().rjust(_FOOTER.size))
            whole = magic == MAGIC and size > _FOOTER.size
            reader = self._read_summary(file, summary) if whole and summary else None
            if reader is None or not self._blocks:
                self._blocks, data_end = _find_blocks(file, size)
                reader = reader or self._scan(file, data_end, whole)
        self._blocks.sort()
        statistics = reader.statistics
        self.start, self.end = statistics.start_time, statistics.end_time
        self.channels = {
            each.id: Channel(
                each.topic,
                each.msgtype,
                each.ext.serialization_format,
                each.msgdef.data,
                statistics.channel_message_counts.get(each.id, 0),
            )
            for each in reader.connections
        }

    def records(self, ids: Collection[int]) -> Iterator[Record]:
        wanted = {key: self.channels[key] for key in ids}
        with self.path.open("rb") as file:
            window = _Window(file)
            yield from merge(
                (block.start, self._block_records(window, block, wanted))
                for block in self._blocks
                if not block.channels or not wanted.keys().isdisjoint(block.channels)
            )

    @staticmethod
    def repair_command(source: Path) -> str:
        return f"mcap recover {quoted(source)} -o recovered.mcap"

    def _reader(self, file: BinaryIO, data_end: int) -> Any:
        """rosbags' reader, without its `open`, which wants a footer and the ros2 profile."""
        reader: Any = McapReader(self.path)
        reader.bio, reader.data_start, reader.data_end = file, len(MAGIC), data_end
        reader.schemas, reader.chunks = _Schemas(), _ChunkIndex()
        return reader

    def _read_summary(self, file: BinaryIO, offset: int) -> Any:
        """The catalogue at the end of the file, or None if it does not describe the messages."""
        reader = self._reader(file, offset)
        try:
            reader.read_index()
        except Exception:  # The scan that follows says what is wrong, if the messages are too.
            return None
        self._blocks = reader.chunks.blocks
        counted = reader.statistics and reader.statistics.channel_message_counts
        return reader if counted and reader.schemas and reader.connections else None

    def _scan(self, file: BinaryIO, data_end: int, whole: bool) -> Any:
        """The catalogue from the messages themselves."""
        if not whole:
            self.note_damage("is cut short, and is read as far as it goes")
        reader = self._reader(file, data_end)
        try:
            reader.meta_scan()
        except Exception:
            if whole or not self._blocks:
                raise
            # A power loss can leave the last chunk at its full length, but not all written.
            reader = self._reader(file, self._blocks.pop().offset)
            reader.meta_scan()
        return reader

    def _block_records(
        self, window: _Window, block: _Block, wanted: dict[int, Channel]
    ) -> Iterator[Record]:
        records: list[Record] = []
        try:
            _collect(window.view(block.offset, block.length), wanted, records)
        except Exception as error:  # Each decompressor has errors of its own.
            self.note_damage(f"has a damaged chunk, which was skipped ({str(error).rstrip('.')})")
        records.sort(key=itemgetter(0))
        yield from records


def _find_blocks(file: BinaryIO, size: int) -> tuple[list[_Block], int]:
    """The blocks of a file that has no index, and the offset at which its whole records end."""
    blocks: list[_Block] = []
    offset, loose = len(MAGIC), False
    while offset + _PREFIX.size <= size:
        file.seek(offset)
        head = file.read(_PREFIX.size + _CHUNK.size).ljust(_PREFIX.size + _CHUNK.size)
        opcode, length = _PREFIX.unpack_from(head)
        end = offset + _PREFIX.size + length
        if opcode in (0, _FOOTER_OP, _DATA_END_OP) or end > size:
            break
        if opcode == _CHUNK_OP:
            blocks.append(_Block(_CHUNK.unpack_from(head, _PREFIX.size)[0], offset, end - offset))
        elif opcode == _MESSAGE_OP:
            time, first = _MESSAGE.unpack_from(head, _PREFIX.size)[1], offset
            if loose and blocks[-1].length < _BLOCK_BYTES:
                earlier = blocks.pop()
                time, first = min(time, earlier.start), earlier.offset
            blocks.append(_Block(time, first, end - first))
        offset, loose = end, opcode == _MESSAGE_OP
    return blocks, offset


def _collect(view: memoryview, wanted: dict[int, Channel], records: list[Record]) -> None:
    """Append the wanted messages. A large one is not copied; a small one must not pin its chunk."""
    end, size = 0, len(view)
    while end < size:
        opcode, length = _PREFIX.unpack_from(view, end)
        begin = end + _PREFIX.size
        end = begin + length
        if opcode == 0 or end > size:
            raise ValueError("a record is not valid")
        if opcode == _MESSAGE_OP:
            channel, time = _MESSAGE.unpack_from(view, begin)
            if channel in wanted:
                data = view[begin + _MESSAGE.size : end]
                small = length < _SMALL_MESSAGE_BYTES
                records.append((time, wanted[channel], data.tobytes() if small else data))
        elif opcode == _CHUNK_OP:
            _collect(_unpack_chunk(view[begin:end]), wanted, records)


def _unpack_chunk(chunk: memoryview) -> memoryview:
    _, size, crc, name_length = _CHUNK.unpack_from(chunk)
    _check_length(size)
    name_end = _CHUNK.size + name_length
    (packed_size,) = struct.unpack_from("<Q", chunk, name_end)
    packed: Any = chunk[name_end + 8 :][:packed_size]
    return memoryview(decompress(packed, str(chunk[_CHUNK.size : name_end], "ascii"), size, crc))


def _check_length(length: int) -> None:
    if length > MAX_RECORD_BYTES:
        raise ValueError(f"it is past the limit of {MAX_RECORD_BYTES // 2**20} MB")
