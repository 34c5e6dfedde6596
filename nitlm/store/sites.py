"""Sites and their readings. A source, such as one simulation, is stored once and can be shared."""

from collections.abc import Collection, Mapping

import pandas as pd
from sqlalchemy import Connection, select

from nitlm.store import results, tables
from nitlm.store.rows import claim, insert, read_frame, write_frame


def store_source(
    connection: Connection,
    fingerprint: str,
    run_id: int,
    readings: pd.DataFrame,
    details: Mapping[str, object],
) -> int:
    """Store a table with a column for each series. A missing value gets no row."""
    source_id, new = claim(
        connection, tables.source, fingerprint=fingerprint, run_id=run_id, details=details
    )
    if new:
        long = readings.sort_index(axis="columns").melt(var_name="series", ignore_index=False)
        rows = long.dropna().reset_index(names="time_utc").assign(source_id=source_id)
        write_frame(connection, tables.reading, rows)
    return source_id


def load_readings(connection: Connection, source_ids: Collection[int]) -> pd.DataFrame:
    reading = tables.reading.c
    query = select(reading.series, reading.time_utc, reading.value)
    long = read_frame(connection, query.where(reading.source_id.in_(source_ids)))
    return long.pivot(index="time_utc", columns="series", values="value").rename_axis(columns=None)


def define_site(
    connection: Connection, source_ids: Collection[int], name: str, **attributes: object
) -> int:
    """Create or update a site. If it loses a source, its results are no longer current."""
    statement = insert(connection, tables.site).values(name=name, **attributes)
    upsert = statement.on_conflict_do_update(index_elements=["name"], set_=attributes)
    site_id: int = connection.execute(upsert.returning(tables.site.c.id)).scalar_one()
    before = site_sources(connection, site_id)
    if before != set(source_ids):
        _unlink(connection, site_id)
        links = [{"site_id": site_id, "source_id": source_id} for source_id in source_ids]
        connection.execute(tables.site_source.insert(), links)
        if not before <= set(source_ids):
            results.retire(connection, tables.result.c.site_id == site_id)
    return site_id


def site_sources(connection: Connection, site_id: int) -> set[int]:
    link = tables.site_source.c
    return set(connection.scalars(select(link.source_id).where(link.site_id == site_id)))


def source_fingerprints(connection: Connection, source_ids: Collection[int]) -> frozenset[str]:
    source = tables.source.c
    return frozenset(
        connection.scalars(select(source.fingerprint).where(source.id.in_(source_ids)))
    )


def retire_other_sites(connection: Connection, study: str, names: Collection[str]) -> None:
    """Take out of the views the sites that a study no longer has."""
    site = tables.site.c
    kept = set(names)
    for row in connection.execute(select(site.id, site.name).where(site.study == study)).all():
        if row.name not in kept:
            _unlink(connection, row.id)
            results.retire(connection, tables.result.c.site_id == row.id)


def _unlink(connection: Connection, site_id: int) -> None:
    connection.execute(tables.site_source.delete().where(tables.site_source.c.site_id == site_id))
