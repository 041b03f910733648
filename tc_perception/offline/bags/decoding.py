"""Serialised messages to objects, by the recorded definition or else by a standard one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import zstandard
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

from tc_perception.errors import BagError
from tc_perception.offline.bags.part import Channel

MAX_MESSAGE_BYTES = 2**28

# Range gained a field after Humble. A message's length fits only one of the two layouts.
STANDARD_TYPES = {"cdr": (Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY), "ros1": (Stores.ROS1_NOETIC,)}


class Decoder:
    """Deserialises one channel's messages. Arrays in the result are views of the record."""

    def __init__(self, channel: Channel) -> None:
        if channel.serialization not in STANDARD_TYPES:
            raise BagError(
                f"{channel.topic} is serialised as {channel.serialization!r}, not as a ROS "
                "message. Record it with `ros2 bag record`, or choose another topic."
            )
        self._channel = channel
        self._store = next(self._stores(), None)
        if self._store is None:
            raise BagError(
                f"{channel.topic} has the type {channel.type}, which is not a standard one, and "
                "the bag holds no usable definition of it. Choose another topic."
            )

    def decode(self, data: bytes | memoryview) -> Any:
        """The message, or None if it is damaged."""
        try:
            return self._deserialise(self._store, data)
        except Exception:  # Besides SerdeError, rosbags lets IndexError and others through.
            for store in self._stores():
                with suppress(Exception):
                    message, self._store = self._deserialise(store, data), store
                    return message
        return None

    def _deserialise(self, store: Any, data: bytes | memoryview) -> Any:
        if self._channel.serialization == "ros1":
            return store.deserialize_ros1(memoryview(data), self._channel.type)
        if data[:4] == zstandard.FRAME_HEADER:
            if zstandard.frame_content_size(data) > MAX_MESSAGE_BYTES:
                return None
            data = zstandard.decompress(data, MAX_MESSAGE_BYTES)
        return store.deserialize_cdr(memoryview(data), self._channel.type)

    def _stores(self) -> Iterator[Any]:
        """The type stores that know the type. Lazy, since a standard one takes 0.1 s to load."""
        with suppress(Exception):  # TypesysError, or what compiling an odd definition runs into.
            yield _recorded_store(self._channel.type, self._channel.definition)
        for store in map(_standard_store, STANDARD_TYPES[self._channel.serialization]):
            if self._channel.type in store.types:
                yield store


@lru_cache
def _standard_store(name: Stores) -> Any:
    store, tf = get_typestore(name), "tf2_msgs/msg/TFMessage"
    if tf not in store.types:  # rosbags has it only for ROS 2.
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", tf))
    return store


@lru_cache(maxsize=64)
def _recorded_store(type_name: str, definition: str) -> Any:
    store = get_typestore(Stores.EMPTY)
    if re.search(r"^\s*module \w+\s*{", definition, re.MULTILINE):
        for text in filter(str.strip, re.split(r"(?m)^=+\nIDL: .*\n", definition)):
            store.register(get_types_from_idl(text))
    elif definition:
        store.register(get_types_from_msg(definition, type_name))
    store.get_msgdef(type_name)  # Raises if the type, or one that it uses, is not defined.
    return store
