"""Tuning for glibc's allocator. With another C library, these do nothing."""

import ctypes
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def reuse_frame_memory() -> None:
    """Stop glibc from mapping fresh pages for every frame, which costs more than classifying."""
    with suppress(AttributeError):
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)


def release_free_memory() -> None:
    """Give back what loading a model used, which those thresholds would otherwise keep."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
