"""The sweep: simulate every site for every year, backtest every model on it, and report."""

from contextlib import suppress
from typing import Any

from prefect import flow
from prefect.futures import PrefectFuture
from prefect.task_runners import ThreadPoolTaskRunner

from flows.progress import Stage
from nitlm.errors import NitlmError, TransientError
from nitlm.pipeline import runs
from nitlm.store.runs import Status
from tasks import sweep as steps
from tasks.workers import worker_count, workers


class SweepFailed(NitlmError):
    """Some of the work failed. The rest is stored."""


# A spare thread keeps the workers busy while another waits to retry.
@flow(flow_run_name="sweep {run_id}", task_runner=ThreadPoolTaskRunner(worker_count() + 1))
def sweep(run_id: int) -> None:
    """Run the study that `nitlm.pipeline.runs.start_run` stored."""
    status: Status = "cancelled"
    try:
        with workers():
            failures = _fan_out(run_id)
        status = "failed" if failures else "completed"
    except Exception:
        status = "failed"
        raise
    finally:
        with suppress(TransientError):  # A store that is gone must not hide why the run ended.
            runs.finish_run(run_id, status)
    steps.write_report(run_id)
    if failures:
        raise SweepFailed("\n\n".join(failures))


def _fan_out(run_id: int) -> list[str]:
    study, _ = runs.load_run(run_id)
    years = {name: site.building.years for name, site in study.sites.items()}
    simulating = Stage("Simulations", sum(map(len, years.values())))
    training = Stage("Fits", len(years) * len(study.backtests))
    failures: list[str] = []

    def outcome(future: PrefectFuture[Any], site: str, step: str) -> Any:
        """The task's answer, or None once its failure is on record."""
        answer = future.result(raise_on_failure=False)
        if not isinstance(answer, BaseException):
            return answer
        message = str(answer) if isinstance(answer, NitlmError) else repr(answer)
        failures.append(f"{site}, {step}: {message}")
        steps.record_failure(run_id, site, step, message)
        return None

    simulations = {
        (site, year): _counted(steps.simulate_year.submit(run_id, site, year), simulating)
        for site in years
        for year in years[site]
    }
    backtests = {}
    for site in years:
        seasons = [outcome(simulations[site, y], site, f"simulating {y}") for y in years[site]]
        if not all(seasons):
            training.advance(finished=len(study.backtests))
            continue
        source_ids = [season["source_id"] for season in seasons]
        site_id = steps.assemble_site(run_id, site, source_ids)
        for backtest in study.backtests:
            future = steps.backtest_site.submit(run_id, site, site_id, source_ids, *backtest)
            backtests[site, " ".join(backtest)] = _counted(future, training)
    for (site, step), future in backtests.items():
        outcome(future, site, step)
    return failures


def _counted(future: PrefectFuture[Any], stage: Stage) -> PrefectFuture[Any]:
    def count(finished: PrefectFuture[Any]) -> None:
        if finished.state.is_completed():
            stage.advance(**finished.result()["work"]._asdict())
        else:
            stage.advance(failed=1)

    future.add_done_callback(count)
    return future
