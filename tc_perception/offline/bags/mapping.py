"""A bag's chunks as views of the file, so that a frame that is not used is never copied."""

import mmap
from typing import BinaryIO

MIN_VIEW_BYTES = 2**18


def map_bytes(file: BinaryIO, place: range) -> memoryview:
    """A read-only view, which outlasts the open file."""
    skip = place.start % mmap.ALLOCATIONGRANULARITY
    size, offset = len(place) + skip, place.start - skip
    mapped = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_COPY, offset=offset)
    return memoryview(mapped).toreadonly()[skip:size]


def view_or_copy(message: memoryview) -> bytes | memoryview:
    """A small message is copied, so that it does not keep its chunk alive."""
    return bytes(message) if len(message) < MIN_VIEW_BYTES else message
