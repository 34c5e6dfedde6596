"""Runs: what was asked for, with which inputs and versions, and what failed."""

import hashlib
from typing import Any, Literal

from sqlalchemy import Connection, Row, Text, cast, select

from nitlm.store import tables
from nitlm.store.rows import insert, stored_time

Status = Literal["running", "completed", "failed", "cancelled"]


def store_file(connection: Connection, name: str, content: bytes) -> str:
    sha256 = hashlib.sha256(content).hexdigest()
    statement = insert(connection, tables.input_file).on_conflict_do_nothing()
    connection.execute(statement, {"sha256": sha256, "name": name, "content": content})
    return sha256


def load_file(connection: Connection, sha256: str) -> Row[Any]:
    query = select(tables.input_file).where(tables.input_file.c.sha256 == sha256)
    return connection.execute(query).one()


def start_run(connection: Connection, **values: object) -> int:
    statement = tables.run.insert().values(status="running", started_utc=stored_time(), **values)
    return int(connection.execute(statement.returning(tables.run.c.id)).scalar_one())


def load_definition(connection: Connection, run_id: int) -> str:
    run = tables.run.c
    return connection.execute(
        select(cast(run.definition, Text)).where(run.id == run_id)
    ).scalar_one()


def run_files(connection: Connection, run_id: int, simulation: str, year: int) -> dict[str, str]:
    """The SHA-256 of each file that a simulation reads, by name."""
    file = tables.run_file.c
    query = select(file.name, file.sha256).filter_by(
        run_id=run_id, simulation=simulation, year=year
    )
    return {row.name: row.sha256 for row in connection.execute(query)}


def finish_run(connection: Connection, run_id: int, status: Status) -> None:
    update = tables.run.update().where(tables.run.c.id == run_id)
    connection.execute(update.values(status=status, finished_utc=stored_time()))


def add_failure(connection: Connection, run_id: int, site: str, step: str, message: str) -> None:
    values = {"run_id": run_id, "site": site, "step": step, "message": message}
    connection.execute(tables.failure.insert(), values)
