"""Units of work. Each takes ids, skips what the store already holds, and commits what it makes."""

from typing import NamedTuple


class Work(NamedTuple):
    """How many simulations or fits a unit made, and how many it found stored."""

    done: int = 0
    cached: int = 0
