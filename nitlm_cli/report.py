"""`nitlm report`."""

from pathlib import Path
from typing import Annotated

from typer import Option


def report(
    site: Annotated[list[str] | None, Option(help="Only this site; repeatable.")] = None,
    study: Annotated[list[str] | None, Option(help="Only this study; repeatable.")] = None,
    out: Annotated[Path, Option(help="The file to write.")] = Path("nitlm-report.html"),
) -> None:
    """Write the stored results as one HTML file that works offline."""
    from nitlm.report import write_report
    from nitlm.results import Results

    write_report(Results.load(study or (), site or ()), out)
    print(f"Report: {out}")
