"""Finding the table in a grid of cells: its header, and the rows under it."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nitlm.errors import InputError
from nitlm.fingerprint import fingerprint
from nitlm.reader import spellings
from nitlm.reader.cells import read_cells
from nitlm.reader.units import find_unit

HEADER_WITHIN = 300
_TIME = re.compile("|".join((spellings.STAMP.replace("?P<", "?P<_"), spellings.EPOCH)))
_TIME_HEADER = re.compile(r"date|time|datum|zeit|fecha|year|jahr", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` has a column for each header, and its index holds the file's line numbers."""

    name: str
    cells: pd.DataFrame
    decimal_point: bool = True
    ends_line: bool | None = None

    @property
    def layout(self) -> str:
        """What a file shares with next week's, whatever the order of its columns."""
        return fingerprint(sorted(header.lower() for header in self.cells.columns))[:16]


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Put a file's name in front of any complaint about it."""
    try:
        yield
    except InputError as error:
        joint = ", " if str(error).startswith("line ") else ": "
        raise InputError(f"{name}{joint}{error}") from None


def read_table(
    source: str | Path | pd.DataFrame, sheet: str | None = None, encoding: str | None = None
) -> Table:
    if isinstance(source, pd.DataFrame):
        return Table("the DataFrame", _typed(source))
    with naming(source):
        grid, decimal_point, ends_line = read_cells(Path(source).expanduser(), sheet, encoding)
        numbered = pd.api.types.is_integer_dtype(grid.columns)
        cells = _under_header(grid) if numbered else _typed(grid)
        return Table(str(source), cells, decimal_point, ends_line)


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.index.name or isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.reset_index(names=str(frame.index.name or "time"))
    table = frame.set_axis(_distinct([str(name) for name in frame.columns]), axis="columns")
    for name, column in table.items():
        if not (pd.api.types.is_numeric_dtype(column) or column.dtype.kind == "M"):
            table[name] = column.astype("str").fillna("")
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _under_header(grid: pd.DataFrame) -> pd.DataFrame:
    top = {
        line: cells
        for line, row in zip(grid.index, grid.head(HEADER_WITHIN).to_numpy().tolist(), strict=False)
        if any(cells := [" ".join(cell.split()) for cell in row])
    }
    first, column = _first_reading(top)
    above = [cells for line, cells in top.items() if line < first]
    # Alone in the time column, a cell is a note. The header is the last row that names that
    # column, and any below it add units.
    above = [cells for cells in above if sum(map(bool, cells)) > bool(cells[column])] or above
    named = [n for n, cells in enumerate(above) if cells[column] and not _only_units(cells, column)]
    header, *below = above[named[-1] if named else -1 :] or [[""] * grid.shape[1]]
    names = [
        " ".join([name, *(f"({row[n].strip('()[]')})" for row in below if row[n] and n != column)])
        for n, name in enumerate(header)
    ]

    body = grid.loc[first:]
    used = [n for n, name in enumerate(names) if name or (body[n].str.strip() != "").any()]
    last_named = max((n for n, name in enumerate(names) if name), default=len(names))
    for number in (n for n in used if n > last_named):
        stray = body[body[number].str.contains(r"\d") & body[column].str.contains(r"\d")]
        if len(stray) and len(stray) < len(body) / 2:
            raise InputError(f"line {stray.index[0]}: it has more cells than the header")
    headers = _distinct([names[n].strip() or f"column {n + 1}" for n in used])
    return body[used].set_axis(headers, axis="columns")


def _first_reading(top: dict[int, list[str]]) -> tuple[int, int]:
    """The line and column at which an unbroken run of times starts."""
    rows = list(top.values())
    dated = [{n for n, cell in enumerate(row) if _TIME.match(cell.lower())} for row in rows]
    if sum(map(bool, dated)) < len(rows) / 2:
        # Day numbers and years look like any number, so only a header can point to them.
        headed = {n for row in rows for n, cell in enumerate(row) if _TIME_HEADER.search(cell)}
        plain = re.compile(rf"{spellings.SERIAL_DAY}|^(19|20)\d\d$")
        dated = [
            found | {n for n in headed if plain.match(row[n])}
            for row, found in zip(rows, dated, strict=True)
        ]
    counts = Counter(n for found in dated for n in sorted(found))
    if not counts:
        raise InputError("no column of dates or times was found, such as 2024-03-31 14:00")
    column = min(n for n, count in counts.items() if 2 * count > max(counts.values()))
    is_time = [column in found for found in dated]
    starts = [n for n in range(len(rows)) if is_time[n] and sum(is_time[n : n + 3]) >= 2]
    start = next((n for n in starts if all(is_time[n : n + 2])), is_time.index(True))
    # A first row whose time is mistyped is still a row, and not the header.
    while start > 1 and re.match(r"\d+[-/.]\d+[-/.]\d", rows[start - 1][column]):
        start -= 1
    return list(top)[start], column


def _only_units(cells: list[str], time_column: int) -> bool:
    others = [cell for n, cell in enumerate(cells) if cell and n != time_column]
    return all(find_unit(f"({cell})") and len(cell) <= 8 for cell in others) and bool(
        re.search(r"yy|hh|unit|utc|local|^-$", cells[time_column], re.IGNORECASE)
    )


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return distinct
