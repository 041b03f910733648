"""What the Matplotlib pictures share: a style, colours, and escaping of users' text."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PINK, GREY, INK = "#cc79a7", "#9aa0a6", "#202124"
STYLE: Any = {
    "font.size": 9,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tc_perception",
}
MAX_TEXT = 28


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """A figure with this size in inches, to be drawn and saved inside the block."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # A label may be in a script that the font lacks. An SVG's viewer brings its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((width, height), dpi=110, constrained_layout=True)


def saved(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind)
    return file.getvalue()


def literal(text: str, limit: int = MAX_TEXT) -> str:
    """Shortened to fit, and with dollar signs that do not start a formula."""
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    return (text if len(text) <= limit else f"{text[: limit - 1]}…").replace("$", r"\$")
