"""The `snapshot_collector` executable."""

import sys
from typing import Any

from tc_perception.nodes.process import run


def _node() -> Any:
    from tc_perception.nodes.collector import SnapshotCollector

    return SnapshotCollector()


def main() -> int:
    return run("snapshot_collector", _node)


if __name__ == "__main__":
    sys.exit(main())
