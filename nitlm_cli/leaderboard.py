"""The leaderboard that ends a sweep."""

import pandas as pd

from nitlm.models import BASELINE
from nitlm.results import Results
from nitlm.results.scores import ENTRANT
from nitlm_cli.tables import print_table

RANKING = {
    "model": "model",
    "inputs": "inputs",
    "mre_pct": "weekly\nMRE %",
    "pooled_mre_pct": "pooled\nMRE %",
    "mae_w_m2": "MAE\nW/m²",
    "rmse_w_m2": "RMSE\nW/m²",
    "f_score": "F-score",
    "fit_s": "fit s",
}
BY_SITE = {
    "site": "site",
    "pattern": "pattern",
    "model": "best model",
    "inputs": "inputs",
    "mre_pct": "weekly MRE %",
    "lookup_mre_pct": "lookup's",
}
SITES_LISTED = 20


def print_leaderboard(results: Results) -> None:
    """In full for one part, and as a column for each where there are several."""
    sites = results.sites
    where = f"mean of {len(sites)} sites" if len(sites) > 1 else sites.index[0]
    print(f"\nWeather: {'; '.join(sites['station'].dropna().unique())}")
    for protocol, ranks in results.ranking.groupby("protocol"):
        if ranks["part"].nunique() > 1:
            print(f"\nLeaderboard, {protocol}, {where}: weekly (and pooled) MRE %")
            cells = ranks["mre_pct"].map("{:5.1f}".format)
            cells += ranks["pooled_mre_pct"].map(" ({:.1f})".format)
            table = ranks.assign(cell=cells).pivot(index=ENTRANT, columns="part", values="cell")
            order = ranks.groupby(ENTRANT)["mre_pct"].mean().sort_values().index
            table = table.reindex(order).reset_index()
            _print(table, {name: name for name in table.columns}, digits=1)
            continue
        print(f"\nLeaderboard for {ranks['part'].iloc[0]}, {protocol}, {where}")
        _print(ranks, RANKING, digits=2)
        board = results.leaderboard
        learnt = board[(board["protocol"] == protocol) & (board["model"] != BASELINE)]
        if len(learnt) and 1 < len(sites) <= SITES_LISTED:
            print()
            _print(learnt.sort_values("mre_pct").drop_duplicates("site").sort_index(), BY_SITE, 1)


def _print(table: pd.DataFrame, headings: dict[str, str], digits: int) -> None:
    print_table(list(headings.values()), table[list(headings)].to_numpy().tolist(), digits)
