"""A bag, or a few seconds of a live graph, as the choice of topics sees it."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any, Protocol

from tc_perception.errors import BagError
from tc_perception.offline.bags import Topic


class Recording(Protocol):
    """`notes` are shown to the user."""

    topics: list[Topic]
    notes: list[str]

    def messages(self, names: list[str]) -> Iterator[tuple[str, float, Any]]: ...


def sample(recording: Recording, name: str, count: int) -> Iterator[Any]:
    """A topic's first messages."""
    return (message for _, _, message in islice(recording.messages([name]), count))


def matching(
    recording: Recording,
    types: Collection[str],
    wanted: str | None,
    what: str,
    even_if_empty: Collection[str] = (),
) -> list[Topic]:
    """The topics of these types that have messages, and that match `wanted` if it is given."""
    found = [
        t for t in recording.topics if t.type in types and (t.count or t.type in even_if_empty)
    ]
    if wanted is None:
        return found
    matches = [t for t in found if fnmatchcase(t.name.lstrip("/"), wanted.lstrip("/"))]
    if not matches:
        names = ", ".join(topic.name for topic in found)
        choices = f"Choose from {names}." if found else f"There is no {what} topic."
        raise BagError(f"{wanted} is not a {what} topic with messages. {choices}")
    return matches
