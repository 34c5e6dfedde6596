"""`nitlm disaggregate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from nitlm_cli import options as o

if TYPE_CHECKING:
    from nitlm.measured.disaggregate import Disaggregated


def disaggregate(
    context: Context,
    file: Annotated[Path, Argument(help="The meter's readings, in any form that import reads.")],
    out: Annotated[Path, Option(help="The file to write: .csv, .xlsx or .parquet.")],
    site: Annotated[str | None, Option(help="Use this site's live model and history.")] = None,
    timezone: o.Timezone = None,
    area: o.Area = None,
    country: o.Country = None,
    kind: Annotated[
        str | None, Option(help="cooling or electricity, if the header is silent.")
    ] = None,
    report: Annotated[Path | None, Option(help="The report; else beside --out, as .html.")] = None,
    weather: Annotated[Path | None, Option(help="A table of weather for the same hours.")] = None,
    weather_column: o.Columns = None,
    column: o.Columns = None,
    time_column: o.TimeColumns = None,
    dates: o.Dates = None,
    stamps: o.Stamps = None,
    file_timezone: o.FileTimezone = None,
    decimal: o.Decimal = None,
    cumulative: o.Cumulative = None,
    events: o.Events = None,
    total_from_parts: o.TotalFromParts = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
) -> None:
    """Split a meter into hourly parts, with 90% intervals and a report. Nothing is stored.

    It needs no labels and no set-up, only --timezone; give --area and --country if you can.
    """
    from nitlm.files import check_target, replacing
    from nitlm.measured.disaggregate import disaggregate as split_file
    from nitlm.report import render_split
    from nitlm.writer import check_format, write_series
    from nitlm_cli.summary import print_export

    check_format(out)
    report = report or out.with_suffix(".html")
    check_target(out, "--out", file, weather)
    check_target(report, "--report", file, weather, out)
    done = split_file(
        file,
        site,
        o.read_options(context.params),
        weather,
        o.read_options({"column": weather_column, "dates": dates}),
        {"timezone": timezone, "area_m2": area, "country": country, "kind": kind},
    )
    with replacing(report) as draft:
        draft.write_text(render_split(done.split), encoding="utf-8", errors="replace")
        write_series(done.parts, out)
    print_export(done.export, done.details.timezone)
    _print_split(done)
    print(f"Written: {out}\nReport: {report}")


def _print_split(done: "Disaggregated") -> None:
    import pandas as pd

    from nitlm_cli.summary import LISTED, local
    from nitlm_cli.tables import print_table

    split, model, timezone = done.split, done.model, done.details.timezone
    for flag in done.suspects[:LISTED]:
        print(
            f"Left out, as a suspected {flag.kind}: {flag.series}, "
            f"{local(flag.first, timezone)} to {local(flag.last, timezone)}"
        )
    if len(done.suspects) > LISTED:
        print(f"More such stretches: {len(done.suspects) - LISTED}")
    if split.model == "pretrained":
        print(
            f"\nSplit with no labels, by the pretrained model, from "
            f"{', '.join(['the meter', *done.context])}"
        )
        if not split.area_m2:
            print("With no --area it is less accurate, and cannot notice a wrong unit.")
    else:
        first, last = (local(model[f"train_{end}_utc"], timezone)[:10] for end in ("first", "last"))
        print(
            f"\nSplit by model {model['id']}: {model['model']} on {model['inputs']} inputs, "
            f"trained on {first} to {last}"
        )
    for doubt in split.doubts:
        print(f"Unlike any building that the model was trained on: {doubt}.")
    if split.doubts:
        print("Those hours get no estimates.")
    if split.table[split.parts].count().any():
        energy = split.energy
        ranges = [f"{row.low_pct:.0f} to {row.high_pct:.0f}" for row in energy.itertuples()]
        table = energy.assign(range=ranges)
        headings = {"part": "part", "kwh": "kWh", "share_pct": "share %", "range": "range %"}
        if model.get("verdicts"):
            table = table.merge(pd.DataFrame(model["verdicts"]), "left", "part")
            headings |= {
                "verdict": "verdict",
                "pooled_mre_pct": "pooled MRE %\nin backtest",
                "lookup_pooled_mre_pct": "lookup's",
            }
        print_table(list(headings.values()), table[list(headings)].to_numpy().tolist(), digits=1)
    if (unfamiliar := split.table["unfamiliar"].sum()) and not split.doubts:
        print(
            f"{unfamiliar:,} of {split.table['unfamiliar'].count():,} hours lie outside the "
            "weather or load that the model was trained on. They are marked `unfamiliar`, and may "
            "be far less accurate."
        )
