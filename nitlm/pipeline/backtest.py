"""Backtesting one model and input set on a group of sites."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from nitlm.backtest import backtest, fit_fingerprint
from nitlm.errors import InputError, TransientError, explained
from nitlm.features import INPUT_SETS
from nitlm.models import make_model
from nitlm.pipeline import Work
from nitlm.pipeline.memory import peak_memory
from nitlm.pipeline.recipes import Backtest, result_recipe
from nitlm.pipeline.runs import load_run
from nitlm.protocols import Fold
from nitlm.site import Site
from nitlm.store import results, sites, tables
from nitlm.store.database import reading, writing
from nitlm.store.rows import stored_ids
from nitlm.store.sites import StoredSite
from nitlm.study.experiment import SiteExperiment
from nitlm.study.office import Office
from nitlm.study.own_model import OwnModel
from nitlm.study.schema import Study
from nitlm.training import Method

# Fits trained and committed together. It bounds memory, and the work lost to a killed process.
BATCH = {"cpu": 48, "cuda": 288}
MOST_SITES = 16


def load_site(name: str) -> tuple[StoredSite, Site]:
    with reading() as connection:
        stored = sites.get(connection, name)
    return stored, _site(name, stored.version)


@lru_cache(maxsize=MOST_SITES)
def _site(name: str, _version: str) -> Site:
    """Remembered, since the backtests of a group of sites follow one another."""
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


def plan_site(run_id: int, name: str, protocols: list[str] | None = None) -> list[Backtest]:
    """The backtests worth running on a site, once it is known that there is something to score."""
    experiment, (_, site) = load_run(run_id), load_site(name)
    site.check_labels()
    if protocols:
        experiment = experiment.model_copy(update={"protocols": tuple(protocols)})
    for protocol in experiment.protocols:
        _folds(experiment, name, site, protocol)
    # With no weather, that input set would only repeat `calendar`.
    repeats = (
        "calendar" in experiment.inputs
        and site.hours.filter(INPUT_SETS["weather"].if_present).empty
    )
    return [key for key in experiment.backtests if not (repeats and key[2] == "weather")]


@dataclass(frozen=True)
class _Planned:
    """One site's folds, by fingerprint."""

    site: StoredSite
    method: Method
    folds: dict[str, Fold]


def backtest_sites(run_id: int, names: list[str], key: Backtest) -> tuple[Work, dict[str, str]]:
    """Train the folds that are not stored yet, and publish each site's as its current result.

    The sites' weeks are trained together. Return also why each site that failed did.
    """
    experiment, planned, faults = load_run(run_id), [], dict[str, str]()
    for name in names:
        with _noting(faults, name):
            stored, site = load_site(name)
            parts, folds = _folds(experiment, name, site, key[0])
            method = experiment.method(site.kind, parts, *key)
            planned.append(_Planned(stored, method, {fit_fingerprint(method, f): f for f in folds}))
    with reading() as connection:
        fit_ids = stored_ids(connection, tables.fit, [fit for p in planned for fit in p.folds])
    cached = len(fit_ids)
    try:
        _train(run_id, planned, fit_ids)
    except TransientError:
        raise
    except Exception:  # Taken one at a time, the site that is at fault fails alone.
        for each in planned:
            with _noting(faults, each.site.name):
                _train(run_id, [each], fit_ids)
    for each in planned:
        if each.site.name not in faults:
            with _noting(faults, each.site.name):
                _publish(run_id, each, key, result_recipe(experiment, each.site, key), fit_ids)
    return Work(done=len(fit_ids) - cached, cached=cached), faults


@contextmanager
def _noting(faults: dict[str, str], name: str) -> Iterator[None]:
    try:
        yield
    except TransientError:
        raise
    except Exception as error:
        faults[name] = str(explained(error))


def _train(run_id: int, planned: list[_Planned], fit_ids: dict[str, int]) -> None:
    """Add to `fit_ids` the fits that it lacks."""
    missing: dict[Method, dict[str, Fold]] = defaultdict(dict)
    for each in planned:
        for fingerprint in each.folds:
            if fingerprint not in fit_ids:
                missing[each.method][fingerprint] = each.folds[fingerprint]
    for method, folds in missing.items():
        device, waiting = make_model(method.model, method.settings).device, iter(folds.items())
        while batch := dict(islice(waiting, BATCH[device])):
            with peak_memory(device) as mib:
                fits = backtest(method, list(batch.values()))
            with writing() as connection:
                stored = results.store_fits(
                    connection, run_id, dict(zip(batch, fits, strict=True)), mib()
                )
            fit_ids |= stored


def _publish(
    run_id: int, planned: _Planned, key: Backtest, recipe: str, fit_ids: dict[str, int]
) -> None:
    site, parts = planned.site, planned.method.parts
    with writing() as connection:
        if sites.get(connection, site.name, lock=True).version != site.version:
            raise InputError("its readings were changed meanwhile; run again")
        provenance = {
            "sources": sites.sources(connection, site.id),
            "site_version": site.version,
            "recipe": f"{recipe} {len(parts)}",
        }
        own = [fit_ids[fingerprint] for fingerprint in planned.folds]
        results.retire_other_parts(connection, results.Key(site.study, site.id, *key, ""), parts)
        for part in parts:
            results.publish(
                connection, results.Key(site.study, site.id, *key, part), run_id, own, **provenance
            )
