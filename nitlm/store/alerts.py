"""A site's alerts: one of each kind, from the latest run that looked for that kind."""

from collections.abc import Mapping

from sqlalchemy import Connection

from nitlm.store import tables


def replace(
    connection: Connection, run_id: int, site_id: int, messages: Mapping[str, str | None]
) -> None:
    """Set the alerts of these kinds, for a site that the caller has locked. Empty means none."""
    alert = tables.alert.c
    connection.execute(
        tables.alert.delete().where(alert.site_id == site_id, alert.kind.in_(list(messages)))
    )
    for kind, message in messages.items():
        if message:
            row = {"site_id": site_id, "run_id": run_id, "kind": kind, "message": message}
            connection.execute(tables.alert.insert(), row)
