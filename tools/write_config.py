"""Writes config/ and the parameter tables from the settings: `python -m tools.write_config`."""

import json
import re
import textwrap
from dataclasses import fields
from pathlib import Path

from tc_perception.settings import CLASSIFIER_GROUPS, COLLECTOR_GROUPS, allowed

ROOT = Path(__file__).resolve().parents[1]
NODES = {"door_classifier": CLASSIFIER_GROUPS, "snapshot_collector": COLLECTOR_GROUPS}
TABLE = re.compile(r"(?<=<!-- parameters -->\n).*(?=<!-- end -->)", re.DOTALL)


def config(node, groups):
    lines = [
        f"# The parameters of {node}, at their defaults. Copy this file and edit it.",
        "/**:",
        "  ros__parameters:",
    ]
    for group in groups:
        lines += ["", f"    # --- {group.__doc__}"]
        for spec in fields(group):
            limits = f" ({allowed(spec)})" if allowed(spec) else ""
            lines += textwrap.wrap(
                spec.metadata["description"] + limits,
                100,
                initial_indent="    # ",
                subsequent_indent="    # ",
            )
            value = "[sonar_0, sonar_1, ...]" if spec.default == () else json.dumps(spec.default)
            # ROS cannot read an empty list, and an empty string could override a launch argument.
            prefix = "# " if spec.default in ("", ()) else ""
            lines.append(f"    {prefix}{spec.name}: {value}")
    return "\n".join(lines) + "\n"


def tables():
    both = [group for group in CLASSIFIER_GROUPS if group in COLLECTOR_GROUPS]
    sections = {"Both nodes": both}
    sections |= {node: [g for g in groups if g not in both] for node, groups in NODES.items()}
    lines = []
    for title, groups in sections.items():
        lines += [f"### {title}", "", "| Parameter | Default | Meaning |", "|---|---|---|"]
        for spec in (spec for group in groups for spec in fields(group)):
            value = json.dumps(spec.default).strip('"')
            default = "" if spec.default in ("", ()) else f"`{value}`"
            live = " *Live.*" if spec.metadata["live"] else ""
            lines.append(f"| `{spec.name}` | {default} | {spec.metadata['description']}{live} |")
        lines.append("")
    return "\n".join(lines)


def contents():
    """What each generated file should hold."""
    files = {
        ROOT / "config" / f"{node}.yaml": config(node, groups) for node, groups in NODES.items()
    }
    page = ROOT / "docs" / "nodes.md"
    return {**files, page: TABLE.sub(lambda match: tables(), page.read_text())}


if __name__ == "__main__":
    for path, text in contents().items():
        path.write_text(text)
