"""How a flow tells whoever started it how far it has come."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Stage:
    """`tasks` and `finished` count tasks; `done` and `cached` count the units inside them."""

    name: str
    tasks: int
    finished: int = 0
    done: int = 0
    cached: int = 0
    failed: int = 0

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._tell = listener.get()
        self._tell(self)

    def advance(
        self, *, finished: int = 1, done: int = 0, cached: int = 0, failed: int = 0
    ) -> None:
        with self._lock:
            self.finished += finished
            self.done += done
            self.cached += cached
            self.failed += failed
            self._tell(self)


listener: ContextVar[Callable[[Stage], None]] = ContextVar("listener", default=lambda _: None)
