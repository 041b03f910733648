"""The labels that the product gives a meaning to, and how typed names are compared."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from tc_perception.errors import SettingsError

OPEN = "open"
CLOSED = "closed"
CLOSE = "close"  # Alone it is ambiguous: see `close_means_closed`.
NO_DOOR = "no_door"
UNKNOWN = "unknown"
DOOR_TASK = "door"
# The class of each label in the task `door`. A door that is ajar cannot be passed.
DOOR_LABELS = {OPEN: OPEN, CLOSED: CLOSED, "ajar": CLOSED, NO_DOOR: NO_DOOR}
MAX_LABEL_LENGTH = 64

# The usual spellings of each door label, without separators. Each must match the whole label, so
# `not_open`, `drawer_open` and `close_up` are other labels.
_SPELLINGS = {
    OPEN: "(fully|wide)?open(ed)?",
    CLOSED: "(fully)?(closed?|shut)",
    "ajar": "ajar|(half|semi|partly|partial|partially|slightly)(open(ed)?|closed?|shut)",
    NO_DOOR: "(no|non|not|nota|without)doors?",
}
_PATTERNS = {
    label: re.compile(f"(doors?)?(is)?({spellings})(doors?)?")
    for label, spellings in _SPELLINGS.items()
}
_DISTANCE = re.compile("(^|_)(far|faraway|distant)(_|$)")


def name_key(text: str) -> str:
    """The form in which labels and door names are compared: `No Door` and `no-door` are equal."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", text).strip().lower())


@lru_cache(maxsize=1024)
def standard_label(text: str) -> str:
    """`name_key`, and a door label in its standard spelling: `Door Shut` is `closed`."""
    key = name_key(text)
    if key == CLOSE:
        return key
    letters = key.replace("_", "")
    return next((label for label, pattern in _PATTERNS.items() if pattern.fullmatch(letters)), key)


def close_means_closed(labels: Collection[str]) -> bool:
    """Whether `close`, among these labels, is the opposite of `open` and not a distance."""
    return OPEN in labels and not any(map(_DISTANCE.search, labels))


def stored_label(label: str, known: Collection[str], new: Collection[str] = ()) -> str:
    """The spelling of a label, one of `new`, for a data file that has the labels `known`."""
    if label == CLOSE and CLOSE not in known and close_means_closed({*known, *new}):
        return CLOSED
    return label


def clean_name(text: str) -> str:
    """The `name_key` of a task's or a class's name, which is refused if it cannot work."""
    name = name_key(text)
    if not 0 < len(name) <= MAX_LABEL_LENGTH or not name.isprintable():
        raise SettingsError(
            f"A label is 1 to {MAX_LABEL_LENGTH} printable characters; {text[:80]!r} is not."
        )
    if name == UNKNOWN:
        raise SettingsError(f"{UNKNOWN!r} is the answer in doubt, so it cannot be a label.")
    return name


def clean_label(text: str) -> str:
    """One spelling for a label, however it was typed."""
    return standard_label(clean_name(text))
