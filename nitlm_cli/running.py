"""Running a flow from a terminal: progress bars in place of logs."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from flows.embedded import prefect_api
from flows.progress import Stage, listener
from tasks.workers import workers


@contextmanager
def running() -> Iterator[None]:
    """Start the workers and Prefect, and show the progress of the flow called inside."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    progress = Progress(
        TextColumn("{task.description}"),
        BarColumn(30),
        TimeElapsedColumn(),
        TextColumn("{task.fields[tally]}"),
        console=Console(stderr=True),
    )
    bars: dict[str, TaskID] = {}

    def show(stage: Stage) -> None:
        tally = f"{stage.done} run, {stage.cached} cached"
        if stage.failed:
            tally += f", {stage.failed} failed"
        if stage.name not in bars:
            bars[stage.name] = progress.add_task(stage.name, total=stage.tasks, tally=tally)
        progress.update(bars[stage.name], completed=stage.finished, tally=tally)

    listener.set(show)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as after Ctrl-C.
    with workers(), prefect_api(), progress:
        yield
