"""The settings that a ROS parameter file gives to door_classifier."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import Field, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from tc_perception.errors import SettingsError
from tc_perception.offline.bags import Bag
from tc_perception.offline.inspection.topics import TopicOptions
from tc_perception.sensing.sonar import SONAR_TYPES
from tc_perception.settings import CLASSIFIER_GROUPS, checked
from tc_perception.yaml_file import read_yaml

NODE, COLLECTOR = "door_classifier", "snapshot_collector"
PARAMETERS = "ros__parameters"
SPECS = {spec.name: spec for group in CLASSIFIER_GROUPS for spec in fields(group)}
_ROS_OWN = {"use_sim_time", "qos_overrides", "start_type_description_service"}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def read_config(path: str | Path, node: str | None = None) -> dict[str, Any]:
    """The settings by name. The file may hold other nodes too, as Nav2's does.

    `node` is the classifier's name, which is needed only if the file has several.
    """
    sections = list(_sections(read_yaml(path), ""))
    name = _choose_node(path, dict(sections), node)
    # As in ROS, a section with the node's own name beats a wildcard.
    own = [values for pattern, values in sections if "*" in pattern and _matches(name, pattern)]
    own += [values for pattern, values in sections if pattern == name]
    merged = {key: text for values in own for key, text in values.items() if key in SPECS}
    if not merged:
        raise SettingsError(
            f"{path} has no parameters for {node or NODE} under `{PARAMETERS}`. Give the file that "
            "the node is launched with and, if the node was renamed, --node NAME."
        )
    try:
        return {key: checked(SPECS[key], _typed(SPECS[key], text)) for key, text in merged.items()}
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error


def select_configured_sonar(bag: Bag, options: TopicOptions) -> TopicOptions:
    """Apply the settings `sonar_topics` and `sonar_type`, unless an option names the sonar.

    Sonars of another type, which the node would not hear, are taken off the bag's topics.
    """
    kind, listed = (options.sensors.get(name) for name in ("sonar_type", "sonar_topics"))
    if options.sonar_topic:
        return options
    if listed:
        return replace(options, sonar_topic=tuple(_resolved(name, bag) for name in listed))
    if kind and (others := [t for t in bag.topics if SONAR_TYPES.get(t.type, kind) != kind]):
        bag.topics = [topic for topic in bag.topics if topic not in others]
        names = ", ".join(topic.name for topic in others[:3])
        bag.notes.append(f"Passed over {names}, since the config's sonar_type is {kind}.")
    return options


def _resolved(name: str, bag: Bag) -> str:
    """A relative name lies in the robot's namespace, which only the bag knows."""
    found = [topic.name for topic in bag.topics if topic.name.endswith(f"/{name}")]
    return found[0] if len(found) == 1 else name


def _sections(document: Any, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node's full name or pattern, whose namespaces may be nested, and its parameters."""
    for key, value in document.items() if isinstance(document, dict) else ():
        if key != PARAMETERS:
            yield from _sections(value, f"{name}/{key.strip('/')}")
        elif isinstance(value, dict):
            yield name, value


def _choose_node(path: str | Path, sections: dict[str, dict[str, Any]], node: str | None) -> str:
    if node:
        names = [name for name in sections if name.endswith(f"/{node.strip('/')}")]
        if not names:
            raise SettingsError(f"{path} has no node {node}. It has: {', '.join(sections)}.")
    else:
        names = [name for name, values in sections.items() if _is_classifier(name, values)]
    names = [name for name in names if "*" not in name] or names
    if len(names) > 1:
        choices = "".join(f"\n  --node {name}" for name in names)
        raise SettingsError(f"{path} is for several classifiers. Choose one:{choices}")
    return names[0] if names else f"/{NODE}"


def _is_classifier(name: str, values: dict[str, Any]) -> bool:
    """By its name or, for a renamed node, by having a classifier's parameters and no others."""
    last, keys = name.rpartition("/")[2], values.keys() - _ROS_OWN
    renamed = bool(keys) and keys <= SPECS.keys() and last != COLLECTOR and "*" not in last
    return last == NODE or renamed


def _matches(name: str, pattern: str) -> bool:
    """`/**` stands for any namespaces, or none."""
    return fnmatchcase(name, pattern) or fnmatchcase(name, pattern.replace("/**/", "/"))


def _typed(spec: Field[Any], text: Any) -> Any:
    """Text that is not of the setting's type stays as it is, for `checked` to refuse."""
    kind: Any = type(spec.default)
    if isinstance(text, str) and kind is bool:
        return _BOOLEANS.get(text.lower(), text)
    with suppress(TypeError, ValueError):
        return kind(text) if kind in (int, float) else text
    return text
