"""Make `108c4bf.tar.xz`: what that release stored, with the numbers that it gave.

The script calls that release's code, so it runs only in a checkout of it:

    git worktree add ../release 108c4bf
    cd ../release && PYTHONPATH=. python ../nitlm/tests/released/make_108c4bf.py
"""

import json
import os
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from nitlm import api, report
from nitlm.measured import editing
from nitlm.measured.importing import import_file
from nitlm.models import MODELS
from nitlm.pipeline import inbox, runs, weekly
from nitlm.pipeline.report import publish_report
from nitlm.store.query import query
from nitlm.store.views import VIEWS
from nitlm.study.experiment import Experiment, SiteExperiment
from nitlm.training import train
from tests.support.exports import DETAILS, ZONE, building, run_backtest, run_retrain, saved
from tests.support.postgres import postgres_binaries, postgres_server
from tests.support.sites import cooling_site
from tests.support.studies import SMALL, run_study, write
from tests.support.weather import epw

TABLE = building(35)
METER = ["electricity_kw", "outdoor_c"]


def write_models(folder):
    """Each kind of model for each kind of meter, and its split of a later week."""
    for kind, table in (("electricity", TABLE[: 168 * 3]), ("cooling", cooling_site(21).readings)):
        zone, area_m2 = (ZONE, 5000) if kind == "electricity" else ("Asia/Tokyo", 600)
        saved(table[[f"{kind}_kw", "outdoor_c"]], folder / f"{kind}.csv")
        labelled = api.site(table[: 168 * 2], zone, area_m2=area_m2)
        meter = api.site(api.read(folder / f"{kind}.csv", zone), zone, area_m2=area_m2)
        for model in MODELS:
            small = Experiment(forest={"trees": 4}, train_days=4)
            method, fold = small.live(
                labelled, model, "calendar" if model == "lookup" else "weather"
            )
            [trained] = train(method, [fold])
            (folder / f"{kind}-{model}.safetensors").write_bytes(api.dumps(trained))
            split = trained.table(meter, meter.readings.index[-168:])
            split.to_csv(folder / f"{kind}-{model}.csv", float_format="%.7g")


def fill_store(home):
    """A sweep, and sites with weeks, days and none of labels. Return the rows of every view."""
    os.environ["NITLM_HOME"] = str(home)
    (home / "inbox/hq").mkdir(parents=True)
    write(home, epw(lambda month, day, hour: 24 + day % 5 + hour % 24 / 4), "made-up.epw")
    run_study(write(home, SMALL.replace("bundled:tampa", "made-up.epw")))
    links = {"small": publish_report(["small/B-2F"], "small")}

    spiked = TABLE[: 168 * 4].copy()
    spiked.iloc[300, -1] = 9000
    import_file(spiked, "hq", details=DETAILS)
    editing.exclude("hq", "2024-06-08", "2024-06-08", None, "works")
    run_backtest("hq")
    run_retrain("hq")
    links["hq"] = publish_report(["hq"], "measured")
    saved(TABLE[168 * 4 :], home / "inbox/hq/week-5.csv")
    inbox.import_inbox("hq")

    for site, labelled_days in (("campaign", 2), ("bare", 0)):
        import_file(TABLE[: 168 * 2][METER], site, details=DETAILS | {"area_m2": 5000})
        if labelled_days:
            import_file(TABLE[: 24 * labelled_days], site)
        run_retrain(site)
    for site in ("hq", "campaign", "bare"):
        run_id = runs.start_on_sites(SiteExperiment(sites=[site], forest={"trees": 10}))
        weekly.serve_weeks(run_id, site)
    links["campaign"] = publish_report(["campaign"], "measured")
    for each in range(1, run_id + 1):
        runs.finish_run(each, "completed")

    views = {}
    for name in VIEWS:
        with query(f"SELECT * FROM {name}") as (columns, rows):
            views[name] = {"columns": columns, "rows": list(rows)}
    return json.dumps({"views": views, "links": links}, default=str)


def main():
    report.get_plotlyjs = str  # The chart library would add 1.6 MB to each stored report.
    with tempfile.TemporaryDirectory() as name:
        scratch, folder = Path(name), Path(name, "release")
        folder.mkdir()
        write_models(folder)
        (folder / "sqlite.json").write_text(fill_store(scratch / "sqlite"))
        with closing(sqlite3.connect(scratch / "sqlite/nitlm.db")) as connection:
            connection.execute("VACUUM INTO ?", [str(folder / "nitlm.db")])
        with postgres_server(postgres_binaries()) as server:
            os.environ["NITLM_DATABASE_URL"] = url = server.new_database()
            (folder / "postgres.json").write_text(fill_store(scratch / "postgres"))
            dump = [server.binaries / "pg_dump", "--no-owner", "-f", folder / "postgres.sql", url]
            subprocess.run(dump, check=True)
        # At this setting, the weights that several files hold are packed only once.
        with tarfile.open(Path(__file__).with_name("108c4bf.tar.xz"), "w:xz", preset=9) as archive:
            for path in sorted(folder.iterdir()):
                archive.add(path, path.name)


if __name__ == "__main__":
    main()
