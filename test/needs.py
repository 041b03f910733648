import os
from importlib.util import find_spec

import pytest


def lacks(library):
    """For a library that rosdep or pip alone does not bring. In CI, nothing is passed over."""
    return not find_spec(library) and not os.environ.get("CI")


def need(library):
    if lacks(library):
        pytest.skip(f"this needs {library}")
