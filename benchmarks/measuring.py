"""Timing a whole command, with the memory of all its processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from nitlm.repeating import repeating

NITLM = Path(sys.executable).with_name("nitlm")


class Cost(NamedTuple):
    seconds: float
    gib: float

    def __str__(self) -> str:
        return f"{self.seconds:.{1 if self.seconds > 2 else 2}f} s, {self.gib:.2f} GiB"


def cost(*command: object) -> Cost:
    started, held = time.perf_counter(), [0]
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT)

        def sample() -> None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                held.append(sum(each.memory_info().rss for each in family))

        with repeating(sample, 0.05):
            code, seconds = os.waitpid(process.pid, 0)[1], time.perf_counter() - started
        if code:
            output.seek(0)
            sys.exit(f"failed: {command}\n{output.read()}")
    return Cost(seconds, max(held) / 2**30)


@contextmanager
def new_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NITLM_HOME"] = folder
        yield Path(folder)


def show(what: str, measured: object, target: str = "") -> None:
    print(f"{what}: {measured}" + (f" (target: {target})" if target else ""), flush=True)
