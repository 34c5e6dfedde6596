"""The tasks of a sweep."""

from typing import Any

from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from nitlm.errors import TransientError
from nitlm.models import MODELS
from nitlm.pipeline import Work, backtest, report, runs, simulate
from tasks import workers


def _may_pass(_task: object, _run: object, state: State[Any]) -> bool:
    return isinstance(state.data, TransientError)


# The database decides what is cached: Prefect's own cache would outlive a wiped one.
POLICY: dict[str, Any] = {
    "cache_policy": NO_CACHE,
    "persist_result": False,
    "retries": 4,
    "retry_delay_seconds": [1, 3, 9, 27],
    "retry_jitter_factor": 0.2,
    "retry_condition_fn": _may_pass,
}


def _finished(answer: object, work: Work) -> Any:
    return Completed(name="Completed" if work.done else "Cached", data=answer)


@task(task_run_name="simulate {site} {year}", **POLICY)
def simulate_year(run_id: int, site: str, year: int) -> Any:
    source_id, work = workers.current().call(simulate.simulate_year, run_id, site, year)
    return _finished({"source_id": source_id, "work": work}, work)


@task(task_run_name="assemble {site}", **POLICY)
def assemble_site(run_id: int, site: str, source_ids: list[int]) -> int:
    return simulate.assemble_site(run_id, site, source_ids)


@task(task_run_name="backtest {site} {model} {inputs} {protocol}", **POLICY)
def backtest_site(
    run_id: int,
    site: str,
    site_id: int,
    source_ids: list[int],
    protocol: str,
    model: str,
    inputs: str,
) -> Any:
    work = workers.current().call(
        backtest.backtest_site,
        *(run_id, site, site_id, source_ids, protocol, model, inputs),
        uses_gpu=MODELS[model].uses_gpu,
    )
    return _finished({"work": work}, work)


@task(task_run_name="record failure of {site}", **POLICY)
def record_failure(run_id: int, site: str, step: str, message: str) -> None:
    runs.add_failure(run_id, site, step, message)


@task(task_run_name="report", **POLICY)
def write_report(run_id: int) -> None:
    report.report_run(run_id)
