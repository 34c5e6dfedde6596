"""Reading an export: a table in; hourly series, periods and an account of them out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nitlm.errors import InputError
from nitlm.reader import limits, periods, words
from nitlm.reader.assigning import Term, assign
from nitlm.reader.columns import Column, find_columns, named_apart
from nitlm.reader.intervals import HOUR_S
from nitlm.reader.numbers import decimal_mark
from nitlm.reader.options import ReadOptions
from nitlm.reader.readings import Account, ColumnReader
from nitlm.reader.rules import parse_rule
from nitlm.reader.stamps import read_stamps
from nitlm.reader.sums import LEAST_COVERAGE, Addend, Summed, summed
from nitlm.reader.table import Table, naming
from nitlm.series import TOTALS, parts_among

DECIMALS = 9


@dataclass(frozen=True, eq=False)
class Export:
    """`readings` has a row for every hour of the file's period, and NaN where it is missing.

    `periods` has the `part`, `start`, `end` and `kwh` of what is no hourly data. `pieces` has the
    `series`, `hour`, `mean` and `coverage` of a first or last hour that the file covers only in
    part. `options` are those given, with what the file settled and a shorter one might not.
    """

    name: str
    readings: pd.DataFrame
    periods: pd.DataFrame
    pieces: pd.DataFrame
    accounts: dict[str, Account]
    ends: bool
    skipped_lines: list[int]
    unused: list[str]
    options: ReadOptions

    @property
    def hourly(self) -> pd.DataFrame:
        """`readings`, for a use that periods cannot serve."""
        if self.readings.empty:
            raise InputError(
                f"{self.name}: it has totals for longer periods, or spot readings, but no hourly "
                "readings; `nitlm import` keeps such periods"
            )
        return self.readings

    @property
    def cut_short(self) -> pd.DataFrame:
        """For each of `readings`, whether it is one of the `pieces`."""
        marks = pd.DataFrame(False, self.readings.index, self.readings.columns)
        for series, hour in zip(self.pieces["series"], self.pieces["hour"], strict=True):
            marks.loc[hour:hour, series] = True
        return marks


def read_export(
    table: Table,
    timezone: str,
    options: ReadOptions | None = None,
    lone_series: str | None = "",
    remembered: Mapping[str, object] | None = None,
    members: Mapping[str, list[str]] | None = None,
) -> Export:
    """`timezone` is the site's. For `lone_series`, see `guessing.rules_for`.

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
    rules, found = [parse_rule(text) for text in options.columns], list[Column]()
    for block in table.blocks:
        with naming(block.file):
            found += find_columns(read_stamps(block, options, timezone), rules)
    found = named_apart(found)
    present = Counter(each.name for each in found)
    lacking = {name: Counter(columns) - present for name, columns in members.items()}
    absent = {name for name, columns in lacking.items() if columns}
    if absent and absent == set(members):
        names = ", ".join(column for columns in lacking.values() for column in columns)
        raise InputError(f"it lacks {names}, as no file like it did; give --column")
    series = assign(found, [rule for rule in rules if rule.series not in absent], lone_series)
    used = [term.column for terms in series.values() for term in terms]
    if unread := {block.file for block in table.blocks} - {c.stamps.block.file for c in used}:
        raise InputError(f"no --column names a column of {', '.join(sorted(unread))}")

    reader, sums, spans = ColumnReader(options, timezone), dict[str, Summed](), [periods.none()]
    decimals = {
        stamps: options.decimal
        or decimal_mark([c.cells for c in used if c.stamps is stamps], stamps.block.decimal_point)
        for stamps in dict.fromkeys(column.stamps for column in used)
    }
    accounts = {name: Account() for name in series}
    for name, terms in series.items():
        outcomes = []
        for column, unit, sign in terms:
            with naming(column.stamps.block.file):
                outcomes.append(
                    reader.read(column, unit, sign, decimals[column.stamps], accounts[name])
                )
        hours, own = _added(name, terms, outcomes, accounts[name], timezone)
        spans += [] if own is None else [own]
        sums |= {} if hours is None else {name: hours}
        count = sum(len(each.mean) for each in sums.values())
        limits.check("hourly readings or more", count, limits.MAX_READINGS)
    if options.total_from_parts:
        _add_total(sums, absent, accounts)
    readings, pieces = _hours(sums)
    readings = readings.assign(**dict.fromkeys(sorted(absent) if sums else (), np.nan))
    spanned = pd.concat(spans, ignore_index=True)
    if readings.isna().all(axis=None) and spanned.empty:
        raise _nothing_read(series, sums)

    ends, orders = ({getattr(each, key) for each in decimals} for key in ("ends", "date_order"))
    settled: dict[str, object] = {
        "dates": orders.pop() if len(orders) == 1 else options.dates,
        "stamps": "end" if ends == {True} else options.stamps,
    }
    if not rules and len(series) == 1 and not used[0].name.lower().startswith(name):
        settled["columns"] = (f"{used[0].name}={name}",)
    return Export(
        table.name,
        readings if readings.notna().any(axis=None) else readings.iloc[:0, :0],
        spanned,
        pieces,
        accounts,
        ends == {True},
        sorted({line for stamps in decimals for line in stamps.skipped_lines}),
        list(dict.fromkeys(each.name for each in found if each not in used and each.is_numeric)),
        options.model_copy(update=settled),
    )


def _added(
    series: str,
    terms: list[Term],
    outcomes: list[tuple[pd.DataFrame | None, periods.Periods | None]],
    account: Account,
    timezone: str,
) -> tuple[Summed | None, pd.DataFrame | None]:
    """A series' hours and its periods, from those of its terms."""
    both = list(zip(terms, outcomes, strict=True))
    hourly = [
        Addend(hours, term.sign, len(terms) > 1 and bool(words.GENERATION.search(term.column.name)))
        for term, (hours, _) in both
        if hours is not None
    ]
    spans = [(term.column.name, term.sign, own) for term, (_, own) in both if own is not None]
    if 0 < len(hourly) < len(terms) and len({term.column.name for term in terms}) > 1:
        raise InputError(f"{series} would add hourly readings to totals for longer periods")
    account.units += list(dict.fromkeys(own.kind for _, _, own in spans))
    are_files = bool(terms[0].column.stamps.block.file)
    hours = summed(series, hourly, timezone, are_files) if hourly else None
    if hours is not None:
        account.meters, account.takes_turns = hours.meters, hours.meters < len(hourly)
        most = max((each.hours["coverage"] > 0).sum() for each in hourly)
        if are_files and 2 * hours.mean.count() < most:
            raise InputError(
                f"the files share few hours of {series}, and a sum needs every one of them; add "
                "up files of the same period"
            )
    if not spans or (hourly and len(spans) < len(terms)):
        return hours, None
    found, account.lost_periods = periods.table(series, spans)
    return hours, found


def _hours(sums: dict[str, Summed]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`Export.readings` and `pieces`. An hour that is less than half covered is missing."""
    none = pd.DataFrame(index=pd.DatetimeIndex([], tz="UTC", name="time_utc"))
    means, coverage = (
        pd.DataFrame({name: own[n] for name, own in sums.items()}).asfreq("h") if sums else none
        for n in (0, 1)
    )
    pieces = [
        (name, means.index[row], means[name].iloc[row], share)
        for row in sorted({0, len(means) - 1})
        for name in sums
        if 0 < (share := coverage[name].iloc[row]) < 0.999
    ]
    return (
        means.where(coverage >= LEAST_COVERAGE - 1e-9).round(DECIMALS),
        pd.DataFrame(pieces, columns=["series", "hour", "mean", "coverage"]),
    )


def _add_total(sums: dict[str, Summed], absent: set[str], accounts: dict[str, Account]) -> None:
    total, parts = TOTALS["electricity"], list(parts_among("electricity", [*sums, *absent]))
    if total in sums or not set(parts) - absent:
        raise InputError(f"--total-from-parts needs electrical parts, and no column for {total}")
    mean, coverage = (
        pd.DataFrame({name: own[n] for name, own in sums.items()}).reindex(columns=parts)
        for n in (0, 1)
    )
    sums[total] = Summed(mean.sum(axis=1, skipna=False), coverage.min(axis=1), len(parts))
    accounts[total] = Account(parts, units=["kW"], step_s=HOUR_S)


def _nothing_read(series: dict[str, list[Term]], sums: dict[str, Summed]) -> InputError:
    if not any(own.mean.count() for own in sums.values()):
        if any(len(terms) > 1 for terms in series.values()):
            return InputError(f"no hour has a reading in every column of {', '.join(series)}")
        names = dict.fromkeys(term.column.name for terms in series.values() for term in terms)
        return InputError(f"{', '.join(names)} {'is' if len(names) == 1 else 'are'} empty")
    may_hold = any(not term.unit.is_energy for terms in series.values() for term in terms)
    advice = "; if each one holds until the next, give --events" * may_hold
    return InputError(f"no hour is even half covered by readings{advice}")
