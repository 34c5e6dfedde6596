"""What every flow does around its tasks: workers, progress, failures and the run's status."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from prefect.futures import PrefectFuture
from prefect.task_runners import ThreadPoolTaskRunner

from flows.progress import Stage
from nitlm.errors import NitlmError, TransientError
from nitlm.pipeline import runs
from nitlm.store.runs import Status
from tasks import steps
from tasks.workers import worker_count, workers


class RunFailed(NitlmError):
    """Some of the work failed. The rest is stored."""


def task_runner() -> Any:
    """A spare thread keeps the workers busy while another waits to retry."""
    return ThreadPoolTaskRunner(worker_count() + 1)


@dataclass
class Run:
    """One site's failure is put on record, and stops no other site."""

    id: int
    failures: list[str] = field(default_factory=list)
    failed_sites: set[str] = field(default_factory=set)
    _backtests: list[tuple[str, str, PrefectFuture[Any]]] = field(default_factory=list)

    def outcome(self, future: PrefectFuture[Any], site: str, step: str) -> Any:
        """The task's answer, or None once its failure is on record."""
        answer = future.result(raise_on_failure=False)
        if not isinstance(answer, BaseException):
            return answer
        message = str(answer) if isinstance(answer, NitlmError) else repr(answer)
        self.failures.append(f"{site}, {step}: {message}")
        self.failed_sites.add(site)
        steps.record_failure(self.id, site, step, message)
        return None

    def start_backtests(self, site: str, keys: list[tuple[str, str, str]], stage: Stage) -> None:
        for key in keys:
            future = counted(steps.backtest_site.submit(self.id, site, *key), stage)
            self._backtests.append((site, " ".join(key), future))

    def finish_backtests(self) -> None:
        for site, step, future in self._backtests:
            self.outcome(future, site, step)
        self._backtests.clear()

    def fail_if_any_did(self) -> None:
        if self.failures:
            raise RunFailed("\n\n".join(self.failures))


@contextmanager
def tracked(run_id: int) -> Iterator[Run]:
    run = Run(run_id)
    status: Status = "cancelled"
    try:
        with workers():
            yield run
        status = "failed" if run.failures else "completed"
    except Exception:
        status = "failed"
        raise
    finally:
        with suppress(TransientError):  # A store that is gone must not hide why the run ended.
            runs.finish_run(run_id, status)


def counted(future: PrefectFuture[Any], stage: Stage) -> PrefectFuture[Any]:
    def count(finished: PrefectFuture[Any]) -> None:
        if finished.state.is_completed():
            stage.advance(**finished.result()["work"]._asdict())
        else:
            stage.advance(failed=1)

    future.add_done_callback(count)
    return future
