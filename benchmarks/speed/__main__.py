"""Times each interface beside its peer, on one thread: `python -m benchmarks.speed [PART]...`."""

import sys
from importlib import import_module

from tc_perception.threads import use_one_thread

PARTS = ("readings", "clustering", "replay", "pictures", "commands", "node")

if __name__ == "__main__":
    use_one_thread()
    chosen = sys.argv[1:] or PARTS
    if unknown := set(chosen) - {*PARTS, "soak"}:
        sys.exit(f"There is no part {unknown.pop()}. Choose from {', '.join(PARTS)} and soak.")
    for part in chosen:
        import_module(f"benchmarks.speed.{part}").main()
