"""Measuring the memory that a piece of work takes."""

import ctypes
import platform
import sys
import threading
from typing import Self

import psutil

SAMPLE_S = 0.005


class PeakMemory:
    """The most that the process, or its CUDA device, held above what it held at the start."""

    def __init__(self, device: str) -> None:
        self._cuda = sys.modules["torch"].cuda if device == "cuda" else None
        self._process = psutil.Process()
        self._over = threading.Event()
        self._sampler = threading.Thread(target=self._sample, daemon=True)
        self._start = self._peak = 0

    def __enter__(self) -> Self:
        if self._cuda:
            self._cuda.reset_peak_memory_stats()
        elif platform.libc_ver()[0] == "glibc":
            # Freed memory that the allocator keeps would hide what this work takes.
            ctypes.CDLL(None).malloc_trim(0)
        self._start = self._peak = self._held()
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._sampler.join()

    @property
    def mib(self) -> float:
        return (self._peak - self._start) / 2**20

    def _held(self) -> int:
        return int(
            self._cuda.max_memory_allocated() if self._cuda else self._process.memory_info().rss
        )

    def _sample(self) -> None:
        while not self._over.wait(SAMPLE_S):
            self._peak = max(self._peak, self._held())
        self._peak = max(self._peak, self._held())
