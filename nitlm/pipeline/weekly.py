"""A site's weekly round: estimate each new week, score what has since been measured, retrain.

A week is assigned, for good, the model that was live when it began. Its estimates and scores are
then a function of that model and the readings, so a late label or a second run changes no past
choice, and no estimate ever sees a label from its own week.
"""

from collections import defaultdict
from datetime import date
from functools import cache

import numpy as np
import pandas as pd

from nitlm import model_file
from nitlm.backtest import evaluate
from nitlm.fingerprint import fingerprint
from nitlm.models import BASELINE, BASELINE_INPUTS, MODELS
from nitlm.pipeline import Work
from nitlm.pipeline.alerts import raise_alerts
from nitlm.pipeline.backtest import load_site
from nitlm.pipeline.choice import state_of_labels
from nitlm.pipeline.promotion import challenge
from nitlm.pipeline.runs import load_run
from nitlm.protocols import HISTORY, WEEK, Fold
from nitlm.splitter import Splitter
from nitlm.store import live_models, results, sites, tables
from nitlm.store.database import reading, writing
from nitlm.store.rows import stored_ids
from nitlm.store.sites import StoredSite
from nitlm.training import Method, train


def needs_choice(name: str) -> bool:
    """Whether the site has no model yet, or its labels have begun, grown or stopped since."""
    stored, site = load_site(name)
    with reading() as connection:
        return site.is_metered and live_models.chosen_with(
            connection, stored.id
        ) != state_of_labels(site)


def serve_weeks(run_id: int, name: str) -> Work:
    """Catch up on every week since the last run, in order."""
    experiment, (stored, site) = load_run(run_id), load_site(name)
    with reading() as connection:
        live = live_models.live(connection, stored.id)
        assigned = live_models.served_weeks(connection, stored.id)
        first = live_models.listed(connection, [name])["train_last_utc"].min()
    work = Work()
    if live and site.is_metered:
        hours = site.hours.assign(
            week=site.hours["day"] - pd.to_timedelta(site.hours["weekday"], "D")
        )
        for _, week in hours[hours.index > first].groupby("week"):
            if (monday := week["week"].iloc[0].date()) not in assigned:
                challenge(run_id, experiment, stored, site, before=week.index[0])
                _assign(stored, monday, hours.index[hours["week"] == week["week"].iloc[0]][0])
        work = _publish(run_id, stored, hours)
        challenge(run_id, experiment, stored, site, before=None)
    raise_alerts(run_id, stored, site)
    return work


def _assign(stored: StoredSite, monday: date, start: pd.Timestamp) -> None:
    """The live model or, if that has seen this week, the last promoted one that has not."""
    with writing() as connection:
        models = live_models.listed(connection, [stored.name])
        unseen = models[
            (models["train_last_utc"] < start) & (models["is_live"] | models["note"].isna())
        ]
        if len(unseen):
            chosen = unseen.sort_values(["is_live", "train_last_utc"])["id"].iloc[-1]
            live_models.assign_week(connection, stored.id, monday, int(chosen))


def _publish(run_id: int, stored: StoredSite, hours: pd.DataFrame) -> Work:
    """Estimate and score each assigned week whose readings have changed, beside `lookup`."""

    @cache
    def splitters(model_id: int) -> list[Splitter]:
        with reading() as connection:
            row = live_models.load(connection, model_id)
        served = model_file.loads(row.content)
        past = hours[
            pd.Timestamp(row.train_first_utc, tz="UTC") : pd.Timestamp(row.train_last_utc, tz="UTC")
        ]
        labelled = past.reindex(columns=served.parts).notna().all(axis="columns").to_numpy()
        if served.model in (BASELINE, "pretrained") or not labelled.any():
            return [served]
        lookup = Method(served.kind, tuple(served.parts), BASELINE, BASELINE_INPUTS)
        return [served, *train(lookup, [Fold(past, labelled, np.zeros_like(labelled))])]

    with reading() as connection:
        assigned = live_models.served_weeks(connection, stored.id)
        models = live_models.listed(connection, [stored.name]).set_index("id")
    fits, done = defaultdict(list), 0
    for monday, model_id in assigned.items():
        start = pd.Timestamp(monday)
        lead = HISTORY if MODELS[models["model"][model_id]].pretrained else pd.Timedelta(days=8)
        rows = hours[hours["day"].between(start - lead, start + WEEK, "left")]
        test = (rows["week"] == start).to_numpy()
        if not test.any():
            continue
        fold = Fold(rows, np.zeros_like(test), test)
        known = rows.drop(columns=["day", "week"]).astype(float).dropna(axis="columns", how="all")
        week = fingerprint(
            stored.name,
            model_id,
            fold.layout,
            list(known),
            known.fillna(np.inf).to_numpy().tobytes(),
        )
        with reading() as connection:
            stored_fits = stored_ids(connection, tables.fit, [f"{week} {n}" for n in range(2)])
        if not stored_fits:
            done += 1
            outcomes = {
                f"{week} {n}": evaluate(fold, each, {"live_model": model_id}, 0, "cpu")
                for n, each in enumerate(splitters(model_id))
            }
            with writing() as connection:
                stored_fits = results.store_fits(connection, run_id, outcomes)
        methods = [
            tuple(models.loc[[model_id], ["model", "inputs"]].iloc[0]),
            (BASELINE, BASELINE_INPUTS),
        ]
        for method, name in zip(methods, sorted(stored_fits), strict=False):
            fits[method].append(stored_fits[name])

    with writing() as connection:
        if sites.get(connection, stored.name, lock=True).version == stored.version:
            provenance = {
                "sources": sites.sources(connection, stored.id),
                "site_version": stored.version,
            }
            for (model, inputs), fit_ids in fits.items():
                for part in results.parts_of(connection, fit_ids):
                    key = results.Key(stored.study, stored.id, results.LIVE, model, inputs, part)
                    results.publish(connection, key, run_id, fit_ids, **provenance)
    return Work(done, len(assigned) - done)
