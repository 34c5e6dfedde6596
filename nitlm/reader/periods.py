"""Readings that are no hourly data: a part's energy between two times."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from nitlm.errors import InputError
from nitlm.features import Array, Mask
from nitlm.reader import intervals
from nitlm.reader.intervals import DAY_S, HOUR_S
from nitlm.reader.options import ReadOptions
from nitlm.reader.stamps import Stamps
from nitlm.reader.units import Unit

KEY = ["part", "start", "end"]
SPOT_S = 60
_AMOUNT = re.compile(r"usage|used|consum|verbrauch|daily|monthly|使用", re.IGNORECASE)


class Periods(NamedTuple):
    """In seconds from 1970, UTC. `kind` is what the file held, in words."""

    start_s: Array
    end_s: Array
    kwh: Array
    kind: str


def stated_length_s(times: pd.DataFrame, zone: str) -> Array:
    """How long the file says that each reading lasts; NaN where it does not say."""
    start_s = (times["day"] + times["clock"]).to_numpy()
    # An end that many rows share is that of the whole export, or of a contract.
    if "end" not in times or 2 * times["end"].nunique() < len(np.unique(start_s)):
        return np.full(len(times), np.nan)
    wall_s = times["end"].to_numpy() - start_s
    if (doubtful := (wall_s > HOUR_S) & (wall_s <= 2 * HOUR_S)).any():  # Clocks may have changed.
        first_s, last_s = _bounds(times[doubtful], zone)
        wall_s[doubtful] = np.minimum(wall_s[doubtful], last_s - first_s)
    return np.asarray(wall_s)


def _bounds(times: pd.DataFrame, zone: str) -> tuple[Array, Array]:
    start_s = (times["day"] + times["clock"]).to_numpy()
    return (
        intervals.utc(start_s, times["offset"].to_numpy(), zone),
        intervals.utc(times["end"].to_numpy(), times["end_offset"].to_numpy(), zone),
    )


def stated(times: pd.DataFrame, values: Array, unit: Unit, zone: str) -> Periods:
    """Of rows that give their own ends. A power with no length is a spot reading."""
    start_s, end_s = _bounds(times.fillna({"end": times["day"] + times["clock"]}), zone)
    is_spot = (end_s == start_s) & (not unit.is_energy)
    if (is_bad := (end_s <= start_s) & ~is_spot).any():
        raise InputError(f"line {times.index[is_bad.argmax()]}: it has no end after its start")
    end_s = end_s + SPOT_S * is_spot
    kwh = values if unit.is_energy else values * (end_s - start_s) / HOUR_S
    return Periods(start_s, end_s, kwh, "totals" if unit.is_energy else "mean power")


def inferred(
    name: str, times: pd.DataFrame, values: Array, unit: Unit, stamps: Stamps, options: ReadOptions
) -> Periods:
    """Of readings that are over an hour apart and have one time each."""
    wall_s, rows = np.unique((times["day"] + times["clock"]).to_numpy()[::-1], return_index=True)
    offset_s, latest = times["offset"].to_numpy()[::-1][rows], values[::-1][rows]
    if len(set(zip(times["day"] + times["clock"], values, strict=True))) > 1.2 * len(rows):
        raise InputError(
            f"'{name}' has several values for the same time; the file seems to mix meters, or to "
            "lack the time of day"
        )
    values, moment_s = latest, intervals.utc(wall_s, offset_s, stamps.zone)
    is_daily = not (wall_s % DAY_S).any()
    if not unit.is_energy and is_daily:
        raise InputError(
            f"'{name}' gives one power for a day or more, which may be its peak or its mean; "
            "import the energy instead, or add a column for each period's end if it is the mean"
        )
    if not unit.is_energy:
        return Periods(moment_s, moment_s + SPOT_S, values * SPOT_S / HOUR_S, "spot readings")
    only_rises = len(values) > 1 and (np.diff(values) >= 0).all() and values[-1] > values[0]
    is_doubtful = only_rises and not (_AMOUNT.search(name) and len(values) < 6)
    if options.cumulative is None and (is_doubtful or _is_reset_register(values)):
        raise intervals.may_be_a_register(name)
    if options.cumulative:
        start_s, length_s, kwh, _ = intervals.register_intervals(moment_s, values, np.inf)
        return Periods(start_s, start_s + length_s, kwh, "register")
    first_s, last_s = _spans(name, wall_s, stamps, options)
    read = ~np.isnan(first_s + last_s)
    start_s, end_s = (
        intervals.utc(each[read], offset_s[read], stamps.zone) for each in (first_s, last_s)
    )
    return Periods(start_s, end_s, values[read], "totals")


def _is_reset_register(values: Array) -> bool:
    rises, falls = intervals.rises_and_falls(values)
    return rises > 8 and rises > 8 * falls


def _spans(name: str, wall_s: Array, stamps: Stamps, options: ReadOptions) -> tuple[Array, Array]:
    """Each total's start and end by the wall clock: a step, a month, or up to the next date."""
    days = pd.DatetimeIndex(wall_s.astype("datetime64[s]"))
    step_s, is_daily = intervals.usual_step(wall_s), not (wall_s % DAY_S).any()
    # A bare date that ends a period is that period's last day.
    includes_day = DAY_S * (stamps.ends and not stamps.has_clock)
    if len(days) > 1 and step_s <= DAY_S and np.diff(wall_s).min() >= step_s:
        start_s = wall_s + includes_day - stamps.ends * step_s
        return start_s, start_s + step_s
    is_monthly = len(days) > 1 and is_daily and np.diff(wall_s).min() <= 31 * DAY_S
    if is_monthly and (days.is_month_start.all() or days.is_month_end.all()):
        months = days.to_period("M") - int(stamps.ends and days.is_month_start.all())
        first, last = (
            each.to_timestamp().to_numpy("datetime64[s]") for each in (months, months + 1)
        )
        return first.astype(float), last.astype(float)
    if len(days) == 1 or not (options.stamps or stamps.ends):
        choices = "; or give --stamps start or --stamps end, for the end that each date marks"
        raise InputError(
            f"it does not say which period each total of '{name}' is for; add a column for the "
            f"period's other end{choices * (len(days) > 1)}"
        )
    if stamps.ends:
        return np.append(np.nan, wall_s[:-1]), wall_s
    return wall_s, np.append(wall_s[1:], np.nan)


def table(series: str, terms: list[tuple[str, int, Periods]]) -> pd.DataFrame:
    """A series' periods, from each column's name, sign and periods. A sum needs all its terms."""
    by_name: dict[str, list[pd.Series[float]]] = {}
    for name, sign, own in terms:
        kwh = pd.Series(
            sign * own.kwh, pd.MultiIndex.from_arrays([own.start_s, own.end_s])
        ).dropna()
        by_name.setdefault(name, []).append(kwh[~kwh.index.duplicated(keep="last")])
    columns = []
    for same in by_name.values():  # Under one name, they are one meter unless they share a period.
        joined = pd.concat(same)
        columns += same if joined.index.has_duplicates else [joined]
    kwh = pd.concat(columns, axis="columns").sum(axis="columns", skipna=False).dropna().sort_index()
    if kwh.empty and any(len(column) for column in columns):
        raise InputError(
            f"the columns of {series} have no period in common, so they cannot be added"
        )
    start, end = (pd.to_datetime(kwh.index.get_level_values(n), unit="s", utc=True) for n in (0, 1))
    return pd.DataFrame(
        {"part": series, "start": start, "end": end, "kwh": kwh.to_numpy().round(9)}
    )


def none() -> pd.DataFrame:
    times = pd.DatetimeIndex([], tz="UTC")
    return pd.DataFrame(
        {"part": pd.Series([], dtype="str"), "start": times, "end": times, "kwh": 0.0}
    )


def are_long(length_s: Array, is_read: Mask, is_sparse: bool) -> Mask:
    """The rows that are periods by their own word. Among mostly such rows, all are."""
    long = (length_s > HOUR_S + 60) & is_read
    return is_read if 2 * long.sum() > is_read.sum() or is_sparse else long
