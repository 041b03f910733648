"""One table row of ours beside a peer: as a library call and as a command, on two input sizes."""

import compileall
import subprocess
import sys
from pathlib import Path

import tc_perception
from benchmarks.speed import common


def header(work, sizes):
    # Installing compiles a package, as it did the peer's. A checkout may have no bytecode.
    compileall.compile_dir(Path(tc_perception.__file__).parent, quiet=1)
    common.header(work, *(f"{how}, {size}" for size in sizes for how in ("Library", "Command")))


def run_peer(module, *arguments):
    command = [sys.executable, module.__file__, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def speed_up(ours, peer):
    return f"{common.duration(ours)}, {peer / ours:.1f}x"
