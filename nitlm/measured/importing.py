"""Putting an export's readings into a site."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Connection, bindparam

from nitlm import quality
from nitlm.caveats import count
from nitlm.errors import InputError
from nitlm.measured import flagging, layouts
from nitlm.measured.change import changing, details_for
from nitlm.measured.layouts import Source
from nitlm.reader.options import ReadOptions
from nitlm.reader.read import Export
from nitlm.series import TOTALS
from nitlm.store import flags, sites, tables, uploads
from nitlm.store.database import reading
from nitlm.store.rows import stored_time
from nitlm.study.site_details import SiteDetails, kind_of

_BY_HAND = "import it by hand"


class Arrival(NamedTuple):
    """When a file came into an inbox, in seconds since 1970, and whether it took the place of one
    with the same name. `withdrawn` are the times of later files whose word no longer counts."""

    time_s: float
    is_update: bool
    withdrawn: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Imported:
    """`added` and `replaced` mark the export's readings. `flags` are those within its period.

    `omissions` say what was in the file and is not in the store. The file `is_unfinished` if
    importing it again may mend that, once the site has been told more.
    """

    site: str
    details: SiteDetails
    export: Export
    added: pd.DataFrame
    replaced: pd.DataFrame
    flags: pd.DataFrame
    stale_weeks: int
    has_meter: bool
    omissions: list[str]
    is_unfinished: bool

    @property
    def replacements(self) -> list[str]:
        return [f"replaced {hours}" for hours in _in_words(self.replaced, self.details.timezone)]


def _in_words(marks: pd.DataFrame, timezone: str) -> Iterator[str]:
    """The marked hours and their series, if there are any."""
    hours = pd.DatetimeIndex(marks.index[marks.any(axis="columns")]).tz_convert(timezone)
    if len(hours):
        series = ", ".join(marks.columns[marks.any()])
        first, last = (f"{hour:%Y-%m-%d %H:%M}" for hour in hours[[0, -1]])
        yield f"{count(hours)} of {series}, from {first} to {last}"


def _until_now(export: Export, timezone: str) -> tuple[Export, list[str]]:
    """The export without its readings from the future, and a sentence on those if it has any."""
    now, read = pd.Timestamp.now("UTC"), export.readings.notna()
    refused = [
        f"refused {hours}, which are in the future"
        for hours in _in_words(read[read.index > now], timezone)
    ]
    if not refused:
        return export, []
    if (last := export.readings[:now].last_valid_index()) is None:
        raise InputError(f"{export.name}: {refused[0]}; check its dates, and --dates")
    kept = replace(export, readings=export.readings[:last], cut_short=export.cut_short[:last])
    return kept, refused


def _refuse_another_meter(
    export: Export, old: pd.DataFrame, replaced: pd.DataFrame, is_update: bool
) -> None:
    """Many systems export every point under the same headers, so memory must not overwrite.

    A file that takes another's name may correct it, if it has several series or only a new scale.
    """
    for series in (name for name in replaced.columns if replaced[name].sum() >= 12):
        after, before = (table[series][replaced[series]].abs() for table in (export.readings, old))
        is_rescaled = np.allclose(after * before.sum(), before * after.sum(), rtol=0.02)
        if is_update and (is_rescaled or len(export.accounts) > 1):
            continue
        if not before.sum() / 1.5 <= after.sum() <= 1.5 * before.sum():
            raise InputError(
                f"{export.name}: it would replace {replaced[series].sum()} hours of {series} with "
                "very different values, as another meter's file would; say what it is "
                "with --column"
            )


def import_file(
    source: Source,
    name: str,
    options: ReadOptions | None = None,
    details: Mapping[str, object] | None = None,
    arrival: Arrival | None = None,
) -> Imported:
    """Create the site if need be. An hour that the file lacks keeps what it had.

    A file with no `arrival` is imported by hand, and so is the latest word on its hours.
    """
    options, by_hand = options or ReadOptions(), arrival is None
    arrived_s, is_update, withdrawn = arrival or Arrival(time.time(), False)
    with reading() as connection:
        stored = sites.find(connection, name)
    wanted = details_for(name, stored, details or {})
    zone = wanted.timezone
    # Once a site has a meter, a lone column in a new layout may as well be a sub-meter.
    has_meter = stored and stored.details.kind
    lone_series = None if has_meter else TOTALS[wanted.kind] if wanted.kind else ""
    table, export = layouts.read_for_site(source, stored, zone, options, lone_series, not by_hand)
    export, omissions = _until_now(export, zone)

    with changing(name, details, create=True) as change:
        connection, site_id = change.connection, change.site.id
        held = sites.load_readings(connection, change.site)
        new, old = export.readings, held.reindex_like(export.readings)
        added, whole = new.notna() & old.isna(), new.notna() & ~export.cut_short
        differs = whole & old.notna() & ~np.isclose(new, old, rtol=1e-9)
        later = uploads.read_later(connection, site_id, arrived_s, new, withdrawn)
        outdated = differs & (not by_hand) & later
        replaced = differs & ~outdated
        unsure = replaced & False
        if table.ends_line is False:
            # Its last number may be cut off. Only a file that corrects other hours is believed.
            is_last = (new.index == new.index[-1])[:, None]
            unsure = replaced & is_last & (not (replaced & ~is_last).any(axis=None))
            replaced, whole = replaced & ~unsure, whole & ~is_last
        merged = new.where(added | replaced).combine_first(held).dropna(how="all")
        change.details = change.details.model_copy(
            update={"kind": change.details.kind or kind_of(merged)}
        )
        if export.options.columns and not options.columns:
            _refuse_another_meter(export, old, replaced, is_update)
        memory = layouts.to_remember(
            change.layouts.get(table.layout, {}), table, export, held, by_hand
        )
        change.layouts[table.layout] = memory
        if opening := {k: v for k, v in options.given.items() if k in ("sheet", "encoding")}:
            change.layouts[layouts.file_type(source)] = opening

        if (changed := (added | replaced).any(axis="columns")).any():
            _write(connection, site_id, new.where(added | replaced), replaced)
            sites.set_months(connection, site_id, zone)
            flagging.check(connection, site_id, merged, zone, new.index[changed][0])
        counts = {"added": int(added.sum().sum()), "replaced": int(replaced.sum().sum())}
        uploads.add(
            connection, site_id, whole, arrived_s=arrived_s, **_about(source, export), **counts
        )
        if not outdated.any(axis=None):
            flagging.flag_conflicts(connection, site_id, export)
        found = flags.listed(connection, site_id)

    omissions += [
        f"kept what a later file gave for {hours}; to use this file instead, {_BY_HAND}"
        for hours in _in_words(outdated, zone)
    ]
    omissions += [
        f"kept what it had for {hours}, since the file's last line may be cut off; if it is "
        "whole, end it with a line break"
        for hours in _in_words(unsure, zone)
    ]
    if by_hand and layouts.is_cut_off(stored, table):
        omissions.append("its last line has no line break, so check that it is whole")
    unfinished = []
    if not by_hand:
        omissions += _unread(export)
        if layouts.is_cut_off(stored, table):
            unfinished.append(
                f"left out its last line, which is cut off; if it is whole, {_BY_HAND}"
            )
        if memory[layouts.UNCHECKED] and export.unused:
            columns = ", ".join(export.unused)
            unfinished.append(
                f"did not read {columns}; {_BY_HAND} once, with any --column it needs"
            )
    within = (found["last_utc"] >= new.index[0]) & (found["first_utc"] <= new.index[-1])
    found = found[within & found["series"].isin(new.columns)]
    metered = any(total in merged and merged[total].count() for total in TOTALS.values())
    return Imported(
        name,
        change.details,
        export,
        added,
        replaced,
        found,
        change.stale_weeks,
        metered,
        omissions + unfinished,
        bool(unfinished),
    )


def _unread(export: Export) -> Iterator[str]:
    """What an import by hand shows in its table, and nobody sees of a file in an inbox."""
    if empty := list(export.readings.columns[export.readings.isna().all()]):
        yield f"found no readings of {', '.join(empty)}"
    if lines := export.skipped_lines:
        yield f"skipped lines that have no time: {len(lines):,}, from line {lines[0]}"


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


def _about(source: Source, export: Export) -> dict[str, object]:
    if isinstance(source, pd.DataFrame):
        digest, modified_ns = hashlib.sha256(export.readings.to_numpy().tobytes()), None
    else:
        with Path(source).expanduser().open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
            modified_ns = os.fstat(file.fileno()).st_mtime_ns
    name = Path(export.name).name.encode(errors="backslashreplace").decode()
    return {
        "name": name,
        "sha256": digest.hexdigest(),
        "modified_ns": modified_ns,
        "options": export.options.given,
    }
