"""Worker processes for the work inside tasks.

Tasks run on threads, where Prefect's overhead is least, but training holds Python's global lock.
So each task borrows a long-lived process with one core, whose death fails that task alone.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from queue import Queue
from typing import TypeVar

import joblib
import psutil

from nitlm.errors import InputError
from tasks.process import WorkerProcess

T = TypeVar("T")

BYTES_PER_WORKER = 2**30


def worker_count() -> int:
    """`NITLM_WORKERS`, or a worker for each core that there is memory for."""
    if setting := os.environ.get("NITLM_WORKERS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"NITLM_WORKERS should be a whole number from 1, not '{setting}'")
        return int(setting)
    affordable = psutil.virtual_memory().available // BYTES_PER_WORKER
    return max(1, min(int(joblib.cpu_count()), affordable))


def _has_cuda() -> bool:
    return bool(import_module("nitlm.models.networks").default_device() == "cuda")


class Workers:
    def __init__(self, count: int) -> None:
        self._all = [WorkerProcess() for _ in range(count + 1)]
        self._gpu: Queue[WorkerProcess] = Queue()
        self._cpu: Queue[WorkerProcess] = Queue()
        self._gpu.put(self._all[0])
        for worker in self._all[1:]:
            worker.start()
            self._cpu.put(worker)
        self._cuda: bool | None = None

    def call(self, function: Callable[..., T], *arguments: object, uses_gpu: bool = False) -> T:
        """Run `function` in a free worker. A GPU has a worker of its own, and one job at a time."""
        if uses_gpu and self._cuda is None:
            self._cuda = self.call(_has_cuda)
        idle = self._gpu if uses_gpu and self._cuda else self._cpu
        worker = idle.get()
        try:
            return worker.call(function, *arguments)
        finally:
            idle.put(worker)

    def stop(self) -> None:
        for worker in self._all:
            worker.stop()


_current: ContextVar[Workers] = ContextVar("workers")


def call(function: Callable[..., T], *arguments: object, uses_gpu: bool = False) -> T:
    """In one of this run's workers; or here, on a Dask worker, which is a process already."""
    pool = _current.get(None)
    return pool.call(function, *arguments, uses_gpu=uses_gpu) if pool else function(*arguments)


@contextmanager
def workers() -> Iterator[Workers]:
    """The workers of this run, started by the outermost block. Leaving any block ends them.

    So a command can have them start while Prefect does, and a flow can still stop them at once.
    """
    pool = _current.get(None) or Workers(worker_count())
    token = _current.set(pool)
    try:
        yield pool
    finally:
        _current.reset(token)
        pool.stop()
