"""The installed command, run as a user runs it."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

NITLM = str(Path(sys.executable).with_name("nitlm"))


def nitlm(*arguments, code=0, **options):
    done = subprocess.run(
        [NITLM, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def start(*arguments):
    return subprocess.Popen(
        [NITLM, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def wait_for(condition, seconds=120, every=0.01):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(every)
    return answer


def energyplus_under(process):
    """A simulation that the command is running now, if there is one."""
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            if "in.idf" in child.cmdline():
                return child
    return None


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
