"""Make `rankings/108c4bf.tar.xz`: rankings in which that release mixed several runs' settings.

Run it in a checkout of that release, like `make_108c4bf.py`.
"""

import os
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from nitlm.measured.importing import import_file
from nitlm.pipeline import backtest, runs
from nitlm.study.experiment import SiteExperiment
from tests.support.exports import DETAILS, building
from tests.support.postgres import postgres_binaries, postgres_server
from tests.support.studies import SMALL, run_study, trained, write
from tests.support.weather import epw

# Each site has a backtest of `extra-trees` with the defaults, and then one with these settings.
SECOND = {
    "reused": {"models": ["extra-trees", "rf"], "last_day": "2024-12-31"},
    "fewer-trees": {"models": ["rf"], "forest": {"trees": 20}},
    "shorter": {"models": ["rf"], "first_day": "2024-07-01"},
}


def run_backtest(site, **settings):
    run_id = runs.start_on_sites(SiteExperiment(sites=[site], inputs=["weather"], **settings))
    for key in backtest.plan_site(run_id, site):
        trained(run_id, [site], key)
    runs.finish_run(run_id, "completed")


def fill_store(home):
    os.environ["NITLM_HOME"] = str(home)
    home.mkdir()
    write(home, epw(lambda month, day, hour: 24 + day % 5 + hour % 24 / 4), "made-up.epw")
    run_study(write(home, SMALL.replace("bundled:tampa", "made-up.epw")))
    runs.finish_run(1, "completed")
    run_backtest("small/B-2F", models=["extra-trees"])
    for site, settings in SECOND.items():
        import_file(building(35), site, details=DETAILS)
        run_backtest(site, models=["extra-trees"])
        run_backtest(site, **settings)


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        fill_store(scratch / "sqlite")
        with closing(sqlite3.connect(scratch / "sqlite/nitlm.db")) as connection:
            connection.execute("VACUUM INTO ?", [str(scratch / "nitlm.db")])
        with postgres_server(postgres_binaries()) as server:
            os.environ["NITLM_DATABASE_URL"] = url = server.new_database()
            fill_store(scratch / "postgres")
            dump = [server.binaries / "pg_dump", "--no-owner", "-f", scratch / "postgres.sql", url]
            subprocess.run(dump, check=True)
        with tarfile.open(Path(__file__).parent / "rankings/108c4bf.tar.xz", "w:xz") as archive:
            for file in ("nitlm.db", "postgres.sql"):
                archive.add(scratch / file, file)


if __name__ == "__main__":
    main()
