"""The `door_classifier` executable."""

import sys
from typing import Any

from tc_perception.nodes.process import run


def _node() -> Any:
    from tc_perception.nodes.classifier import DoorClassifier

    return DoorClassifier()


def main() -> int:
    return run("door_classifier", _node)


if __name__ == "__main__":
    sys.exit(main())
