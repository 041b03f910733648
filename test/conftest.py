import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# DDS stays on this machine, in a domain of this run's own.
for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
    os.environ.pop(name, None)
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(10 + os.getpid() % 30)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

ROOT = Path(__file__).resolve().parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"
sys.path[:0] = [str(ROOT), str(ROOT / "test")]
# Child processes run this checkout, wherever their working folder is.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))


@pytest.fixture(scope="session")
def shared_data():
    """Other people's photos, bags and tables, which are kept beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def page():
    """A tab of headless Chromium. An error in a page's script fails the test."""
    from needs import need

    need("playwright")
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if not (chromium or os.environ.get("CI")):
        pytest.skip("this needs chromium on the PATH")
    with sync_playwright() as playwright:
        tab, errors = playwright.chromium.launch(executable_path=chromium).new_page(), []
        tab.on("pageerror", lambda error: errors.append(error))
        yield tab
    assert not errors


@pytest.fixture(scope="session")
def sonar_model(tmp_path_factory):
    from world import write_model

    return write_model(tmp_path_factory.mktemp("sonar"))


@pytest.fixture(scope="session")
def camera_model(tmp_path_factory):
    from world import write_model

    return write_model(tmp_path_factory.mktemp("camera"), beams=0)


@pytest.fixture
def doors_file(tmp_path):
    from world import DOORS

    (tmp_path / "doors.yaml").write_text(DOORS)
    return tmp_path / "doors.yaml"
