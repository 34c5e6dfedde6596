"""The store's views and records as DataFrames."""

from collections.abc import Collection
from typing import Any

import pandas as pd
from sqlalchemy import column, func, literal_column, select, table

from nitlm.store import tables
from nitlm.store.database import reading
from nitlm.store.rows import read_frame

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


def scored_sites() -> pd.DataFrame:
    """Every site that has a current result, by name."""
    site, result = tables.site.c, tables.result.c
    scored = select(result.site_id).where(result.is_current)
    query = select(tables.site).where(site.id.in_(scored))
    with reading() as connection:
        frame = read_frame(connection, query.order_by(site.study, site.id))
    return frame.drop(columns="id").set_index("name").rename_axis("site")


def runs(studies: Collection[str], run_ids: Collection[int]) -> pd.DataFrame:
    """The runs named, and the latest of each study."""
    run = tables.run.c
    latest = select(func.max(run.id)).where(run.study.in_(studies)).group_by(run.study)
    query = select(tables.run).where(run.id.in_(run_ids) | run.id.in_(latest)).order_by(run.id)
    with reading() as connection:
        return read_frame(connection, query).set_index("id").rename_axis("run_id")


def failures(studies: Collection[str]) -> pd.DataFrame:
    """Failures that no later run has made good by giving the site a result."""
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
    with reading() as connection:
        return read_frame(connection, query)
