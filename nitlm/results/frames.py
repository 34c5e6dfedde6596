"""The store's views and records as DataFrames."""

from collections.abc import Collection
from typing import Any

import pandas as pd
from sqlalchemy import ColumnElement, column, func, literal_column, select, table

from nitlm.pipeline.runs import load_run
from nitlm.series import TOTALS, parts_among
from nitlm.store import tables
from nitlm.store.database import reading
from nitlm.store.rows import read_frame
from nitlm.study.experiment import MEASURED

Filter = str | Collection[str] | None
_NUMBERS = r"_(kw|kwh|pct|m2|s|mib)$|^(precision|recall|f_score|value)$"


def view(name: str, columns: Collection[str] = ("*",), **filters: Filter) -> pd.DataFrame:
    """A view's rows where each named column has the value, or one of the values, given."""
    chosen: list[Any] = [literal_column(c) if c == "*" else column(c) for c in columns]
    query = select(*chosen)
    for key, wanted in filters.items():
        if wanted is not None:
            query = query.where(column(key).in_([wanted] if isinstance(wanted, str) else wanted))
    with reading() as connection:
        frame = read_frame(connection, query.select_from(table(name)))
    # A column of nulls has no type of its own.
    return frame.astype(dict.fromkeys(frame.filter(regex=_NUMBERS), float))


def all_sites(*conditions: ColumnElement[bool]) -> pd.DataFrame:
    """By name, without those that their study has dropped."""
    site = tables.site.c
    columns = [
        each
        for each in site
        if each.name not in ("id", "version", "details", "layouts", "chosen_with")
    ]
    query = select(*columns).where(site.id.in_(select(tables.site_source.c.site_id)), *conditions)
    with reading() as connection:
        frame = read_frame(connection, query.order_by(site.study, site.id))
    return frame.astype({"area_m2": float}).set_index("name").rename_axis("site")


def scored_sites() -> pd.DataFrame:
    result = tables.result.c
    return all_sites(tables.site.c.id.in_(select(result.site_id).where(result.is_current)))


def metered_sites(with_labels: bool = False) -> list[str]:
    """The measured sites that have a meter, and if asked something to learn its parts from."""
    kinds = all_sites(tables.site.c.study == MEASURED)["kind"]
    series = coverage(list(kinds.index)).groupby("site")["series"].agg(set)
    return [
        str(name)
        for name, own in series.items()
        for kind in [kinds[str(name)]]
        if TOTALS[kind] in own
        and (
            not with_labels or parts_among(kind, own) or (kind == "cooling" and "occupants" in own)
        )
    ]


def coverage(names: Collection[str] | None = None) -> pd.DataFrame:
    """For each site and series: the first and last hour read, the hours between that were, and
    the sum of the values, which for a power is kWh."""
    site, row = tables.site.c, tables.reading.c
    query = (
        select(
            site.name.label("site"),
            row.series,
            func.min(row.time_utc).label("first_utc"),
            func.max(row.time_utc).label("last_utc"),
            func.count().label("hours"),
            func.sum(row.value).label("sum"),
        )
        .join_from(tables.site, tables.site_source)
        .join(tables.reading, row.source_id == tables.site_source.c.source_id)
        .group_by(site.name, row.series)
        .order_by(site.name, row.series)
    )
    with reading() as connection:
        frame = read_frame(
            connection, query if names is None else query.where(site.name.in_(names))
        )
    span = (frame["last_utc"] - frame["first_utc"]).dt.total_seconds() / 3600 + 1
    return frame.assign(coverage_pct=100 * frame["hours"] / span)


def runs(studies: Collection[str], run_ids: Collection[int]) -> pd.DataFrame:
    """The runs named, and the latest of each study."""
    run = tables.run.c
    latest = select(func.max(run.id)).where(run.study.in_(studies)).group_by(run.study)
    query = select(tables.run).where(run.id.in_(run_ids) | run.id.in_(latest)).order_by(run.id)
    with reading() as connection:
        return read_frame(connection, query).set_index("id").rename_axis("run_id")


def failures(studies: Collection[str]) -> pd.DataFrame:
    """Failures that no later run has made good by giving the site a result, or by completing."""
    failure, result, run = tables.failure.c, tables.result.c, tables.run.c
    made_good = (
        select(result.id)
        .join(tables.site)
        .where(
            tables.site.c.name == failure.site, result.is_current, result.run_id > failure.run_id
        )
    )
    latest = select(func.max(failure.id)).group_by(failure.site, failure.step).correlate(None)
    query = (
        select(failure.run_id, failure.site, failure.step, failure.message)
        .join(tables.run)
        .where(run.study.in_(studies), failure.id.in_(latest), ~made_good.exists())
        .order_by(failure.id)
    )
    completed = select(run.id).where(run.study.in_(studies), run.status == "completed")
    with reading() as connection:
        failed = read_frame(connection, query).astype({"site": "str"})
        later = connection.scalars(completed.where(run.id > min(failed["run_id"], default=0))).all()
    for run_id in later if len(failed) else ():
        redone = failed["site"].isin(list(load_run(run_id).sites)) & (failed["run_id"] < run_id)
        failed = failed[~redone]
    return failed
