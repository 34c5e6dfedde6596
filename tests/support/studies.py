"""Small studies, and running them through the pipeline with no orchestrator."""

from nitlm.pipeline import backtest, runs, simulate
from nitlm.store.query import query
from nitlm.study.load import Options, load_study

# Four weeks in all: two to train on, and two to score.
SMALL = """
name = "small"
models = ["rf"]
rolling = { train_days = 14 }
forest = { trees = 10 }
network = { steps = 20 }

[places.here]
weather = "bundled:tampa"
timezone = "America/New_York"
country = "US"

[[buildings]]
name = "B"
place = "here"
years = [2019]
season = ["07-01", "07-28"]
storeys = 5
floors = [{ level = 2, area_m2 = 300, pattern = "hybrid" }]
"""

# Sealed, light and full of servers: it overheats at the weekend, and EnergyPlus gives up.
OVEN = """
[[buildings]]
name = "Oven"
place = "here"
years = [2019]
season = ["07-01", "07-28"]
storeys = 5
floors = [{ level = 2, area_m2 = 300 }]
envelope = { window_to_wall = 0, wall_u = 0.1, infiltration_ach = 0, construction = "light" }
schedules = { equipment_w_m2 = 200, equipment_base = 1 }
"""

TOWER = """
name = "block"
models = ["rf"]
inputs = ["approach-1"]
rolling = { train_days = 14 }
forest = { trees = 10 }
network = { steps = 20 }

[places.here]
weather = "bundled:chicago"
timezone = "America/Chicago"

[[buildings]]
name = "T"
meter = "electricity"
place = "here"
years = [2019]
season = ["07-01", "07-28"]
storeys = 5
area_m2 = 4000
"""


def write(folder, text=SMALL, name="study.toml"):
    path = folder / name
    path.write_text(text, encoding="utf-8")
    return path


def run_study(path, **settings):
    """Return how many simulations and fits were made."""
    checked = load_study(path, Options(settings))
    run_id = runs.start_run(checked)
    simulations = fits = 0
    for name, site in checked.study.sites.items():
        years = [simulate.simulate_year(run_id, name, year) for year in site.building.years]
        simulations += sum(work.done for _, work in years)
        sources = [source for source, _ in years]
        site_id = simulate.assemble_site(run_id, name, sources)
        for key in checked.study.backtests:
            fits += backtest.backtest_site(run_id, name, site_id, sources, *key).done
    runs.finish_run(run_id, "completed")
    return simulations, fits


def rows(sql):
    with query(sql) as (_, found):
        return list(found)


def value(sql):
    [(only,)] = rows(sql)
    return only
