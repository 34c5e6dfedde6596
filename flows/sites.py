"""Flows on sites that are already in the store, from `nitlm.pipeline.runs.start_on_sites`."""

from collections.abc import Iterable

from prefect import flow

from flows.progress import Stage
from flows.run import Run, counted, task_runner, tracked
from nitlm.pipeline import runs
from tasks import steps


@flow(flow_run_name="backtest {run_id}", task_runner=task_runner())
def backtest(run_id: int) -> None:
    """Score every model on every site."""
    with tracked(run_id) as run:
        _backtest(run, runs.load_run(run_id).sites)
    run.fail_if_any_did()


@flow(flow_run_name="retrain {run_id}", task_runner=task_runner())
def retrain(run_id: int) -> None:
    """Make each site's best model its live one, ranking the models first if that was never done."""
    with tracked(run_id) as run:
        sites = list(runs.load_run(run_id).sites)
        _backtest(run, [site for site in sites if not steps.is_ranked(run_id, site)])
        ready = [site for site in sites if site not in run.failed_sites]
        stage = Stage("Live models", len(ready))
        futures = [counted(steps.retrain_site.submit(run_id, site), stage) for site in ready]
        for site, future in zip(ready, futures, strict=True):
            run.outcome(future, site, "retraining")
    run.fail_if_any_did()


def _backtest(run: Run, sites: Iterable[str]) -> None:
    futures = {site: steps.plan_site.submit(run.id, site) for site in sites}
    plans = {site: run.outcome(future, site, "backtest") or [] for site, future in futures.items()}
    if any(plans.values()):
        stage = Stage("Fits", sum(map(len, plans.values())))
        for site, keys in plans.items():
            run.start_backtests(site, keys, stage)
        run.finish_backtests()
