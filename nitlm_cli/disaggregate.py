"""`nitlm disaggregate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from nitlm.errors import InputError
from nitlm_cli import options as o


def disaggregate(
    context: Context,
    file: Annotated[Path, Argument(help="The meter's readings, in any form that import reads.")],
    site: Annotated[str, Option(help="The site whose live model to use.")],
    out: Annotated[Path, Option(help="The file to write: .csv, .xlsx or .parquet.")],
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
    """Split new readings into their parts, hour by hour. Nothing is stored."""
    from nitlm.measured.disaggregate import disaggregate as split_file
    from nitlm.writer import check_format, write_series
    from nitlm_cli.summary import local, print_export
    from nitlm_cli.tables import print_table

    check_format(out)
    if out.exists() and any(
        given and given.exists() and out.samefile(given) for given in (file, weather)
    ):
        raise InputError(f"--out: {out} is also the input, which would be lost")
    weather_options = o.read_options({"column": weather_column, "dates": dates})
    split = split_file(file, site, o.read_options(context.params), weather, weather_options)
    write_series(split.parts, out)

    model, parts, timezone = split.model, split.parts, split.timezone
    print_export(split.export, timezone)
    first, last = (local(model[f"train_{end}_utc"], timezone)[:10] for end in ("first", "last"))
    print(
        f"\nSplit by model {model['id']}: {model['model']} on {model['inputs']} inputs, "
        f"trained on {first} to {last}"
    )
    energy_kwh = parts.sum()
    print_table(
        ["part", "kWh", "share %", "verdict", "pooled MRE %\nin backtest", "lookup's"],
        [
            [
                v["part"],
                energy_kwh[v["part"]],
                100 * energy_kwh[v["part"]] / (energy_kwh.iloc[0] or float("nan")),
                v["verdict"],
                v["pooled_mre_pct"],
                v["lookup_pooled_mre_pct"],
            ]
            for v in model["verdicts"]
            if v["part"] in parts
        ],
        digits=1,
    )
    if unfamiliar := parts["unfamiliar"].sum():
        print(
            f"{unfamiliar:,} of {parts['unfamiliar'].count():,} hours lie outside the weather or "
            "load that the model was trained on. They are marked `unfamiliar`, and may be far "
            "less accurate."
        )
    print(f"Written: {out}")
