"""Adding up the columns of one series, hour by hour."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from nitlm.series import quantity

LEAST_COVERAGE = 0.5


class Summed(NamedTuple):
    """`mean` is over the time that was read, whose share of the hour is `coverage`."""

    mean: "pd.Series[float]"
    coverage: "pd.Series[float]"
    takes_turns: bool


def summed(series: str, hours: list[pd.DataFrame], signs: list[int]) -> Summed:
    """`hours` are each column's `intervals.hourly`.

    A sum lacks what any of its columns lacks, so that it never reads low. Columns that take turns,
    as tariff registers do, count as one.
    """
    together = pd.concat(hours, axis="columns", keys=range(len(hours)), sort=True).asfreq("h")
    amount, coverage = (
        pd.DataFrame(together.xs(name, axis="columns", level=1)).fillna(0)
        for name in ("amount", "coverage")
    )
    is_power = quantity(series) in ("power", "count")
    groups = _turns(coverage.to_numpy().T, signs) if is_power else list(range(len(hours)))
    amount, coverage = (each.T.groupby(groups).sum().T for each in (amount * signs, coverage))
    means = amount / coverage.where(coverage > 0)
    if is_power:
        mean, share = means.sum(axis="columns", skipna=False), coverage.min(axis="columns")
    else:
        means = means.where(coverage >= LEAST_COVERAGE - 1e-9) if len(hours) > 1 else means
        mean = means.max(axis=1) if quantity(series) == "state" else means.mean(axis=1)
        share = coverage.max(axis="columns")
    return Summed(mean, share, len(set(groups)) < len(hours))


def _turns(coverage: np.ndarray, signs: list[int]) -> list[int]:
    """For each column, the first of those that it never reads beside and hands over to."""
    groups, held = list(range(len(signs))), dict[int, np.ndarray]()
    for n, own in enumerate(coverage):
        fits = (
            k for k, other in held.items() if signs[k] == signs[n] and (own + other).max() < 1.01
        )
        groups[n] = next(fits, n)
        held[groups[n]] = held.get(groups[n], 0) + own
    for n, own in enumerate(coverage):
        others = held[groups[n]] - own > 1e-6
        near = np.convolve(own > 0, np.ones(3), "full")[1:-1] > 0
        if not (near & others).any():
            groups[n] = len(signs) + n
    return groups
