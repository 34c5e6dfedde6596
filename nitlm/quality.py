"""Finding gaps and suspect readings in hourly series."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from nitlm.series import TOTALS, quantity

FOLLOWS_THE_WEATHER = ("hvac_kw", "cooling_kw", "heating_kw")
KINDS = ("spike", "negative", "stuck", "level shift")
STUCK_HOURS, STUCK_WEATHER_HOURS, DEAD_HOURS = 12, 24, 3
HABIT_HOURS = 96
SHIFT_DAYS = 14


class Flag(NamedTuple):
    """Hours from `first` to `last`, both included. With no `series`, it covers them all."""

    series: str | None
    kind: str
    first: pd.Timestamp
    last: pd.Timestamp


def stretches(series: str, kind: str, marked: "pd.Series[bool]") -> Iterator[Flag]:
    """A flag for each unbroken run of marked hours."""
    edges = np.flatnonzero(np.diff(marked.to_numpy(bool), prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        yield Flag(series, kind, marked.index[start], marked.index[stop - 1])


def gaps(readings: pd.DataFrame) -> list[Flag]:
    every_hour = readings.asfreq("h")
    return [
        flag for name in readings for flag in stretches(str(name), "gap", every_hour[name].isna())
    ]


def suspects(readings: pd.DataFrame, timezone: str) -> list[Flag]:
    """Each spike, negative power, stuck stretch and level shift; see `docs/importing.md`."""
    flags: list[Flag] = []
    for name, values in readings.asfreq("h").items():
        series, checks = str(name), {}
        day = pd.DatetimeIndex(values.index).tz_convert(timezone).tz_localize(None).normalize()
        if quantity(series) == "power":
            checks = {
                "spike": _power_spikes(values, day, series),
                "negative": values < -0.01 * values.abs().quantile(0.95),
                "stuck": _stuck_power(values, series),
                "level shift": _level_shifts(values, day, series),
            }
        elif quantity(series) == "temperature":
            usual = values.rolling(9, center=True, min_periods=3).median()
            checks = {
                "spike": (values - usual).abs() > 12,
                "stuck": (_run_hours(values) >= STUCK_WEATHER_HOURS) & (series != "zone_c"),
            }
        for kind, marked in checks.items():
            flags += stretches(series, kind, marked)
    return flags


def without(readings: pd.DataFrame, flags: Iterable[Flag]) -> pd.DataFrame:
    """The readings with each flagged one missing."""
    kept = readings.copy()
    for flag in flags:
        if flag.series is None or flag.series in kept:
            kept.loc[flag.first : flag.last, flag.series or slice(None)] = np.nan
    return kept


def _run_hours(values: "pd.Series[float]") -> "pd.Series[int]":
    return values.groupby(values.ne(values.shift()).cumsum()).transform("size")


def _power_spikes(
    values: "pd.Series[float]", day: pd.DatetimeIndex, series: str
) -> "pd.Series[bool]":
    peaks = values.groupby(day).max()
    high = peaks.quantile(0.9, interpolation="lower")
    nearby = peaks.rolling(29, center=True, min_periods=1).quantile(0.9, interpolation="lower")
    if peaks.count() < 3:  # Too few days to know a usual peak.
        high = values.quantile(0.95, interpolation="lower")
        nearby[:] = high
    neighbours = np.fmax(values.shift(1), values.shift(-1))
    alone = (values > 1.5 * neighbours) & (values > 1.5 * nearby[day].to_numpy()) & (values > high)
    # A part may be idle for most of the year, but a whole building is not.
    factor = 3 if series == TOTALS["electricity"] else 5
    far_above = values > factor * peaks.quantile(0.95, interpolation="lower")
    same_hour = values.groupby(pd.DatetimeIndex(values.index).hour).transform(
        "quantile", 0.95, interpolation="lower"
    )
    out_of_hours = (
        (values > 5 * np.fmax(neighbours, same_hour)) & (neighbours > 0) & (values > high / 4)
    )
    return pd.Series((alone | far_above | out_of_hours) & (high > 0), dtype=bool)


def _stuck_power(values: "pd.Series[float]", series: str) -> "pd.Series[bool]":
    """A steady base load is normal, and so is a part that is off. A dead main meter is not."""
    hours = _run_hours(values)
    stuck: pd.Series[bool] = (hours >= STUCK_HOURS) & (values != 0) & (values.nunique() > 1)
    runs = (stuck & values.ne(values.shift())).sum()
    if runs > 2 + len(values) / (8 * 168):  # Then flat nights or weekends are this load's habit.
        stuck &= hours > HABIT_HOURS
    if series == TOTALS["electricity"]:
        # Where zeros are common, as behind solar panels, it takes a whole day of them.
        stuck |= (values == 0) & (hours >= (DEAD_HOURS if values.quantile(0.02) > 0 else 24))
    return stuck.astype(bool)


def _level_shifts(
    values: "pd.Series[float]", day: pd.DatetimeIndex, series: str
) -> "pd.Series[bool]":
    """Weeks in which a meter reads a multiple of its usual level, by night as by day.

    A holiday lowers the days alone, and a season comes on gradually.
    """
    daily = values.groupby(day).agg(["mean", "min"]).dropna()
    usual = daily.groupby(pd.DatetimeIndex(daily.index).day_of_week).transform("median")
    ratios = np.log((daily / usual).where((daily > 0) & (usual > 0)))
    smooth = pd.DataFrame(ratios).rolling(SHIFT_DAYS + 1, center=True, min_periods=8).median()
    mean, base = np.log([1.6, 1.6 if series == TOTALS["electricity"] else 1.1])
    if series in FOLLOWS_THE_WEATHER:
        mean = base = np.log(100)  # Only a change of unit can be told from a change of season.
    jump = (smooth["mean"].shift(-2) - smooth["mean"].shift(2)).abs() > np.log(1.35)
    shifted = pd.Series(False, values.index)
    for sign in (1, -1):
        for _, _, first, last in stretches(series, "", sign * smooth["mean"] > mean):
            span = slice(first, last)
            abrupt = jump[[first, last]].any()
            if (
                len(smooth[span]) >= SHIFT_DAYS
                and abrupt
                and sign * smooth["min"][span].median() > base
            ):
                shifted |= (day >= first) & (day <= last)
    return shifted
