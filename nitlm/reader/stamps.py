"""Finding a table's time columns, and reading what they say."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from nitlm.errors import InputError, suggest
from nitlm.reader import spellings
from nitlm.reader.numbers import extract
from nitlm.reader.options import ReadOptions

DAY_S = 86_400
MAX_YEARS = 30
_END = re.compile(r"(?<![a-z])(end(e|ing|datum|zeit|time|date)?|fin|bis|to|until)(?![a-z])", re.I)
_HOUR = re.compile(r"^(hour|hr|he|hora|heure|stunde|ora|時|time)(?![a-z])", re.I)
_TIME = re.compile(r"date|time|epoch|unix|^ts$|datum|zeit|fecha", re.I)
_NUMBERED = ("year", "month", "day")
VALUE = "value"


@dataclass(frozen=True, eq=False)
class Stamps:
    """What the rows that have a time say, before any time zone is applied.

    `times` has the same index as `cells`. In seconds, it holds each row's `day` from 1970, its
    `clock` within that day, and its `offset` from UTC, which is NaN where the file gives none.
    `numbered` says that the clock was the number of an hour.
    """

    cells: pd.DataFrame
    times: pd.DataFrame
    headers: list[str]
    zone_names: set[str]
    says_end: bool | None
    skipped_lines: list[int]
    date_order: str | None


def read_stamps(cells: pd.DataFrame, options: ReadOptions) -> Stamps:
    """The result's `cells` lack the time columns, and the rows that have no time."""
    cells, day_first = _one_row_an_interval(_joined_date(cells))
    headers, others = (["date", "time"], []) if day_first else _time_columns(cells, options)
    if day_first:
        headers[0] = day_first
    texts = [_as_text(cells[header]) for header in headers]
    dated = texts[0].str.contains(r"\d") & ~texts[0].isin([header.lower() for header in headers])
    found = _pieces(texts[0][dated], headers[0])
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
        clocks = _clock_pieces(texts[1])
        _refuse(texts[1], clocks["clock"] == "", "is not a time of day")
        found = found.assign(**clocks)
        numbered_hours = bool(texts[1].str.match(spellings.HOUR_NUMBER).all())
    ranges = _are_ranges(found)
    zones = found["zone"].mask(ranges & found["zone"].str.startswith("-"), "")
    days, order = _days(found["date"], texts[0], options.dates)
    clock = _each(found["clock"], lambda t: 25 * 3600 if t == "25:00" else spellings.parse_clock(t))
    _refuse(texts[-1], clock.isna() | ((clock > DAY_S) & (not numbered_hours)), "is not a time")
    times = pd.DataFrame(
        {"day": days, "clock": clock, "offset": _each(zones, spellings.parse_offset)}
    )
    times["numbered"] = numbered_hours
    if (days.max() - days.min()) / DAY_S > MAX_YEARS * 365.25:
        first, last = (texts[0].iloc[int(at)] for at in (days.argmin(), days.argmax()))
        raise InputError(f"it runs from '{first}' to '{last}'; the limit is {MAX_YEARS} years")

    says_end = None
    if ranges or others:
        says_end = bool(others) and bool(_END.search(headers[-1]))
    elif (clock >= DAY_S).any() or _END.search(" ".join(headers).replace("_", " ")):
        says_end = True
    names = set(zones[times["offset"].isna().to_numpy()].unique()) - {""}
    rest = cells.drop(columns=[*headers, *others])
    return Stamps(rest, times, headers, names, says_end, skipped, order)


def _refuse(texts: "pd.Series[str]", faulty: "pd.Series[bool]", cause: str) -> None:
    if faulty.any():
        at = int(faulty.argmax())
        raise InputError(f"line {texts.index[at]}: '{texts.iloc[at]}' {cause}")


def _each(texts: "pd.Series[str]", parse: Callable[[str], float]) -> "pd.Series[float]":
    codes, uniques = pd.factorize(texts)
    return pd.Series(np.array([parse(text) for text in uniques], dtype=float)[codes], texts.index)


def _as_text(column: "pd.Series[str]") -> "pd.Series[str]":
    if column.dtype.kind == "f":
        column = column.map("{:.15g}".format)
    text = column.astype("str").fillna("").str.strip().str.lower()
    return text.str.replace("[\\s\u00a0\u202f]+", " ", regex=True)


def _share(column: "pd.Series[str]", pattern: str) -> float:
    """How many of a column's first cells with a digit match."""
    texts = _as_text(column.head(500))
    return float(texts[texts.str.contains(r"\d")].str.match(pattern).mean())


def _time_columns(cells: pd.DataFrame, options: ReadOptions) -> tuple[list[str], list[str]]:
    """The date and, if it is apart, the time of day; and any columns for the interval's end."""
    if options.time_columns:
        by_lower = {header.lower(): header for header in cells.columns}
        for name in options.time_columns:
            if name.lower() not in by_lower:
                raise InputError(
                    f"--time-column: no column '{name}'; {suggest(name, cells.columns)}"
                )
        return [by_lower[name.lower()] for name in options.time_columns[:2]], []

    def is_date(header: str) -> bool:
        column, hinted = cells[header], _TIME.search(header) or header == cells.columns[0]
        if _share(column, r"\d+([.,]\d+)?$") > 0.5:
            plain = "|".join((spellings.EPOCH, spellings.SERIAL_DAY, spellings.STAMP))
            return bool(hinted) and _share(column, plain) > 0.5
        return _share(column, spellings.STAMP) > 0.5

    def is_clock(header: str) -> bool:
        column = cells[header]
        if _share(column, r"\d\d?:\d\d|\d\d? ?[ap]m") > 0.5:
            return True
        hinted = _HOUR.search(header) or _TIME.search(header)
        return (
            bool(hinted)
            and _share(column, f"{spellings.HOUR_NUMBER}|{spellings.CLOCK_ALONE}") > 0.5
        )

    dates = [header for header in cells.columns if is_date(header)]
    clocks = [header for header in cells.columns if header not in dates and is_clock(header)]
    if not dates:
        raise InputError("no column of dates was found; name it with --time-column")
    dates.sort(
        key=lambda header: (cells[header].head(500).nunique() < 2, bool(_END.search(header)))
    )
    clocks.sort(key=lambda header: bool(_END.search(header)))
    timed = [h for h in dates if _as_text(cells[h].head(500)).nunique() > _dates_in(cells[h])]
    chosen = timed[:1] or [dates[0], *clocks[:1]]
    ends = [h for h in (*dates, *clocks) if h not in chosen and _END.search(h.replace("_", " "))]
    return chosen, ends


def _dates_in(column: "pd.Series[str]") -> int:
    return _pieces(_as_text(column.head(500)), "")["date"].nunique()


def _pieces(texts: "pd.Series[str]", header: str) -> pd.DataFrame:
    """Each cell's `date`, `clock`, `zone` and `until`, as text. Counts of seconds or of a
    spreadsheet's days are first written out as dates."""
    if texts.str.match(spellings.EPOCH).mean() > 0.5:
        numbers = pd.to_numeric(texts.where(texts.str.match(spellings.EPOCH)))
        seconds = numbers.mask(numbers > 1e11, numbers / 1000).round()
        texts = (pd.to_datetime(seconds, unit="s").dt.strftime("%Y-%m-%d %H:%M:%S") + "z").fillna(
            ""
        )
    elif texts.str.match(spellings.SERIAL_DAY).mean() > 0.5:
        days = pd.to_numeric(
            texts.where(texts.str.match(spellings.SERIAL_DAY)).str.replace(",", ".")
        )
        moments = pd.to_datetime(days, unit="D", origin="1899-12-30").dt.round("s")
        texts = moments.dt.strftime("%Y-%m-%d %H:%M:%S").fillna("")
    found = extract(texts.astype("str"), spellings.STAMP)
    if re.search(r"(?<![a-z])(utc|gmt)(?![a-z+-])", header, re.IGNORECASE):
        found["zone"] = found["zone"].replace("", "utc")
    return found


def _clock_pieces(texts: "pd.Series[str]") -> pd.DataFrame:
    hours = texts.str.replace(spellings.HOUR_NUMBER, r"\1:00", regex=True)
    return extract(hours.str.replace(r"^(\d)(\d\d)$", r"\1:\2", regex=True), spellings.CLOCK_ALONE)


def _are_ranges(found: pd.DataFrame) -> bool:
    """A clock has two offsets at most, so more of them are the ends of ranges: 09:00-10:00."""
    return bool((found["until"] != "").any() or found["zone"].nunique() > 4)


def _days(
    texts: "pd.Series[str]", cells: "pd.Series[str]", order: str | None
) -> tuple["pd.Series[float]", str | None]:
    """Seconds from 1970 to each date, and the order of its numbers where that was in doubt."""
    codes, uniques = pd.factorize(texts)
    dotted = all("." in text for text in uniques)  # Nobody puts the month first with dots.
    orders = [order] if order else ["dmy"] if dotted else ["dmy", "mdy", "ymd"]
    readings = {each: [spellings.parse_date(text, each) for text in uniques] for each in orders}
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
    seconds = np.array([((day or date.min) - date(1970, 1, 1)).days * DAY_S for day in days], float)
    in_doubt = len({tuple(each) for each in readings.values()}) > 1
    return pd.Series(seconds[codes], texts.index), best[days] if in_doubt else order


def _joined_date(cells: pd.DataFrame) -> pd.DataFrame:
    """Year, month and day columns as one date, and hour and minute columns as one time."""
    by_lower = {header.lower(): header for header in cells.columns}
    for names, joined, mark in ((_NUMBERED, "date", "-"), (("hour", "minute"), "time", ":")):
        if set(names) <= set(by_lower) and joined not in by_lower:
            first, *others = (_as_text(cells[by_lower[name]]) for name in names)
            for text in others:
                first = first + mark + text.str.zfill(2)
            cells = cells.drop(columns=[by_lower[name] for name in names]).assign(**{joined: first})
    return cells


def _one_row_an_interval(cells: pd.DataFrame) -> tuple[pd.DataFrame, str | None]:
    """Unfold a table with a row for each day into its date column, `time` and `value`."""
    labels = _as_text(pd.Series(cells.columns)).str.replace(r" ?[(\[].*", "", regex=True)
    is_clock = (_clock_pieces(labels)["clock"] != "").to_numpy()
    clocks, kept = list(cells.columns[is_clock]), list(cells.columns[~is_clock])
    dates = [header for header in kept if _share(cells[header], spellings.STAMP) > 0.5]
    if len(clocks) < 23 or not dates:
        return cells, None
    unit = re.search(r"[(\[].*", clocks[0])
    value = f"{VALUE} {unit[0]}" if unit else VALUE
    kept = [header for header in kept if not re.search(r"total|sum|^time$", header, re.IGNORECASE)]
    long = cells.rename(columns=dict(zip(clocks, labels[is_clock], strict=True)))
    long = long.melt(kept, list(labels[is_clock]), "time", value, ignore_index=False)
    # The hour that a clock change skips, and a 25th on any other day, are left empty.
    long = long[_as_text(long[value]).replace("nan", "") != ""]
    return long.sort_index(kind="stable"), dates[0]
