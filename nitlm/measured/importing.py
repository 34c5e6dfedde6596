"""Putting an export's readings into a site."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from sqlalchemy import Connection, bindparam

from nitlm import quality
from nitlm.errors import InputError
from nitlm.measured.change import changing, details_for
from nitlm.reader.options import ReadOptions
from nitlm.reader.read import Export, read_export
from nitlm.reader.table import Table, read_table
from nitlm.series import TOTALS
from nitlm.store import flags, sites, tables
from nitlm.store.database import reading
from nitlm.store.rows import stored_time
from nitlm.store.sites import StoredSite
from nitlm.study.site_details import SiteDetails, kind_of

DUPLICATE = "duplicate"
# Kept with a layout's options.
MEMBERS, SHARED = "members", "shared"


@dataclass(frozen=True, eq=False)
class Imported:
    """`added` and `replaced` mark the export's readings. `flags` are those within its period."""

    site: str
    details: SiteDetails
    export: Export
    added: pd.DataFrame
    replaced: pd.DataFrame
    flags: pd.DataFrame
    stale_weeks: int
    has_meter: bool


def read_for_site(
    source: str | Path | pd.DataFrame,
    stored: StoredSite | None,
    timezone: str,
    options: ReadOptions,
    lone_series: str | None,
) -> tuple[Table, Export]:
    """Read a file with what the site remembers of its layout."""
    layouts = stored.layouts if stored else {}
    # These two are needed to see the layout at all, so they are remembered by type of file.
    opening = layouts.get(_file_type(source), {}) | options.given
    opened = ReadOptions.model_validate({key: opening.get(key) for key in ("sheet", "encoding")})
    try:
        table = read_table(source, options.sheet, options.encoding)
        known = table.layout in layouts or opened.given.items() <= options.given.items()
    except InputError:
        known = False
    if not known:
        table = read_table(source, opened.sheet, opened.encoding)
    remembered = dict(layouts.get(table.layout, {}))
    members = cast(dict[str, list[str]], remembered.pop(MEMBERS, {}))
    if remembered.pop(SHARED, False) and not options.columns:
        raise InputError(
            f"{table.name}: files with these headers have fed different series; give --column"
        )
    return table, read_export(table, timezone, options, lone_series, remembered, members)


def _memory(before: Mapping[str, object], export: Export, held: pd.DataFrame) -> dict[str, object]:
    """What to remember of a layout, and whether its columns have meant different things."""
    members = {name: account.columns for name, account in export.accounts.items()}
    if export.options.total_from_parts:
        del members[TOTALS["electricity"]]
    earlier = cast(dict[str, list[str]], before.get(MEMBERS, {}))
    columns = {column for each in members.values() for column in each}
    moved = any(
        name in held and name not in members and columns & set(old) for name, old in earlier.items()
    )
    absent = {name: earlier[name] for name in export.readings.columns if name in earlier}
    return export.options.given | {
        MEMBERS: absent | members,
        SHARED: bool(moved or before.get(SHARED)),
    }


def _refuse_another_meter(export: Export, old: pd.DataFrame, replaced: pd.DataFrame) -> None:
    """Many systems export every point under the same headers, so memory must not overwrite."""
    for series in (name for name in replaced.columns if replaced[name].sum() >= 12):
        new_sum, old_sum = (
            table[series][replaced[series]].abs().sum() for table in (export.readings, old)
        )
        if not old_sum / 1.5 <= new_sum <= 1.5 * old_sum:
            raise InputError(
                f"{export.name}: it would replace {replaced[series].sum()} hours of {series} with "
                "very different values, as another meter's file would; say what it is "
                "with --column"
            )


def _file_type(source: str | Path | pd.DataFrame) -> str:
    return "" if isinstance(source, pd.DataFrame) else Path(source).suffix.lower()


def import_file(
    source: str | Path | pd.DataFrame,
    name: str,
    options: ReadOptions | None = None,
    details: Mapping[str, object] | None = None,
) -> Imported:
    """Create the site if need be. An hour that the file lacks keeps what it had."""
    options = options or ReadOptions()
    with reading() as connection:
        stored = sites.find(connection, name)
    wanted = details_for(name, stored, details or {})
    # Once a site has a meter, a lone column in a new layout may as well be a sub-meter.
    has_meter = stored and stored.details.kind
    lone_series = None if has_meter else TOTALS[wanted.kind] if wanted.kind else ""
    table, export = read_for_site(source, stored, wanted.timezone, options, lone_series)

    with changing(name, details, create=True) as change:
        connection, site_id = change.connection, change.site.id
        held = sites.load_readings(connection, site_id)
        new, old = export.readings, held.reindex_like(export.readings)
        added = new.notna() & old.isna()
        replaced = new.notna() & old.notna() & ~np.isclose(new, old, rtol=1e-9) & ~export.cut_short
        merged = new.where(added | replaced).combine_first(held).dropna(how="all")
        change.details = change.details.model_copy(
            update={"kind": change.details.kind or kind_of(merged)}
        )
        if export.options.columns and not options.columns:
            _refuse_another_meter(export, old, replaced)
        change.layouts[table.layout] = _memory(change.layouts.get(table.layout, {}), export, held)
        if opening := {k: v for k, v in options.given.items() if k in ("sheet", "encoding")}:
            change.layouts[_file_type(source)] = opening

        if (added | replaced).any(axis=None):
            _write(connection, site_id, new.where(added | replaced), replaced)
            sites.set_months(connection, site_id, wanted.timezone)
            flags.replace(
                connection, site_id, quality.suspects(merged, wanted.timezone), quality.KINDS
            )
            _record(connection, site_id, source, export, added, replaced)
        _flag_conflicts(connection, site_id, export)
        found = flags.listed(connection, site_id)
    within = (found["last_utc"] >= new.index[0]) & (found["first_utc"] <= new.index[-1])
    found = found[within & found["series"].isin(new.columns)]
    metered = any(total in merged and merged[total].count() for total in TOTALS.values())
    return Imported(
        name, change.details, export, added, replaced, found, change.stale_weeks, metered
    )


def _write(
    connection: Connection, site_id: int, readings: pd.DataFrame, replaced: pd.DataFrame
) -> None:
    [source_id] = sites.sources(connection, site_id)
    row = tables.reading.c
    stretches = [
        {"name": flag.series, "first": stored_time(flag.first), "last": stored_time(flag.last)}
        for series in replaced.columns
        for flag in quality.stretches(series, "", replaced[series])
    ]
    if stretches:
        hours = row.time_utc.between(bindparam("first"), bindparam("last"))
        old = tables.reading.delete().where(
            row.source_id == source_id, row.series == bindparam("name"), hours
        )
        connection.execute(old, stretches)
    sites.add_readings(connection, source_id, readings)


def _flag_conflicts(connection: Connection, site_id: int, export: Export) -> None:
    """This file has the last word on the hours that it reads."""
    hours = export.readings.index
    found = [
        flag
        for flag in flags.every(connection, site_id)
        if flag.kind == DUPLICATE
        and not (flag.series in export.accounts and hours[0] <= flag.first <= hours[-1])
    ]
    for series, account in export.accounts.items():
        marked = pd.Series(False, hours)
        for time in account.conflicts:
            marked[time - pd.Timedelta(seconds=3599) : time] = True
        found += quality.stretches(series, DUPLICATE, marked)
    flags.replace(connection, site_id, found, [DUPLICATE])


def _record(
    connection: Connection,
    site_id: int,
    source: str | Path | pd.DataFrame,
    export: Export,
    added: pd.DataFrame,
    replaced: pd.DataFrame,
) -> None:
    if isinstance(source, pd.DataFrame):
        digest = hashlib.sha256(export.readings.to_numpy().tobytes())
    else:
        with Path(source).expanduser().open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
    values = {
        "site_id": site_id,
        "imported_utc": stored_time(),
        "name": Path(export.name).name,
        "sha256": digest.hexdigest(),
        "options": export.options.given,
        "added": int(added.to_numpy().sum()),
        "replaced": int(replaced.to_numpy().sum()),
    }
    connection.execute(tables.upload.insert(), values)
