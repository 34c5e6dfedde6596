"""Writing hourly series in a form that the reader takes back with no options."""

from pathlib import Path

import pandas as pd

from nitlm.errors import InputError
from nitlm.files import replacing

FORMATS = (".csv", ".xlsx", ".parquet")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: the name should end in one of {', '.join(FORMATS)}")


def write_series(table: pd.DataFrame, path: Path) -> None:
    """`table` is indexed by local time. A workbook cannot hold the offset, so it has none."""
    check_format(path)
    table = table.rename_axis("time")
    with replacing(path) as draft:
        match path.suffix.lower():
            case ".csv":
                table.to_csv(draft, float_format="%.10g")
            case ".parquet":
                table.reset_index().to_parquet(draft, index=False)
            case _:
                with pd.ExcelWriter(
                    draft, engine="xlsxwriter", datetime_format="yyyy-mm-dd hh:mm"
                ) as book:
                    table.tz_localize(None).to_excel(book, sheet_name="parts", freeze_panes=(1, 1))
                    book.sheets["parts"].set_column(0, table.shape[1], 17)
