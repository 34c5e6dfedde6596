"""The largest file that is read. `benchmarks.reader` measures the memory that it takes."""

from nitlm.errors import InputError

MAX_BYTES = 256 * 2**20
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 3_000_000, 20_000, 25_000_000
MAX_RAGGED_ROWS = 300_000  # Those with another number of cells than most have.


def check_bytes(size: int, most: int | None = None) -> None:
    if size > (most := most or MAX_BYTES):
        raise InputError(
            f"it is {size / 2**20:,.0f} MiB unpacked; the limit is {most / 2**20:,.0f} MiB, so "
            "split it"
        )


def check_shape(rows: int, columns: int) -> None:
    for what, count, most in (
        ("rows", rows, MAX_ROWS),
        ("columns", columns, MAX_COLUMNS),
        ("cells", rows * columns, MAX_CELLS),
    ):
        if count > most:
            raise InputError(f"it has {count:,} {what}; the limit is {most:,}, so split it")
