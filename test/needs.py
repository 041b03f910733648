import os
from importlib.util import find_spec

import pytest


def need(library):
    """Skip without a library that rosdep or pip alone does not bring. In CI nothing skips."""
    if not find_spec(library) and not os.environ.get("CI"):
        pytest.skip(f"these tests need {library}", allow_module_level=True)
