"""Something that is wrong at present, as diagnostics and summaries report it."""

from typing import NamedTuple


class Fault(NamedTuple):
    """`part` and `code` identify a fault, so that it is logged once; `message` has the remedy."""

    part: str
    code: str
    message: str
    serious: bool = True
