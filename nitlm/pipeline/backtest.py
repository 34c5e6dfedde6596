"""Backtesting one model and input set on one site."""

from functools import lru_cache

from nitlm.backtest import backtest, fit_fingerprint
from nitlm.errors import NitlmError
from nitlm.features import INPUT_SETS
from nitlm.models import make_model
from nitlm.pipeline import Work
from nitlm.pipeline.memory import PeakMemory
from nitlm.pipeline.runs import load_run
from nitlm.protocols import Fold
from nitlm.site import Site
from nitlm.splitter import Method
from nitlm.store import results, sites, tables
from nitlm.store.database import reading, writing
from nitlm.store.rows import stored_ids
from nitlm.store.sites import StoredSite
from nitlm.study.experiment import SiteExperiment
from nitlm.study.office import Office
from nitlm.study.own_model import OwnModel
from nitlm.study.schema import Study

# Fits trained and committed together. It bounds memory, and the work lost to a killed process.
BATCH = 24


def load_site(name: str) -> tuple[StoredSite, Site]:
    with reading() as connection:
        stored = sites.get(connection, name)
    return stored, _site(name, stored.version)


@lru_cache(maxsize=2)
def _site(name: str, _version: str) -> Site:
    """Remembered, since a site's backtests follow one another."""
    with reading() as connection:
        return sites.load(connection, sites.get(connection, name))


def _folds(
    experiment: Study | SiteExperiment, name: str, site: Site, protocol: str
) -> tuple[tuple[str, ...], list[Fold]]:
    parts, origin = site.parts, None
    if isinstance(experiment, Study):
        building = experiment.sites[name].building
        origin = experiment.first_scored_day(building)
        if isinstance(building, Office | OwnModel) and site.kind == "cooling":
            parts = building.parts
    return parts, experiment.folds(site.hours, parts, protocol, origin)


def plan_site(run_id: int, name: str) -> list[tuple[str, str, str]]:
    """The backtests worth running on a site, once it is known that there is something to score."""
    experiment, (_, site) = load_run(run_id), load_site(name)
    site.check_labels()
    for protocol in experiment.protocols:
        _folds(experiment, name, site, protocol)
    # With no weather, that input set would only repeat `calendar`.
    repeats = (
        "calendar" in experiment.inputs
        and site.hours.filter(INPUT_SETS["weather"].if_present).empty
    )
    return [key for key in experiment.backtests if not (repeats and key[2] == "weather")]


def backtest_site(run_id: int, name: str, protocol: str, model: str, inputs: str) -> Work:
    """Train the folds that are not stored yet, then publish all of them as the current result."""
    experiment, (stored, site) = load_run(run_id), load_site(name)
    parts, planned = _folds(experiment, name, site, protocol)
    method = experiment.method(site.kind, parts, protocol, model, inputs)
    folds = {fit_fingerprint(method, fold): fold for fold in planned}
    with reading() as connection:
        fit_ids = stored_ids(connection, tables.fit, list(folds))
    missing = [fingerprint for fingerprint in folds if fingerprint not in fit_ids]
    for start in range(0, len(missing), BATCH):
        batch = {fingerprint: folds[fingerprint] for fingerprint in missing[start : start + BATCH]}
        fit_ids |= _train(run_id, method, batch)

    with writing() as connection:
        if sites.get(connection, name, lock=True).version != stored.version:
            raise NitlmError("its readings were changed meanwhile; run again")
        provenance = {
            "sources": sites.sources(connection, stored.id),
            "site_version": stored.version,
        }
        for part in parts:
            key = results.Key(stored.study, stored.id, protocol, model, inputs, part)
            results.publish(connection, key, run_id, fit_ids.values(), **provenance)
    return Work(done=len(missing), cached=len(folds) - len(missing))


def _train(run_id: int, method: Method, folds: dict[str, Fold]) -> dict[str, int]:
    with PeakMemory(make_model(method.model, method.settings).device) as memory:
        fits = backtest(method, list(folds.values()))
    with writing() as connection:
        return {
            fingerprint: results.store_fit(connection, fingerprint, run_id, fit, memory.mib)
            for fingerprint, fit in zip(folds, fits, strict=True)
        }
