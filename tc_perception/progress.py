"""How long work tells its caller where it is."""

from collections.abc import Callable

# The stage's name, how much of it is done, and its total.
Progress = Callable[[str, int, int], None]


def quietly(stage: str, done: int, total: int) -> None:
    """Report to nobody."""
