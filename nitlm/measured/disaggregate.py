"""Splitting a file of new readings with a site's live model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from nitlm import model_file
from nitlm.errors import InputError
from nitlm.measured.importing import read_for_site
from nitlm.reader.options import ReadOptions
from nitlm.reader.read import Export
from nitlm.series import TOTALS
from nitlm.store import live_models, sites
from nitlm.store.database import reading


@dataclass(frozen=True, eq=False)
class Split:
    """`parts` is `Splitter.table` for each hour of the file. `model` is its row in the store."""

    export: Export
    parts: pd.DataFrame
    model: dict[str, Any]
    timezone: str


def disaggregate(
    source: str | Path | pd.DataFrame,
    name: str,
    options: ReadOptions,
    weather: str | Path | None = None,
    weather_options: ReadOptions | None = None,
) -> Split:
    """The site's own readings give the hours before the file, and any weather that it lacks."""
    with reading() as connection:
        stored = sites.get(connection, name)
        model = live_models.live(connection, stored.id)
        if not model:
            raise InputError(f"{name} has no live model; run `nitlm retrain --site {name}`")
        known = sites.load(connection, stored).readings
    splitter, timezone = model_file.loads(model["content"]), stored.details.timezone
    total = TOTALS[splitter.kind]
    _, export = read_for_site(source, stored, timezone, options, total)
    new = export.readings
    if total not in new or not new[total].count():
        raise InputError(
            f'{export.name}: it has no readings of {total}; give --column "HEADER={total}"'
        )

    context = known[new.index[0] - pd.Timedelta(days=8) : new.index[-1]]
    if weather:
        _, outside = read_for_site(
            weather, stored, timezone, weather_options or ReadOptions(), None
        )
        context = outside.readings.drop(columns=total, errors="ignore").combine_first(context)
    readings = new.combine_first(context)
    readings.loc[new.index, total] = new[total]  # A gap in the file stays one.
    details = stored.details.model_copy(update={"kind": splitter.kind})
    try:
        return Split(export, splitter.table(details.site(readings), new.index), model, timezone)
    except InputError as error:
        raise InputError(
            f"{export.name}: {error}. Give --weather FILE, import the weather into the site, or "
            f"run `nitlm retrain --site {name} --inputs calendar`"
        ) from None
