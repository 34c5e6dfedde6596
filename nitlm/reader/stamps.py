"""Reading what a table's time columns say."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd

from nitlm.errors import InputError
from nitlm.reader import spellings
from nitlm.reader.options import ReadOptions
from nitlm.reader.time_columns import (
    as_text,
    clock_pieces,
    find_time_columns,
    is_end,
    joined_date,
    one_row_an_interval,
    stamp_pieces,
)

DAY_S = 86_400
MAX_YEARS = 30


@dataclass(frozen=True, eq=False)
class Stamps:
    """What the rows that have a time say, before any time zone is applied.

    `times` has the same index as `cells`. In seconds, it holds each row's `day` from 1970, its
    `clock` within that day, and its `offset` from UTC, which is NaN where the file gives none.
    `numbered` says that the clock was the number of an hour. `zone_names` holds each day with a
    zone that the file names for it, which must be the one that its clock is taken to be in.
    """

    cells: pd.DataFrame
    times: pd.DataFrame
    headers: list[str]
    zone_names: set[tuple[float, str]]
    says_end: bool | None
    skipped_lines: list[int]
    date_order: str | None


def read_stamps(cells: pd.DataFrame, options: ReadOptions) -> Stamps:
    """The result's `cells` lack the time columns, and the rows that have no time."""
    cells, day_first = one_row_an_interval(joined_date(cells))
    headers, others = (["date", "time"], []) if day_first else find_time_columns(cells, options)
    if day_first:
        headers[0] = day_first
    texts = [as_text(cells[header]) for header in headers]
    _check_repeated_headers(cells[texts[0] == headers[0].lower()])
    if len(texts) > 1:  # A date may stand on its day's first row alone, as in merged cells.
        left_out = (texts[0] == "") & texts[1].str.contains(r"\d")
        above = texts[0].where(texts[0] != "").ffill().fillna("")
        texts[0] = texts[0] + above.where(left_out, "")
    dated = texts[0].str.contains(r"\d") & ~texts[0].isin([header.lower() for header in headers])
    found = stamp_pieces(texts[0][dated])
    readable = found["date"] != ""
    # Text after the last reading is a footer, and text without a digit is a heading or a total.
    footer = ~readable[::-1].cummax()[::-1] & ~texts[0][dated].str.match(r"\d+[-/.]\d+[-/.]\d")
    _refuse(texts[0][dated], ~readable & ~footer, "is not a date that nitlm can read")
    kept = dated.to_numpy().copy()
    kept[kept] = readable.to_numpy()
    filled = cells[~kept].astype(str).apply(lambda column: column.str.contains(r"\d")).any(axis=1)
    skipped = sorted(set(filled.index[filled.to_numpy(bool)]))
    cells, found, texts = cells[kept], found[readable], [text[kept] for text in texts]

    numbered_hours = False
    if len(headers) > 1:
        if texts[1].str.fullmatch(r"\d{1,4}").all() and texts[1].str.len().max() > 2:
            texts[1] = texts[1].str.zfill(4)
        clocks = clock_pieces(texts[1])
        _refuse(texts[1], clocks["clock"] == "", "is not a time of day")
        found = found.assign(**clocks)
        numbered_hours = bool(texts[1].str.match(spellings.HOUR_NUMBER).all())
    ranges = _are_ranges(found)
    zones = found["zone"].mask(ranges & found["zone"].str.startswith("-"), "")
    stated = _stated_zones(cells, headers, options)
    zones = zones.mask(zones == "", stated.to_numpy())
    # A header's name or offset may just be the zone's in winter, so it is checked, not applied.
    offsets = _each(zones, spellings.parse_offset)
    offsets = offsets.mask((found["zone"] == "") & (offsets != 0))
    days, order = _days(found["date"], texts[0], options.dates)
    clock = _each(found["clock"], lambda t: 25 * 3600 if t == "25:00" else spellings.parse_clock(t))
    _refuse(texts[-1], clock.isna() | ((clock > DAY_S) & (not numbered_hours)), "is not a time")
    times = pd.DataFrame({"day": days, "clock": _midnights_as_24(days, clock), "offset": offsets})
    times["numbered"] = numbered_hours
    if (days.max() - days.min()) / DAY_S > MAX_YEARS * 365.25:
        first, last = (texts[0].iloc[int(at)] for at in (days.argmin(), days.argmax()))
        raise InputError(f"it runs from '{first}' to '{last}'; the limit is {MAX_YEARS} years")

    says_end = None
    if ranges or others:
        says_end = bool(others) and is_end(headers[-1])
    elif (times["clock"] >= DAY_S).any() or any(map(is_end, headers)):
        says_end = True
    unapplied = (offsets.isna() & (zones != "")).to_numpy()
    names = set(zip(days[unapplied], zones[unapplied], strict=True))
    rest = cells.drop(columns=[*headers, *others])
    return Stamps(rest, times, headers, names, says_end, skipped, order)


def _check_repeated_headers(rows: pd.DataFrame) -> None:
    for line, row in rows.iterrows():
        for header, cell in row.items():
            again = " ".join(str(cell).split())
            if again and not f"{header} ".startswith(f"{again} "):
                raise InputError(
                    f"line {line}: a second header has '{again}' where the first has '{header}'; "
                    "split the file there"
                )


def _stated_zones(
    cells: pd.DataFrame, headers: list[str], options: ReadOptions
) -> "pd.Series[str]":
    """The zone that a column of its own, or a time column's header, gives for each row."""
    stated = pd.Series("", cells.index, dtype="str")
    if options.file_timezone:
        return stated
    for header in cells.columns:
        if re.fullmatch(r"time[ _]?zone|tz|zeitzone", header, re.IGNORECASE):
            return as_text(cells[header])
    named = re.search(
        r"(?<![a-z])(?:utc|gmt)(?: ?[+-]\d\d?(?::?\d\d)?)?(?![a-z])|(?<=\()[a-z]{1,2}[sde]t(?=\))",
        " ".join(headers).lower(),
    )
    return stated + named[0].replace(" ", "") if named else stated


def _midnights_as_24(days: "pd.Series[float]", clock: "pd.Series[float]") -> "pd.Series[float]":
    """A day whose rows run up to 00:00, or to a lone 23:59, under one date ends at 24:00."""
    if (clock > 0).all() and set(clock[clock % 300 > 0] // 60) == {DAY_S // 60 - 1}:
        return clock.mask(clock % 300 > 0, DAY_S)
    day, seconds = days.to_numpy(), clock.to_numpy()
    changes = np.diff(day + seconds, prepend=np.nan) != 0
    day, seconds = day[changes], seconds[changes]
    closes = (seconds == 0) & (np.roll(day, 1) == day) & (np.roll(seconds, 1) >= 23 * 3600)
    closes &= np.roll(seconds, 2) < np.roll(seconds, 1)
    closes[:2] = False
    # Where the same day has a first 00:00 too, this one starts the next series' rows.
    opens = day[(seconds == 0) & ~closes]
    return clock.mask((closes & ~np.isin(day, opens))[np.cumsum(changes) - 1], DAY_S)


def _refuse(texts: "pd.Series[str]", faulty: "pd.Series[bool]", cause: str) -> None:
    if faulty.any():
        at = int(faulty.argmax())
        raise InputError(f"line {texts.index[at]}: '{texts.iloc[at]}' {cause}")


def _each(texts: "pd.Series[str]", parse: Callable[[str], float]) -> "pd.Series[float]":
    codes, uniques = pd.factorize(texts)
    return pd.Series(np.array([parse(text) for text in uniques], dtype=float)[codes], texts.index)


def _are_ranges(found: pd.DataFrame) -> bool:
    """A clock has two offsets at most, so more of them are the ends of ranges: 09:00-10:00."""
    return bool((found["until"] != "").any() or found["zone"].nunique() > 4)


def _days(
    texts: "pd.Series[str]", cells: "pd.Series[str]", order: str | None
) -> tuple["pd.Series[float]", str | None]:
    """Seconds from 1970 to each date, and the order of its numbers where that was in doubt."""
    codes, uniques = pd.factorize(texts)
    dotted = all("." in text for text in uniques)  # Nobody puts the month first with dots.
    orders = [order] if order else ["dmy", "ymd"] if dotted else ["dmy", "mdy", "ymd"]
    readings = {each: [spellings.parse_date(text, each) for text in uniques] for each in orders}
    if dotted and not order and _span(readings["dmy"]) <= 10 * _span(readings["ymd"]):
        del readings["ymd"]  # A two-digit year comes first only where the other way scatters.
    fewest = min(days.count(None) for days in readings.values())
    best = {
        tuple(days): each for each, days in reversed(readings.items()) if days.count(None) == fewest
    }
    days = next(reversed(best))
    _refuse(cells, pd.Series(np.equal(np.array(days), np.array(None))[codes]), "is not a real date")
    if len(best) > 1:
        at = next(n for n, meanings in enumerate(zip(*best, strict=True)) if len(set(meanings)) > 1)
        choices = " or ".join(
            f"--dates {each} ({days[at]:%d %B %Y})" for days, each in reversed(best.items())
        )
        raise InputError(
            f"the date '{uniques[at]}' can be read in more than one way; give {choices}"
        )
    steps = [
        (a, b)
        for a, b in pairwise(days)
        if a and b and a.day == b.day <= 12 and b.month == a.month + 1
    ]
    if len(steps) >= 3 and len(set(days)) > len(steps) + 1:
        raise InputError(
            f"its dates go from {steps[0][0]:%d %B} to {steps[0][1]:%d %B}, as when a spreadsheet "
            "has swapped day and month in some rows; export it again"
        )
    seconds = np.array([((day or date.min) - date(1970, 1, 1)).days * DAY_S for day in days], float)
    in_doubt = len({tuple(each) for each in readings.values()}) > 1
    return pd.Series(seconds[codes], texts.index), best[days] if in_doubt else order


def _span(days: list[date | None]) -> float:
    """Days from the first to the last; endless if any is not a date."""
    real = [day for day in days if day]
    return (max(real) - min(real)).days + 1 if len(real) == len(days) else float("inf")
