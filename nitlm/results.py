"""The store's views as DataFrames."""

from collections.abc import Collection

import pandas as pd
from sqlalchemy import column, literal_column, select, table

from nitlm.store.database import reading
from nitlm.store.rows import read_frame

Filter = str | Collection[str] | None
_NUMBERS = r"_(kw|kwh|pct|m2|s|mib)$|^(precision|recall|f_score|value)$"


def view(name: str, **filters: Filter) -> pd.DataFrame:
    """A view's rows where each named column has the value, or one of the values, given."""
    query = select(literal_column("*")).select_from(table(name))  # type: ignore[var-annotated]
    for key, wanted in filters.items():
        if wanted is not None:
            query = query.where(column(key).in_([wanted] if isinstance(wanted, str) else wanted))
    with reading() as connection:
        frame = read_frame(connection, query)
    return frame.astype(dict.fromkeys(frame.filter(regex=_NUMBERS), float))


def ranking(leaderboard: pd.DataFrame) -> pd.DataFrame:
    """Means over sites, best first, on the sites where every model has a result."""
    contest = ["study", "protocol", "part"]
    entrants = leaderboard.groupby([*contest, "site"])["model"].transform("size")
    complete = leaderboard[
        entrants == entrants.groupby([leaderboard[c] for c in contest]).transform("max")
    ]
    scores = ["mre_pct", "lookup_mre_pct", "pooled_mre_pct", "lookup_pooled_mre_pct"]
    scores += ["mae_w_m2", "rmse_w_m2", "f_score", "fit_s", "inference_s"]
    means = complete.groupby([*contest, "model", "inputs"]).agg(
        sites=("site", "size"), **{name: (name, "mean") for name in scores}
    )
    return means.reset_index().sort_values([*contest, "mre_pct"], ignore_index=True)
