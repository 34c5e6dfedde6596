"""Backtesting one model and input set on one site."""

from functools import lru_cache

from nitlm.backtest import Method, backtest
from nitlm.errors import NitlmError
from nitlm.models import make_model
from nitlm.pipeline import Work
from nitlm.pipeline.memory import PeakMemory
from nitlm.pipeline.runs import load_run
from nitlm.protocols import Fold, holdout, rolling_weeks
from nitlm.public_holidays import public_holidays
from nitlm.site import Site
from nitlm.store import results, sites, tables
from nitlm.store.database import reading, writing
from nitlm.store.rows import stored_ids
from nitlm.study.schema import SitePlan, Study

# Fits trained and committed together. It bounds memory, and the work lost to a killed process.
BATCH = 24


def backtest_site(
    run_id: int,
    site_name: str,
    site_id: int,
    source_ids: list[int],
    protocol: str,
    model: str,
    inputs: str,
) -> Work:
    """Train the folds that are not stored yet, then publish all of them as the current result."""
    study, _ = load_run(run_id)
    plan = study.sites[site_name]
    method = study.method(plan, protocol, model, inputs)
    with reading() as connection:
        sources = sites.source_fingerprints(connection, source_ids)
    folds = {method.fingerprint(fold): fold for fold in _folds(study, plan, sources, protocol)}
    with reading() as connection:
        fit_ids = stored_ids(connection, tables.fit, list(folds))
    missing = [fingerprint for fingerprint in folds if fingerprint not in fit_ids]
    for start in range(0, len(missing), BATCH):
        batch = {fingerprint: folds[fingerprint] for fingerprint in missing[start : start + BATCH]}
        fit_ids |= _train(run_id, method, batch)

    with writing() as connection:
        results.lock_site(connection, site_id)
        if sites.site_sources(connection, site_id) != set(source_ids):
            raise NitlmError("another run has replaced this site's readings meanwhile")
        for part in method.parts:
            key = results.Key(study.name, site_id, protocol, model, inputs, part)
            results.publish(connection, key, run_id, fit_ids.values(), source_ids)
    return Work(done=len(missing), cached=len(folds) - len(missing))


def _folds(study: Study, plan: SitePlan, sources: frozenset[str], protocol: str) -> list[Fold]:
    hours = _site(plan, sources).hours
    first_day = study.first_scored_day(plan.building)
    parts = list(plan.building.parts)
    if protocol == "rolling":
        return rolling_weeks(hours, parts, first_day, study.rolling.train_days)
    return [holdout(hours, parts, first_day, study.seed, whole_days=protocol == "holdout-days")]


@lru_cache(maxsize=2)
def _site(plan: SitePlan, sources: frozenset[str]) -> Site:
    """Remembered by content, since a site's backtests follow one another."""
    with reading() as connection:
        source_ids = stored_ids(connection, tables.source, list(sources)).values()
        readings = sites.load_readings(connection, source_ids)
    years = range(readings.index[0].year - 1, readings.index[-1].year + 2)
    holidays = public_holidays(plan.place.country, years)
    return Site(plan.building.meter, readings, plan.place.timezone, holidays)


def _train(run_id: int, method: Method, folds: dict[str, Fold]) -> dict[str, int]:
    with PeakMemory(make_model(method.model, method.settings).device) as memory:
        fits = backtest(method, list(folds.values()))
    with writing() as connection:
        return {
            fingerprint: results.store_fit(connection, fingerprint, run_id, fit, memory.mib)
            for fingerprint, fit in zip(folds, fits, strict=True)
        }
