"""The tasks of each job, for some of a run's sites: in one process, or in a pool's chunk."""

from collections.abc import Callable, Iterable, Iterator

from flows.jobs import Job
from flows.run import Run
from nitlm.pipeline import runs
from tasks import steps


def simulate(run: Run, simulations: list[str]) -> Iterator[str]:
    """Yield each site as soon as all its years are there."""
    study = runs.load_study(run.id)
    years = {name: study.simulations[name][0].building.years for name in simulations}
    futures = {
        (name, year): run.counted(steps.simulate_year.submit(run.id, name, year), "Simulations")
        for name in years
        for year in years[name]
    }
    for name in years:
        seasons = [run.outcome(futures[name, y], name, f"simulating {y}") for y in years[name]]
        for site in study.simulations[name] if all(seasons) else ():
            steps.assemble_site(run.id, name, site.name, [s["sources"][site.name] for s in seasons])
            yield site.name


def _fit(run: Run, plans: Iterable[tuple[str, list[tuple[str, str, str]]]]) -> None:
    futures = [
        (run.counted(steps.backtest_site.submit(run.id, site, *key), "Fits"), site, " ".join(key))
        for site, keys in plans
        for key in keys
    ]
    for started in futures:
        run.outcome(*started)


def backtest_simulated(run: Run, sites: Iterable[str]) -> None:
    keys = runs.load_run(run.id).backtests
    _fit(run, ((site, keys) for site in sites))


def backtest(run: Run, sites: Iterable[str]) -> None:
    futures = {site: steps.plan_site.submit(run.id, site) for site in sites}
    _fit(
        run,
        ((site, run.outcome(future, site, "backtest") or []) for site, future in futures.items()),
    )


def retrain(run: Run, sites: Iterable[str]) -> None:
    """Make each site's best model its live one, ranking the models first if that was never done."""
    sites = list(sites)
    failed_earlier = set(run.failed_sites)  # A bad file in its inbox does not hold a site back.
    backtest(run, [site for site in sites if not steps.is_ranked(run.id, site)])
    ready = [site for site in sites if site not in run.failed_sites - failed_earlier]
    futures = [run.counted(steps.retrain_site.submit(run.id, s), "Live models") for s in ready]
    for site, future in zip(ready, futures, strict=True):
        run.outcome(future, site, "retraining")


def weekly(run: Run, sites: Iterable[str]) -> None:
    sites = list(sites)
    retrain(run, [site for site in sites if steps.needs_first_model(site)])
    futures = [run.counted(steps.serve_weeks.submit(run.id, site), "Weeks") for site in sites]
    for site, future in zip(sites, futures, strict=True):
        run.outcome(future, site, "weekly round")


TRAINING: dict[Job, Callable[[Run, Iterable[str]], None]] = {
    "sweep": backtest_simulated,
    "backtest": backtest,
    "retrain": retrain,
    "weekly": weekly,
}
