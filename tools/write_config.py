"""Writes config/ from the settings: `python -m tools.write_config`."""

import json
import textwrap
from dataclasses import fields
from pathlib import Path

from tc_perception.settings import CLASSIFIER_GROUPS, COLLECTOR_GROUPS, allowed

ROOT = Path(__file__).resolve().parents[1]
NODES = {"door_classifier": CLASSIFIER_GROUPS, "snapshot_collector": COLLECTOR_GROUPS}
LIST_EXAMPLES = {
    "sonar_topics": "[sonar_0, sonar_1, ...]",
    "sonar_frames": "[sonar_0, sonar_1, ...]",
    "other_cameras": "[rear]",
}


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
            live = " May be set while the node runs." if spec.metadata["live"] else ""
            lines += textwrap.wrap(
                spec.metadata["description"] + limits + live,
                100,
                initial_indent="    # ",
                subsequent_indent="    # ",
            )
            value = LIST_EXAMPLES.get(spec.name) or json.dumps(spec.default)
            # ROS cannot read an empty list, and an empty string could override a launch argument.
            prefix = "# " if spec.default in ("", ()) else ""
            lines.append(f"    {prefix}{spec.name}: {value}")
    return "\n".join(lines) + "\n"


def contents():
    """What each generated file should hold."""
    return {
        ROOT / "config" / f"{node}.yaml": config(node, groups) for node, groups in NODES.items()
    }


if __name__ == "__main__":
    for path, text in contents().items():
        path.write_text(text)
