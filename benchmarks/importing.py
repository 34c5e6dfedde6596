"""`nitlm import` on minute data with 30 columns, as a whole command, at two sizes.

    python benchmarks/importing.py

Prints time and peak memory for a tenth of a year and for a year, beside pandas reading the file.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WRITE = """
import sys, numpy as np, pandas as pd
times = pd.date_range("2023-01-01", periods=int(sys.argv[2]), freq="min", tz="Europe/Vienna")
values = np.random.default_rng(0).uniform(0, 100, (len(times), 30)).round(3)
table = pd.DataFrame(values, times.tz_localize(None), [f"Panel {n} (kW)" for n in range(30)])
table.to_csv(sys.argv[1], index_label="Time", sep=sys.argv[3], decimal=sys.argv[4])
"""
YEAR_MINUTES = 525_600


def measure(*command: object) -> tuple[float, float]:
    """Seconds and GiB."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss / 2**20


def main() -> None:
    nitlm = Path(sys.executable).with_name("nitlm")
    columns = [f"--column=Panel {n}=panel_{n}_kw" for n in range(30)]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NITLM_HOME"] = folder
        file = Path(folder) / "minutes.csv"
        cases = [(YEAR_MINUTES // 10, ",", "."), (YEAR_MINUTES, ",", "."), (YEAR_MINUTES, ";", ",")]
        for site, (rows, separator, mark) in enumerate(cases):
            measure(sys.executable, "-c", WRITE, file, rows, separator, mark)
            options = f"sep={separator!r}, decimal={mark!r}"
            read = f"import pandas; pandas.read_csv({str(file)!r}, {options})"
            floor_s, _ = measure(sys.executable, "-c", read)
            seconds, gib = measure(
                nitlm, "import", file, f"--site={site}", "--timezone=Europe/Vienna", *columns
            )
            print(
                f"{rows:>7,} rows, decimal '{mark}': {seconds:.1f} s and {gib:.2f} GiB; "
                f"{seconds / floor_s:.1f} times a bare read_csv"
            )


if __name__ == "__main__":
    main()
