"""Reading an export: a table in, hourly series and an account of them out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from nitlm.errors import InputError
from nitlm.features import Array
from nitlm.reader import intervals
from nitlm.reader.columns import Column, assign, find_columns, parse_rule
from nitlm.reader.intervals import HOUR_S, Intervals
from nitlm.reader.numbers import decimal_mark, is_numeric, parse_numbers
from nitlm.reader.options import ReadOptions
from nitlm.reader.spellings import parse_offset
from nitlm.reader.stamps import Stamps, read_stamps
from nitlm.reader.table import Table, naming
from nitlm.reader.units import Unit
from nitlm.series import TOTALS, parts_among, quantity

# Outside these a value is a missing-value code, such as an EPW's 99.9.
POSSIBLE = {"temperature": (-70, 70), "humidity": (0, 110), "irradiance": (-50, 2000)}
ZERO_F_IN_C = -160 / 9
DECIMALS = 9


@dataclass
class Account:
    """How one series was read. `conflicts` holds the UTC times that had differing values."""

    columns: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    step_s: float = 0
    missing_cells: int = 0
    resets: int = 0
    repeated_lines: set[int] = field(default_factory=set)
    conflicts: set[pd.Timestamp] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class Export:
    """`readings` has a row for every hour of the file's period, and NaN where it is missing.

    `cut_short` marks a first or last hour that the file covers only in part. `options` are those
    given, with what the file settled and a shorter one of its kind might not.
    """

    name: str
    readings: pd.DataFrame
    cut_short: pd.DataFrame
    accounts: dict[str, Account]
    ends: bool
    skipped_lines: list[int]
    unused: list[str]
    options: ReadOptions


def read_export(
    table: Table,
    timezone: str,
    options: ReadOptions | None = None,
    lone_series: str | None = "",
    remembered: Mapping[str, object] | None = None,
    members: Mapping[str, list[str]] | None = None,
) -> Export:
    """`timezone` is the site's. For `lone_series`, see `columns.assign`.

    `remembered` options fill in for those not given. `members` are the columns that made each
    series before. One that now lacks any, as when a sub-meter has come off, is missing.
    """
    given = options.given if options else {}
    merged = ReadOptions.model_validate({**(remembered or {}), **given})
    with naming(table.name):
        return _read(
            table, timezone, merged, lone_series, {} if "columns" in given else members or {}
        )


def _read(
    table: Table,
    timezone: str,
    options: ReadOptions,
    lone_series: str | None,
    members: Mapping[str, list[str]],
) -> Export:
    rules = [parse_rule(text) for text in options.columns]
    if table.cells.empty:
        raise InputError("it has no rows")
    stamps = read_stamps(table.cells, options)
    clock = options.file_timezone or timezone
    if not options.file_timezone:
        _check_zone_names(stamps, timezone)
    wall_s = stamps.times["day"] + stamps.times["clock"]
    found = find_columns(stamps.cells, wall_s, rules)
    present = {each.name for each in found}
    absent = {name for name, columns in members.items() if not present >= set(columns)}
    if absent and absent == set(members):
        lacking = [column for name in absent for column in members[name] if column not in present]
        raise InputError(f"it lacks {', '.join(lacking)}, as no file like it did; give --column")
    series = assign(found, [rule for rule in rules if rule.series not in absent], lone_series)
    cells = [column.cells for columns in series.values() for column, _ in columns]
    decimal = options.decimal or decimal_mark(cells, table.decimal_point)
    ends = stamps.says_end if options.stamps is None else options.stamps == "end"
    if ends is None:
        ends = intervals.starts_a_step_late(stamps.times)

    placed: dict[int, Intervals] = {}  # Columns that have the same rows share their times.
    means, coverages, accounts = {}, {}, {}
    for name, columns in series.items():
        accounts[name], hours = Account(), []
        for column, unit in columns:
            times = stamps.times if column.rows is None else stamps.times[column.rows]
            if id(column.rows) not in placed:
                placed[id(column.rows)] = intervals.place(times, clock, ends)
            where = placed[id(column.rows)]
            values = _values(column, unit, decimal)
            # Some exports have empty rows for the hour that a clock change skips.
            for row in where.impossible[~np.isnan(values[where.impossible])]:
                raise intervals.no_such_time(times, row, clock)
            pieces = _pieces(column, unit, values, where, options, accounts[name])
            hours.append(intervals.hourly(*pieces, timezone))
        together = pd.concat(hours, axis="columns", sort=True)
        means[name] = _combined(name, together[["mean"]])
        coverages[name] = together[["coverage"]].min(axis="columns")
    readings = pd.DataFrame(means).asfreq("h").round(DECIMALS)
    readings = readings.assign(**dict.fromkeys(sorted(absent), np.nan))
    if readings.isna().all(axis=None):
        raise InputError(
            "no hour is even half covered by readings; if each one holds until the next, "
            "give --events"
        )
    cut_short = pd.DataFrame(coverages).reindex_like(readings) < 0.999
    cut_short.iloc[1:-1] = False
    if options.total_from_parts:
        _add_total(readings, cut_short, accounts)

    settled: dict[str, object] = {
        "dates": stamps.date_order,
        "stamps": "end" if ends else options.stamps,
    }
    if not rules and len(series) == 1:
        [(name, [(column, _), *_])] = series.items()
        if not column.name.lower().startswith(name):
            settled["columns"] = (f"{column.name}={name}",)
    options = options.model_copy(update=settled)
    used = {column.name for columns in series.values() for column, _ in columns}
    unused = [
        each.name for each in found if each.name not in used and is_numeric(each.cells.head(5000))
    ]
    return Export(
        table.name, readings, cut_short, accounts, ends, stamps.skipped_lines, unused, options
    )


def _check_zone_names(stamps: Stamps, timezone: str) -> None:
    for day_s, name in sorted(stamps.zone_names):
        midnight = datetime.fromtimestamp(day_s, UTC).replace(tzinfo=ZoneInfo(timezone))
        ends = (midnight, midnight + timedelta(hours=23))
        offsets = {(time.utcoffset() or timedelta()).total_seconds() for time in ends}
        names = {timezone.lower(), *(str(time.tzname()).lower() for time in ends)}
        if name not in names and parse_offset(name) not in offsets:
            raise InputError(
                f"its times are said to be in {name.upper()}, which {timezone} was not on "
                f"{midnight:%Y-%m-%d}; say which clock it keeps with --file-timezone"
            )


def _pieces(
    column: Column,
    unit: Unit,
    every: Array,
    placed: Intervals,
    options: ReadOptions,
    account: Account,
) -> tuple[Array, Array, Array]:
    """The start and length of each interval, and its mean in the series' own unit."""
    values = _without_repeats(column, every, placed, account)
    account.columns.append(column.name)
    account.units.append(unit.name)
    account.missing_cells += int(np.isnan(values).sum())
    account.step_s = max(account.step_s, step_s := intervals.usual_step(placed.moment_s))

    if options.events and not unit.is_energy:
        return (
            placed.moment_s,
            np.diff(placed.moment_s, append=placed.moment_s[-1] + HOUR_S),
            values,
        )
    if step_s > HOUR_S:
        raise InputError(
            f"'{column.name}' is read every {step_s / HOUR_S:g} hours, and nitlm needs a step of "
            "an hour or less; if each value holds until the next, give --events"
        )
    if not unit.is_energy:
        return placed.start_s, placed.step_s, values
    rises, falls = intervals.rises_and_falls(values)
    # A file may have registers beside columns of energy for each interval.
    if options.cumulative and unit.quantity == "power" and falls <= 2 + 0.1 * (rises + falls):
        start_s, length_s, values, resets = intervals.register_intervals(placed.moment_s, values)
        if not len(values):
            return placed.start_s, placed.step_s, np.full(len(placed.rows), np.nan)
        account.resets += resets
        account.units[-1] += " register"
        return start_s, length_s, values * HOUR_S / length_s
    if options.cumulative is None and intervals.looks_like_a_register(values):
        raise InputError(
            f"'{column.name}' hardly ever falls, like a meter's register; give --cumulative if it "
            "is one, or else --no-cumulative"
        )
    return placed.start_s, placed.step_s, values * HOUR_S / placed.step_s


def _values(column: Column, unit: Unit, decimal: str) -> Array:
    numbers = parse_numbers(column.cells, decimal, states=unit.quantity == "state")
    values = _possible(numbers * unit.scale + unit.shift, unit)
    if np.isnan(values).all() and len(np.unique(numbers)) > 3:
        raise InputError(f"'{column.name}' has no readings that can be in {unit.name}")
    return values


def _possible(values: Array, unit: Unit) -> Array:
    if unit.quantity == "state":
        return np.where(np.isnan(values), np.nan, values > 0)
    if unit.quantity not in POSSIBLE or unit.is_energy:
        return values
    low, high = POSSIBLE[unit.quantity]
    impossible = (values < low) | (values > high)
    if unit.quantity == "temperature":
        # Loggers that work in Fahrenheit write 0 for "missing". In a mild climate it stands alone.
        zero = np.abs(values - ZERO_F_IN_C) < 0.03
        impossible |= zero & (np.sum(np.abs(values[~zero] - ZERO_F_IN_C) < 3) < zero.sum() / 10)
    return np.where(impossible, np.nan, values)


def _without_repeats(column: Column, every: Array, placed: Intervals, account: Account) -> Array:
    values = every[placed.rows]
    rows, kept = placed.repeats["row"].to_numpy(), placed.repeats["kept"].to_numpy()
    fills = np.isnan(values[kept]) & ~np.isnan(every[rows])
    values[kept[fills]] = every[rows[fills]]
    differ = ~np.isclose(every[rows], values[kept]) & ~np.isnan(every[rows])
    if differ.sum() > max(5, 0.2 * len(values)):
        first = int(differ.argmax())
        lines = column.cells.index[[rows[first], placed.rows[kept[first]]]]
        raise InputError(
            f"line {lines[0]}: it has the same time as line {lines[1]} but another value of "
            f"'{column.name}', as do {differ.sum() - 1} more; the file seems to mix meters, or to "
            "lack the time of day"
        )
    account.repeated_lines |= set(column.cells.index[rows])
    account.conflicts |= set(pd.to_datetime(placed.start_s[kept[differ]], unit="s", utc=True))
    return values


def _combined(series: str, columns: pd.DataFrame) -> "pd.Series[float]":
    """A sum lacks any hour that one of its columns lacks, so that it never reads low."""
    match quantity(series):
        case "power" | "count":
            return columns.sum(axis="columns", skipna=False)
        case "state":
            return columns.max(axis="columns")
        case _:
            return columns.mean(axis="columns")


def _add_total(
    readings: pd.DataFrame, cut_short: pd.DataFrame, accounts: dict[str, Account]
) -> None:
    total, parts = TOTALS["electricity"], list(parts_among("electricity", readings.columns))
    if total in readings or not parts:
        raise InputError(f"--total-from-parts needs electrical parts, and no column for {total}")
    readings[total] = _combined(total, readings[parts]).round(DECIMALS)
    cut_short[total] = cut_short[parts].any(axis="columns")
    accounts[total] = Account(parts, ["kW"], HOUR_S)
