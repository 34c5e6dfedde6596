import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

RELEASES = sorted(Path(__file__).parent.glob("*.tar.xz"))


def unpack(path, folder):
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session", params=RELEASES, ids=lambda path: path.name.partition(".")[0])
def release(request, tmp_path_factory):
    """A folder of what a release stored."""
    return unpack(request.param, tmp_path_factory.mktemp("release"))


@pytest.fixture
def restore(store, home, request):
    """A function that makes the store in a folder the test's own, without migrating it."""

    def restore_from(folder):
        if store == "sqlite":
            home.mkdir()
            shutil.copy(folder / "nitlm.db", home)
            return
        # Older versions of psql do not know the commands that guard a dump.
        lines = (folder / "postgres.sql").read_text().splitlines(keepends=True)
        dump = "".join(line for line in lines if "restrict " not in line[:12])
        psql = request.getfixturevalue("postgres").binaries / "psql"
        command = [psql, "--quiet", "--set=ON_ERROR_STOP=1", os.environ["NITLM_DATABASE_URL"]]
        subprocess.run(command, input=dump, text=True, check=True, capture_output=True)

    return restore_from


@pytest.fixture
def released_store(release, store, restore):
    """The release's store, not yet migrated. It gives the views' rows and the report links."""
    restore(release)
    return json.loads((release / f"{store}.json").read_text())


@pytest.fixture
def mixed_rankings(restore, tmp_path):
    """The store of `make_108c4bf_rankings.py`, not yet migrated."""
    restore(unpack(Path(__file__).parent / "rankings/108c4bf.tar.xz", tmp_path / "rankings"))
