"""The upgrade parts the rankings that mixed settings, and leaves each of them whole."""

import pytest

from nitlm.results import Results, view
from tests.support.exports import run_retrain
from tests.support.studies import rows, value

SWEPT = "forest.trees=10, network.steps=20, train_days=14"


def rankings(site):
    """For each study: its settings, its models, and how many weeks they are ranked on."""
    board = view("leaderboard", site=site)
    assert board["lookup_mre_pct"].notna().all()
    return {
        study: (*set(own["run_settings"]), sorted(set(own["model"])), *set(own["weeks"]))
        for study, own in board.groupby("study")
    }


def test_each_ranking_has_its_own_settings_lookup_and_weeks(mixed_rankings):
    apart = {"measured (defaults)": ("defaults", ["extra-trees", "lookup"], 3)}
    assert rankings("reused") == {
        "measured": ("last_day=2024-12-31", ["extra-trees", "lookup", "rf"], 3)
    }
    assert rankings("fewer-trees") == apart | {"measured": ("forest.trees=20", ["lookup", "rf"], 3)}
    assert rankings("shorter") == apart | {
        "measured": ("first_day=2024-07-01", ["lookup", "rf"], 1)
    }
    swept = rankings("small/B-2F")
    assert swept["small"] == (SWEPT, ["lookup", "rf"], 2)
    assert swept["small (defaults)"][:2] == ("defaults", ["extra-trees", "lookup"])

    # The three sites have the same readings, and the release ranked `reused` on all three weeks.
    def figures(site, study):
        board = view("leaderboard", site=site, study=study, model=["extra-trees", "lookup"])
        numbers = board.sort_values(["model", "part"]).select_dtypes(float)
        return numbers.dropna(axis="columns").to_numpy()

    for site in ("fewer-trees", "shorter"):
        assert figures(site, *apart) == pytest.approx(figures("reused", "measured"))
    verdicts = Results.load(*apart).verdicts
    assert set(zip(verdicts["site"], verdicts["weeks"], strict=True)) == {
        ("fewer-trees", 3),
        ("shorter", 3),
    }

    run_retrain("reused")
    best = "SELECT model FROM leaderboard WHERE site = 'reused' GROUP BY 1 ORDER BY avg(mre_pct)"
    assert value("SELECT model FROM live_models") == rows(best)[0][0] == "extra-trees"
