"""Serialised messages to objects, by the recorded definition or else by a standard one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from tc_perception.errors import BagError
from tc_perception.offline.bags.formats import ZSTD_MAGIC, unpack_message
from tc_perception.offline.bags.part import Channel

# Range gained a field after Humble. A message's length fits only one of the two layouts.
STANDARD_TYPES = {"cdr": (Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY), "ros1": (Stores.ROS1_NOETIC,)}

_IDL_HEADING = re.compile(r"^=+\nIDL: .*\n", re.MULTILINE)


class Decoder:
    """Deserialises one channel's messages. Arrays in the result are views of the record."""

    def __init__(self, channel: Channel) -> None:
        if channel.serialization not in STANDARD_TYPES:
            raise BagError(
                f"{channel.topic} is serialised as {channel.serialization!r}, not as a ROS "
                "message. Record it with `ros2 bag record`, or choose another topic."
            )
        self._channel = channel
        deserialise = next(self._candidates(), None)
        if deserialise is None:
            raise BagError(
                f"{channel.topic} has the type {channel.type}, which is not a standard one, and "
                "the bag holds no usable definition of it. Choose another topic."
            )
        self._deserialise = deserialise

    def decode(self, data: bytes | memoryview) -> Any:
        """The message, or None if it is damaged."""
        type_name = self._channel.type
        try:
            if data[:4] == ZSTD_MAGIC and self._channel.serialization == "cdr":
                data = unpack_message(data)
            return self._deserialise(memoryview(data), type_name)
        except Exception:  # Besides SerdeError, rosbags lets IndexError and others through.
            for deserialise in self._candidates():
                with suppress(Exception):
                    message = deserialise(memoryview(data), type_name)
                    self._deserialise = deserialise
                    return message
        return None

    def _candidates(self) -> Iterator[Any]:
        """Lazily, since loading the standard types takes a tenth of a second."""
        channel = self._channel
        method = f"deserialize_{channel.serialization}"
        if recorded := _recorded_types(channel.type, channel.definition):
            yield getattr(recorded, method)
        for store in map(_standard_types, STANDARD_TYPES[channel.serialization]):
            if channel.type in store.types:
                yield getattr(store, method)


_standard_types = lru_cache(get_typestore)


@lru_cache(maxsize=64)
def _recorded_types(type_name: str, definition: str) -> Typestore | None:
    """The types in a recorded definition, or None if there is none that rosbags can use."""
    if not definition:
        return None
    store = get_typestore(Stores.EMPTY)
    try:
        if re.search(r"^\s*module \w+\s*{", definition, re.MULTILINE):
            types = {}
            for text in filter(str.strip, _IDL_HEADING.split(definition)):
                types.update(get_types_from_idl(text))
        else:
            types = get_types_from_msg(definition, type_name)
        store.register(types)
        store.get_msgdef(type_name)
    except Exception:  # TypesysError, or what compiling an odd definition runs into.
        return None
    return store
