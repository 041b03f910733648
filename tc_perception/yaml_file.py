"""The small YAML files that users write: door maps, task definitions and Nav2 maps."""

from pathlib import Path
from typing import Any

import yaml

from tc_perception.errors import SettingsError

MAX_BYTES = 256 * 1024


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, so that a label such as `no` or a door `010` stays itself."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise yaml.YAMLError(f"{key.value!r} is given a second time on line {line}")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: str | Path) -> Any:
    """The file's document, with every value as text."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise SettingsError(f"{path} is larger than the limit of {MAX_BYTES // 1024} KB.")
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(f"{path} is not valid YAML{line}: {error.problem}.") from error
    except yaml.reader.ReaderError as error:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise SettingsError(f"{path} is nested too deeply.") from error
    except yaml.YAMLError as error:
        raise SettingsError(f"{path} cannot be used: {error}.") from error


def read_section(path: str | Path, section: str, example: str) -> dict[str, Any]:
    """The entries under the file's one top-level key, whose letter case does not matter."""
    entries = only_key(read_yaml(path), section)
    if not isinstance(entries, dict) or not entries:
        raise SettingsError(f"{path} must hold `{section}:` and its entries, as in: {example}")
    return entries


def only_key(mapping: Any, key: str) -> Any:
    """The value of a mapping that has just this key, in any letter case. Otherwise None."""
    if isinstance(mapping, dict) and [name.lower() for name in mapping] == [key]:
        return next(iter(mapping.values()))
    return None
