"""The fast path against the plain loop: the same floors, weeks and core, in one run.

    python benchmarks/training.py [--weather tokyo=FILE] [--site O-2F ...] [--every N]

Exits non-zero if the speed-up is under the target, or a fast model's mean error is the higher.
"""

import argparse
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from nitlm.backtest import backtest
from nitlm.models import BASELINE, make_model
from nitlm.protocols import rolling_weeks
from nitlm.public_holidays import public_holidays
from nitlm.simulation.plan import plan_jobs
from nitlm.site import Site
from nitlm.study.load import Options, load_study

TARGET = 25


def measure(name: str, weather: dict[str, Path], every: int) -> pd.DataFrame:
    """Both paths on one floor. The fast one trains every week at once, as in a sweep."""
    checked = load_study("offices", Options(weather=weather))
    study = checked.study
    plan = study.sites[f"offices/{name}"]
    building = plan.building
    readings = pd.concat(
        plan_jobs([plan], year, checked.inputs[plan.name, year], study.seed)[0].run()[0]
        for year in building.years
    )
    holidays = public_holidays(plan.place.country, building.years)
    hours = Site("cooling", readings, plan.place.timezone, holidays).hours
    weeks = rolling_weeks(hours, list(building.parts), study.first_scored_day(building), 56)
    sample = slice(every // 2, None, every)
    rows = []
    for _, model, inputs in study.backtests:
        for training in ("fast", "plain"):
            method = study.method("cooling", building.parts, "rolling", model, inputs)
            method = replace(method, settings=replace(method.settings, training=training))
            make_model(model, method.settings)  # Imports are not training.
            folds = weeks if training == "fast" else weeks[sample]
            started = time.perf_counter()
            fits = backtest(method, folds)
            seconds = (time.perf_counter() - started) / len(folds)
            scores = pd.concat(fit.scores for fit in (fits[sample] if training == "fast" else fits))
            rows.append(scores.assign(model=model, inputs=inputs, training=training, s=seconds))
    return pd.concat(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weather", action="append", default=[], metavar="PLACE=FILE")
    parser.add_argument("--site", nargs="+", default=["O-2F", "O-8F", "R-5F", "Y-4F"])
    parser.add_argument("--every", type=int, default=3, help="compare on every Nth week")
    options = parser.parse_args()
    weather = {place: Path(file) for place, file in (w.split("=", 1) for w in options.weather)}

    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        floors = [pool.submit(measure, name, weather, options.every) for name in options.site]
        scores = pd.concat(floor.result() for floor in floors)

    def table(*keys: str) -> pd.DataFrame:
        columns = ["s", "mre_pct", "mae_kw", "rmse_kw"]
        return scores.pivot_table(columns, list(keys), "training", sort=False)

    print("Seconds for each fit, with its inference and scoring, and mean weekly errors")
    print(table("model", "inputs").round(3).to_string())
    models = table("model").drop(index=BASELINE)
    ratio = models["s", "plain"].sum() / models["s", "fast"].sum()
    worse = models.index[models["mre_pct", "fast"] > models["mre_pct", "plain"]]
    print(f"The four models together: {ratio:.1f} times as fast (target: {TARGET})")
    print(f"Models with a higher mean error on the fast path: {', '.join(worse) or 'none'}")
    sys.exit(ratio < TARGET or len(worse) > 0)


if __name__ == "__main__":
    main()
