"""CSV files as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path

from tc_perception.errors import SettingsError

MAX_BYTES = 64 * 2**20
MAX_TITLE_ROWS = 30
_IGNORED_WORDS = ("in", "name", "s", "sec", "seconds", "secs", "time")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def read_table(path: Path, required: Sequence[str]) -> list[tuple[str, dict[str, str]]]:
    """Each row below the header, by column name, with its place for use in messages.

    The header is the first row with the required columns under any of the usual separators.
    `Start time (s)` is the column `start`, but `Start (ms)` is not: it would be misread.
    """
    text = _text(path)
    try:
        for delimiter in ",;\t|":
            reader = csv.reader(
                io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
            )
            for cells in reader:
                header = [_column_name(cell) for cell in cells]
                if set(required) <= set(header):
                    rows = ((f"{path}, line {reader.line_num}", row) for row in reader)
                    return [(at, _row(at, header, row)) for at, row in rows if "".join(row).strip()]
                if reader.line_num > MAX_TITLE_ROWS:
                    break
    except csv.Error as error:
        raise SettingsError(f"{path} is not a CSV file: {error}.") from error
    names = ", ".join(required)
    raise SettingsError(f"{path} needs a header row with the columns {names}; times are seconds.")


def number(text: str, where: str) -> float:
    """A finite number with a decimal point or a decimal comma."""
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise SettingsError(f"{where}: {text!r} is not a number such as 12.5.")
    return value


def as_text(value: str) -> str:
    """A cell that a spreadsheet shows as text, and does not run as a formula."""
    return f"'{value}" if value.startswith(_FORMULA_STARTS) else value


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SettingsError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error


def _column_name(cell: str) -> str:
    first, *others = re.findall(r"[a-z0-9]+", cell.lower()) or [""]
    return " ".join([first, *(word for word in others if word not in _IGNORED_WORDS)])


def _row(where: str, header: list[str], cells: list[str]) -> dict[str, str]:
    if "".join(cells[len(header) :]).strip():
        raise SettingsError(
            f"{where} has more cells than the header. With decimal commas, separate the columns "
            "with semicolons."
        )
    row: dict[str, str] = {}
    for name, cell in zip(header, cells + [""] * len(header), strict=False):
        value = cell.strip().removeprefix("'")
        if name and row.setdefault(name, value) != value:
            raise SettingsError(f"{where} has two different values for the column {name}.")
    return row
