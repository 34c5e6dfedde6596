"""The leaderboard that ends a sweep."""

from nitlm.results import ranking, view
from nitlm_cli.tables import print_table

COLUMNS = {
    "model": "model",
    "inputs": "inputs",
    "mre_pct": "weekly\nMRE %",
    "pooled_mre_pct": "pooled\nMRE %",
    "mae_w_m2": "MAE\nW/m²",
    "rmse_w_m2": "RMSE\nW/m²",
    "f_score": "F-score",
    "fit_s": "fit s",
}
SITES_LISTED = 20


def print_leaderboard(sites: list[str]) -> None:
    board = view("leaderboard", site=sites)
    for (protocol, part), ranks in ranking(board).groupby(["protocol", "part"]):
        rows = board[(board["protocol"] == protocol) & (board["part"] == part)]
        count = ranks["sites"].max()
        where = f"mean of {count} sites" if len(set(rows["site"])) > 1 else rows["site"].iloc[0]
        print(f"\nLeaderboard for {part}, {protocol}, {where}")
        print(f"Weather: {'; '.join(rows['station'].dropna().unique())}")
        print_table(list(COLUMNS.values()), ranks[list(COLUMNS)].to_numpy().tolist(), digits=2)
        if 1 < count <= SITES_LISTED:
            best = rows.sort_values("mre_pct").drop_duplicates("site")
            best = best.sort_values(["building", "floor"])
            print()
            print_table(
                ["site", "pattern", "best model", "inputs", "weekly MRE %", "lookup's"],
                best[["site", "pattern", "model", "inputs", "mre_pct", "lookup_mre_pct"]]
                .to_numpy()
                .tolist(),
                digits=1,
            )
