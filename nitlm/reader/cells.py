"""From a file's bytes to a grid of cells, whatever the format."""

import csv
import io
import re
import zipfile
from collections import Counter
from datetime import date, datetime, time, timedelta
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import charset_normalizer
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from nitlm.errors import InputError, suggest

MAX_BYTES = 2 * 2**30
MAX_COLUMNS = 20_000
# A file of digits gives a detector little to go on, so it chooses among the likely ones.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp932", "latin_1"]
SEPARATORS = ["\t", ";", "|", ",", " "]


class Grid(NamedTuple):
    """`cells` are by line number. Parquet keeps its headers and types, and any other format gives
    text in numbered columns.

    `decimal_point` says whether `1.234` is sure to have one. `ends_line` says of a text file
    whether its last line ends with a line break.
    """

    cells: pd.DataFrame
    decimal_point: bool = True
    ends_line: bool | None = None


def read_cells(path: Path, sheet: str | None, encoding: str | None) -> Grid:
    try:
        _within_limit(path.stat().st_size)
        return _parse(path.read_bytes(), sheet, encoding)
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None
    except (zipfile.BadZipFile, CalamineError, pa.ArrowException, csv.Error, RuntimeError) as error:
        raise InputError(f"the file cannot be read: {error}") from None


def _within_limit(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it is {size / 2**30:.1f} GiB unpacked; the limit is 2 GiB, so split it")


def _parse(content: bytes, sheet: str | None, encoding: str | None, in_zip: bool = False) -> Grid:
    if content.startswith(b"PAR1"):
        return Grid(_parquet(content))
    if content.startswith(b"\xd0\xcf\x11\xe0"):  # An .xls workbook.
        return Grid(_workbook(content, sheet))
    if not content.startswith(b"PK\x03\x04"):
        return _text(content, encoding)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _within_limit(sum(member.file_size for member in archive.infolist()))
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return Grid(_workbook(content, sheet))
        if in_zip:
            raise InputError("it holds another zip; unpack it first")
        names = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
        tables = [name for name in names if name.lower().endswith((".csv", ".xlsx", ".parquet"))]
        member = archive.read(_choose("file", names if sheet else tables or names, sheet))
        return _parse(member, None, encoding, in_zip=True)


def _choose(what: str, names: list[str], wanted: str | None) -> str:
    if not names:
        raise InputError("it is empty")
    if wanted is None and len(names) > 1:
        raise InputError(f"it holds several {what}s; give --sheet with one of {', '.join(names)}")
    if wanted is not None and wanted not in names:
        raise InputError(f"--sheet: it has no {what} '{wanted}'; {suggest(wanted, names)}")
    return wanted or names[0]


def _parquet(content: bytes) -> pd.DataFrame:
    file = parquet.ParquetFile(pa.BufferReader(content))
    about = file.metadata
    stored = sum(about.row_group(number).total_byte_size for number in range(about.num_row_groups))
    _within_limit(max(stored, 8 * about.num_rows * about.num_columns))
    frame: pd.DataFrame = file.read().to_pandas()
    return frame


def _workbook(content: bytes, sheet: str | None) -> pd.DataFrame:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
    }
    # A cover or notes sheet is far shorter than the readings.
    longest = max((each.height for each in sheets.values()), default=0)
    names = [name for name, each in sheets.items() if sheet or 4 * each.height > longest]
    chosen = sheets[_choose("sheet", names, sheet)]
    _within_limit(8 * (chosen.total_height + 1) * (chosen.total_width + 1))
    rows = [list(map(_as_text, row)) for row in chosen.to_python(skip_empty_area=False)]
    return pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype="str")


def _as_text(cell: object) -> str:
    """Spreadsheets keep times as fractions of a day, so 01:00 can come back as 00:59:59.999."""
    half_second = timedelta(milliseconds=500)
    if isinstance(cell, datetime):
        return f"{cell + half_second:%Y-%m-%d %H:%M:%S}"
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _text(content: bytes, encoding: str | None) -> Grid:
    found = charset_normalizer.from_bytes(
        content,
        cp_isolation=[encoding] if encoding else ENCODINGS,
        threshold=1 if encoding else 0.5,
    ).best()
    if found is None:
        raise InputError("it is not CSV, XLSX or Parquet, or its text needs another --encoding")
    text = str(found).lstrip("\ufeff")
    lines = [line for line in text[: 2**21].splitlines()[:300] if any(map(str.isdigit, line))]
    # Titles come first and totals last, so the middle shows the table itself.
    sample = lines[len(lines) // 3 : len(lines) - len(lines) // 4]
    separator = _separator(sample)
    [(width, _)] = Counter(map(len, csv.reader(sample, delimiter=separator))).most_common(1)
    if width > MAX_COLUMNS:
        raise InputError(f"it has {width} columns; the limit is {MAX_COLUMNS}")

    ragged: dict[int, list[str]] = {}

    def keep(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number] = next(csv.reader([row.text], delimiter=separator))
        return "skip"

    names = [str(number) for number in range(width)]
    grid: pd.DataFrame = arrow_csv.read_csv(
        pa.BufferReader(text.encode()),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**23),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=keep,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    ).to_pandas()
    grid.columns = pd.RangeIndex(width)
    grid.index = pd.RangeIndex(1, len(grid) + len(ragged) + 1).difference(list(ragged))
    if ragged:
        others = pd.DataFrame([row[: 2 * width + 50] for row in ragged.values()], list(ragged))
        grid = pd.concat([grid, others.astype("str")]).sort_index().fillna("")
    return Grid(grid, separator == ",", text[-1000:].rstrip(" \t").endswith(("\n", "\r")))


def _separator(lines: list[str]) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = SEPARATORS  # A decimal comma is as regular as the semicolons around it.
    try:
        sample = re.sub(r'"[^"\n]*"|[\'"]', "_", "\n".join(lines))  # Quoted text is no guide.
        return sniffer.sniff(sample, "".join(SEPARATORS)).delimiter
    except csv.Error:
        raise InputError("it has no table of times and readings") from None
