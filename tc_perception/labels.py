"""The labels that the product gives a meaning to, and how typed names are compared."""

import re
import unicodedata

from tc_perception.errors import SettingsError

OPEN = "open"
CLOSED = "closed"
NO_DOOR = "no_door"
UNKNOWN = "unknown"
DOOR_TASK = "door"
# The class of each label in the task `door`. A leaf that is ajar bars the way.
DOOR_LABELS = {OPEN: OPEN, CLOSED: CLOSED, "ajar": CLOSED, NO_DOOR: NO_DOOR}
MAX_LABEL_LENGTH = 64


def name_key(text: str) -> str:
    """The form in which labels and door names are compared: `No Door` and `no-door` are equal."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", text).strip().lower())


def clean_label(text: str) -> str:
    """One spelling for a label, however it was typed."""
    label = name_key(text)
    if not 0 < len(label) <= MAX_LABEL_LENGTH or not label.isprintable():
        raise SettingsError(
            f"A label is 1 to {MAX_LABEL_LENGTH} printable characters; {text[:80]!r} is not."
        )
    if label == UNKNOWN:
        raise SettingsError(f"{UNKNOWN!r} is the answer in doubt, so it cannot be a label.")
    return label
