"""Stored reports. Each is of one run, and is found by the token in its link."""

from typing import Any

from sqlalchemy import Connection, Row, func, select, union

from nitlm.store import tables

report = tables.report.c


def find(connection: Connection, **key: object) -> Row[*tuple[Any, ...]] | None:
    """The latest report with these values."""
    query = select(tables.report).filter_by(**key).order_by(func.coalesce(report.run_id, 0).desc())
    return connection.execute(query.limit(1)).first()


def add(connection: Connection, **values: object) -> None:
    connection.execute(tables.report.insert().values(**values))


def fill(connection: Connection, token: str, gzipped: bytes) -> None:
    connection.execute(tables.report.update().filter_by(token=token).values(gzipped=gzipped))


def empty_those_of(connection: Connection, site_id: int) -> list[Row[*tuple[Any, ...]]]:
    """Empty every report that may show the site. Return the token, study and run of each."""
    site = connection.execute(select(tables.site).filter_by(id=site_id)).one()
    runs = union(
        select(tables.run_site.c.run_id).filter_by(site_id=site_id),
        select(tables.failure.c.run_id).filter_by(site=site.name),
    )
    # A report with no run does not say which sites it shows; a backtest's may show any.
    unknown = report.run_id.is_(None) & report.study.in_([site.study, "measured"])
    emptied = tables.report.update().where(report.run_id.in_(runs) | unknown).values(gzipped=None)
    return list(connection.execute(emptied.returning(report.token, report.study, report.run_id)))
