"""A site's periods: what a part took between two times."""

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from nitlm.store import tables
from nitlm.store.rows import insert, read_frame, stored_time

period = tables.period.c
KEY = ["part", "start", "end"]


def load(connection: Connection, site_id: int) -> pd.DataFrame:
    """`part`, `start`, `end`, `kwh` and `arrived_s`, in that order of rows too."""
    query = select(*period[1:]).filter_by(site_id=site_id).order_by(*period[1:4])
    return read_frame(connection, query).rename(columns={"start_utc": "start", "end_utc": "end"})


def add(connection: Connection, site_id: int, new: pd.DataFrame, arrived_s: float) -> pd.DataFrame:
    """Store those that no later file has given. Return each with its `outcome`.

    That is `added`, `replaced`, `outdated`, or empty where the site already has it.
    """
    held = load(connection, site_id).set_index(KEY).reindex(pd.MultiIndex.from_frame(new[KEY]))
    old_kwh, is_later = held["kwh"].to_numpy(float), held["arrived_s"].to_numpy(float) > arrived_s
    causes = [np.isnan(old_kwh), np.isclose(new["kwh"], old_kwh, rtol=1e-9), is_later]
    rows = [
        {"part": part, "start_utc": stored_time(start), "end_utc": stored_time(end), "kwh": kwh}
        for part, start, end, kwh in new.loc[~is_later, [*KEY, "kwh"]].to_numpy()
    ]
    if rows:
        statement = insert(connection, tables.period).values(site_id=site_id, arrived_s=arrived_s)
        changes = {"kwh": statement.excluded.kwh, "arrived_s": statement.excluded.arrived_s}
        key = list(tables.period.primary_key)
        connection.execute(statement.on_conflict_do_update(index_elements=key, set_=changes), rows)
    return new.assign(outcome=np.select(causes, ["added", "", "outdated"], "replaced"))
