import os
import subprocess
import sys
from contextlib import suppress

import pytest

SCRIPT = """
import time
from tc_perception.cli.output import progress_bar, say
with progress_bar() as progress:
    progress("Driving", 1, 2)
    time.sleep(0.3)  # The bar is drawn ten times a second.
    say("closed at Tür")
"""


@pytest.mark.parametrize("piped", [False, True])
def test_a_line_said_during_a_progress_bar_is_a_line_of_its_own(piped):
    screen, terminal = os.openpty()
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        stdout=subprocess.PIPE if piped else terminal,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        check=True,
    )
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):
        while block := file.read(4096):
            shown += block
    assert b"Driving" in shown
    (line,) = (row for row in (done.stdout or shown).splitlines() if "Tür".encode() in row)
    assert b"Driving" not in line
    assert (b"closed" in shown) != piped
