"""Decoding a JPEG only if none of its data is lost.

When a scan's data runs out at a marker, libjpeg paints the rest grey and reports success. Its
warning reaches neither Pillow's nor OpenCV's caller. So the decoder is given the data in two
forms that make the loss show:

- Without the end marker. The decoder then asks for more data, which Pillow reports as an error.
- With probe bytes before each marker. A whole picture never reads them, so it stays the same.
"""

from __future__ import annotations

import io
import re
from dataclasses import dataclass

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from tc_perception.errors import SensorError

MAX_SEGMENTS = 4096

_START, _END = b"\xff\xd8", b"\xff\xd9"
_HUFFMAN_TABLES, _START_OF_SCAN, _RESTART_INTERVAL = 0xC4, 0xDA, 0xDD
_START_OF_FRAME = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE = (0xC2, 0xCA)
_COEFFICIENTS, _COEFFICIENT_BITS = 64, 14

_SEGMENT_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xef\xfe]")
_RESTART_MARKER = re.compile(rb"\xff[\xd0-\xd7]")
_END_OF_SCAN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")

# libjpeg reads 8 bytes ahead. These are 64 one bits, which are no Huffman code.
_READ_AHEAD = b"\xff\x00" * 8
_PROBE = bytes(range(7, 255, 2))
# Zero bits repeat a table's first code. Unless that ends a block, so many give blocks whose 63
# frequencies are all equal, which no picture has.
_ZERO_RUN = bytes(32)
_FROM_ZERO_RUN_TO_MARKER = re.compile(_ZERO_RUN + rb".*?(?=\xff[\xd0-\xd7]|\Z)", re.DOTALL)
_ZEROS_KEPT = 4  # The first zeros of a run may be the end of the real data.


@dataclass(frozen=True)
class Scan:
    """One pass over the picture: the segments that come before it, and its entropy-coded data."""

    header: bytes
    data: bytes

    def cut(self, end: int) -> Scan:
        return Scan(self.header, self.data[:end])


class Jpeg:
    """The scans of a JPEG file, without stray bytes between segments or padding at the end."""

    def __init__(self, data: memoryview) -> None:
        self.scans: list[Scan] = []
        self._mcu_size = (8, 8)  # (width, height) of a minimum coded unit, in pixels
        self._restart_interval = 0  # in MCUs
        self._first_ac_symbols: set[int] = set()
        self._read_scans(data)

    @property
    def header(self) -> bytes:
        """The start of the file, which is enough for its size and its EXIF data."""
        return _START + self.scans[0].header

    def decode(self, reduction: int) -> np.ndarray:
        """HxWx3 uint8 RGB, smaller by `reduction` (1, 2, 4 or 8) and rounded up."""
        if len(self.scans) > 1:
            return self._decode_scans(reduction)
        scan = self._without_zero_fill(self.scans[0])
        rgb = _decode_unterminated(scan, reduction)
        if rgb is None:
            raise _data_lost()
        if self._restart_interval and self._an_interval_ends_grey(rgb, reduction):
            _probe([scan], rgb, reduction)
        return rgb

    def _decode_scans(self, reduction: int) -> np.ndarray:
        """Decode a JPEG of several scans, for which libjpeg needs the end marker."""
        _check_progressive_zeros(self.scans)
        *scans, last = self.scans
        if last.data.endswith(_ZERO_RUN):
            last = last.cut(len(last.data.rstrip(b"\0")) + _ZEROS_KEPT)
        scans.append(last)
        rgb = _decode(b"".join(scan.header + scan.data for scan in scans) + _END, reduction)
        _probe(scans, rgb, reduction)
        return rgb

    def _read_scans(self, data: memoryview) -> None:
        """Walk the segments until the scans have given every bit of every coefficient.

        A `segment` includes its marker and its length, which are its first four bytes.
        """
        position, progressive, bits_missing = len(_START), False, 0
        header = bytearray()
        for _ in range(MAX_SEGMENTS):
            found = _SEGMENT_MARKER.search(data, position)
            if not found or found[0] == _END:
                break
            length = int.from_bytes(data[found.end() : found.end() + 2], "big")
            position = found.end() + length
            marker, segment = found[0][1], bytes(data[found.start() : position])
            header += segment
            if position >= len(data):
                break
            if marker in _START_OF_FRAME:
                progressive, components = marker in _PROGRESSIVE, segment[9]
                bits_missing = components * _COEFFICIENTS * _COEFFICIENT_BITS
                if components > 1:
                    self._mcu_size = (8 * (segment[11] >> 4), 8 * (segment[11] & 15))
            elif marker == _HUFFMAN_TABLES:
                self._first_ac_symbols |= _first_ac_symbols(segment)
            elif marker == _RESTART_INTERVAL:
                self._restart_interval = int.from_bytes(segment[4:], "big")
            elif marker == _START_OF_SCAN:
                end = _END_OF_SCAN.search(data, position)
                if not end:
                    break
                self.scans.append(Scan(bytes(header), bytes(data[position : end.start()])))
                position, header = end.start(), bytearray()
                bits_missing -= _bits_in_scan(segment, progressive)
                if bits_missing == 0:
                    return
        raise _data_lost()

    def _without_zero_fill(self, scan: Scan) -> Scan:
        """Cut off zeros that are padding, or that stand where a driver or a disk lost data."""
        start = scan.data.find(_ZERO_RUN)
        if start < 0:
            return scan
        if self._first_ac_symbols != {0}:
            return Scan(scan.header, _FROM_ZERO_RUN_TO_MARKER.sub(bytes(_ZEROS_KEPT), scan.data))
        # With these tables zeros are flat blocks. Zero fill ends the picture before its data ends.
        if _is_whole(scan.cut(-len(_ZERO_RUN))) and not _is_whole(scan.cut(start + _ZEROS_KEPT)):
            raise _data_lost()
        return scan

    def _an_interval_ends_grey(self, rgb: np.ndarray, reduction: int) -> bool:
        """An interval that ran out ends in mid-grey. This test spares most pictures the probe."""
        height, width, _ = rgb.shape
        mcu_width, mcu_height = (side // reduction for side in self._mcu_size)
        rows = np.minimum(np.arange(0, height, mcu_height) + mcu_height // 2, height - 1)
        columns = np.minimum(np.arange(0, width, mcu_width) + mcu_width // 2, width - 1)
        centres = rgb.take(rows, axis=0).take(columns, axis=1).reshape(-1, 3)
        last_in_interval = centres[self._restart_interval - 1 :: self._restart_interval]
        return bool((last_in_interval == 128).all(axis=1).any())


def _decode(after_start: bytes, reduction: int) -> np.ndarray:
    image = JpegImageFile(io.BytesIO(_START + after_start))
    image.draft(None, (max(1, image.width // reduction), max(1, image.height // reduction)))
    image.load()  # Inside np.asarray, NumPy before 1.23 would hide an error.
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _decode_unterminated(scan: Scan, reduction: int) -> np.ndarray | None:
    """The picture, or None if the decoder needs more data than the scan has."""
    try:
        return _decode(scan.header + scan.data + _READ_AHEAD, reduction)
    except OSError:
        return None


def _is_whole(scan: Scan) -> bool:
    return _decode_unterminated(scan, 8) is not None


def _check_progressive_zeros(scans: list[Scan]) -> None:
    """Refuse zero fill in the main scans. In a refinement scan, long runs of zeros are valid."""
    for scan in scans:
        first, last, approximation = scan.header[-3:]
        if approximation >= 16 or _ZERO_RUN not in scan.data.strip(b"\0"):
            continue
        if first > 0 and last - first >= 4:  # Five or more frequencies, equal in many blocks
            raise _data_lost()
        if scan is scans[0]:  # The blocks' means, which zero fill ends before the data ends
            probed = scan.data[: -len(_ZERO_RUN)].rstrip(b"\xff") + _PROBE
            means = [_decode(scan.header + data + _END, 8) for data in (scan.data, probed)]
            if np.array_equal(means[0], means[1]):
                raise _data_lost()


def _probe(scans: list[Scan], rgb: np.ndarray, reduction: int) -> None:
    """Refuse the picture if it changes when probe bytes follow each restart interval and scan.

    The restart markers are numbered anew, so a missing interval changes it too.
    """
    parts = []
    for scan in scans:
        parts.append(scan.header)
        for count, interval in enumerate(_RESTART_MARKER.split(scan.data)):
            parts += [interval.rstrip(b"\xff"), _PROBE, bytes([0xFF, 0xD0 + count % 8])]
        parts.append(_PROBE)
    if not np.array_equal(rgb, _decode(b"".join(parts) + _END, reduction)):
        raise _data_lost()


def _bits_in_scan(segment: bytes, progressive: bool) -> int:
    """How many bits of coefficients a scan gives to one block of each of its components."""
    components = segment[4]
    if not progressive:
        return components * _COEFFICIENTS * _COEFFICIENT_BITS
    first, last, approximation = segment[-3:]
    high_bit, low_bit = divmod(approximation, 16)
    return components * (last - first + 1) * ((high_bit or _COEFFICIENT_BITS) - low_bit)


def _first_ac_symbols(segment: bytes) -> set[int]:
    """What zero bits mean in each AC table of a segment. Symbol 0 ends a block."""
    symbols, position = set(), 4
    while position + 17 < len(segment):  # A table is its class and id, 16 counts, and its symbols.
        if segment[position] & 0x10:
            symbols.add(segment[position + 17])
        position += 17 + sum(segment[position + 1 : position + 17])
    return symbols


def _data_lost() -> SensorError:
    return SensorError(
        "The JPEG image is cut short or has lost part of its data. For a camera, check the cable "
        "and lower the resolution or the frame rate. For a file, copy it again."
    )
