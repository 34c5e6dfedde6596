import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.postgres import postgres_binaries, postgres_server

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# Before torch loads: tests run side by side, one for each core.
os.environ["OMP_NUM_THREADS"] = "1"
for name in [name for name in os.environ if name.startswith(("PREFECT_", "NITLM_"))]:
    if name != "NITLM_ENERGYPLUS_DIR":
        del os.environ[name]


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """For fixtures that outlive a test."""
    os.environ["NITLM_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("NITLM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder for temporary files, in this process and in those it starts."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture(scope="session")
def postgres():
    with postgres_server(need(postgres_binaries(), "Postgres")) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, monkeypatch):
    """An empty store of each kind."""
    if request.param == "postgres":
        monkeypatch.setenv("NITLM_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    return request.param


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    program = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def public_data():
    """Public files that may not be copied into the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not beside this checkout")
    return folder
