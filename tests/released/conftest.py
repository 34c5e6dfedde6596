import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

RELEASES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(scope="session", params=RELEASES, ids=lambda path: path.name.partition(".")[0])
def release(request, tmp_path_factory):
    """A folder of what a release stored."""
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def released_store(release, store, home, request):
    """The release's store, not yet migrated. It gives the views' rows and the report links."""
    if store == "sqlite":
        home.mkdir()
        shutil.copy(release / "nitlm.db", home)
    else:
        # Older versions of psql do not know the commands that guard a dump.
        lines = (release / "postgres.sql").read_text().splitlines(keepends=True)
        dump = "".join(line for line in lines if "restrict " not in line[:12])
        psql = request.getfixturevalue("postgres").binaries / "psql"
        command = [psql, "--quiet", "--set=ON_ERROR_STOP=1", os.environ["NITLM_DATABASE_URL"]]
        subprocess.run(command, input=dump, text=True, check=True, capture_output=True)
    return json.loads((release / f"{store}.json").read_text())
