"""Running the Alembic migrations."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, text

from nitlm.errors import InputError
from nitlm.store.analysts import comment_views, grant_views
from nitlm.store.views import VIEWS

_ADVISORY_LOCK = int.from_bytes(b"nitlm")


def alembic_config(connection: Connection, version_table: str) -> Config:
    config = Config(attributes={"connection": connection, "version_table": version_table})
    scripts = str(Path(__file__).parent / "migrations")
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    return config


def upgrade(connection: Connection, version_table: str) -> None:
    """Migrate the tables and rebuild the views, in the caller's transaction, one at a time."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
    # In a database that is not ours yet, a view with one of our names is someone else's.
    if connection.dialect.has_table(connection, version_table):
        for name in VIEWS:
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
    try:
        command.upgrade(alembic_config(connection, version_table), "head")
    except CommandError as error:
        raise InputError(f"the database is from a newer nitlm; upgrade nitlm ({error})") from None
    for name, query in VIEWS.items():
        connection.execute(text(f"CREATE VIEW {name} AS {query}"))
    if connection.dialect.name == "postgresql":
        comment_views(connection)
        grant_views(connection)
