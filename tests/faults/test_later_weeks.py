"""A later week never changes an earlier score, and one bad row never stops the future."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nitlm import api, model_file, quality
from nitlm.errors import InputError
from nitlm.measured.disaggregate import disaggregate
from nitlm.measured.importing import import_file
from nitlm.pipeline import promotion
from nitlm.pipeline.backtest import load_site
from nitlm.report import render
from nitlm.results import Results, view
from nitlm.store import live_models, tables
from nitlm.store.database import reading, writing
from tests.support import exports
from tests.support.exports import DETAILS, building, run_retrain, run_weekly
from tests.support.faults import FILES, ZONE, backtest_run, by_hand, live_site, read
from tests.support.studies import rows, value

EARLY = "FROM weekly_scores WHERE week_start < '2024-07-01' ORDER BY model, part, week_start"
EARLY_SCORES = f"SELECT model, part, week_start, hours, mre_pct {EARLY}"
W06_12 = read("w06-12-doubled.csv") / 2


def flagged():
    found = view("flags")
    days = found["first_utc"].dt.tz_convert(ZONE).dt.strftime("%m-%d")
    return set(zip(found["series"], found["kind"], days, strict=True))


def trained_until():
    return view("live_models")["train_last_utc"].max().tz_convert(ZONE)


def scored_weeks(part="hvac_kw"):
    return value(f"SELECT weeks FROM leaderboard WHERE model = 'rf' AND part = '{part}'")


@pytest.mark.parametrize(
    ("first", "later", "flags", "weeks"),
    [
        ("five-weeks", read("w06-meter-quarter.csv"), {("electricity_kw", "mismatch", "07-01")}, 3),
        ("no-other", read("no-other-w06.csv"), set(), 4),
        (
            "five-weeks",
            read("w06-12-doubled.csv"),
            {
                (f"{name}_kw", "level shift", "07-01")
                for name in ("electricity", "lighting", "plug")
            },
            10,
        ),
        (
            "five-weeks",
            W06_12.assign(lighting_kw=W06_12["lighting_kw"] / 2),
            {("lighting_kw", "level shift", "07-01")},
            10,
        ),
        ("five-weeks", W06_12.assign(elevator_kw=1 + W06_12.index.hour / 24), set(), 9),
        ("five-weeks", 1000 * W06_12[:168], {("electricity_kw", "unit", "07-01")}, 3),
    ],
    ids=["quarter", "other", "tenant", "retrofit", "new sub-meter", "watts"],
)
def test_earlier_scores_stay(store, first, later, flags, weeks):
    by_hand(f"{first}.csv")
    backtest_run("s")
    before = rows(EARLY_SCORES)
    assert import_file(later, "s").stale_weeks == 0
    assert rows(EARLY_SCORES) == before
    backtest_run("s")
    assert rows(EARLY_SCORES) == before
    assert flagged() == flags
    assert scored_weeks() == weeks
    assert "What the load is made of" in render(Results.load())
    assert "labels stopped" not in run_weekly("s")


def test_a_load_that_no_sub_meter_covers_becomes_a_part_from_then_on():
    by_hand("no-other.csv")
    import_file(W06_12[: 3 * 168], "s")
    backtest_run("s")
    assert (scored_weeks(), scored_weeks("other_kw")) == (6, 2)


def test_no_model_learns_from_a_week_whose_parts_exceed_its_meter(store):
    live_site("rf")
    by_hand("w05.csv"), by_hand("w06-meter-quarter.csv")
    assert (
        "electricity_kw, mismatch, 2024-07-01 to 2024-07-07" in run_weekly("s")["readings left out"]
    )
    assert view("live_models")["train_last_utc"].max() == read("w05.csv").index[-1]


def test_a_lasting_change_is_reported_and_counts(store):
    import_file(FILES / "tenant-0805.csv", "s", details={"timezone": ZONE})
    assert flagged() == {("electricity_kw", "level shift", "08-05")}
    assert value("SELECT count(flag) FROM readings") == 0
    assert "new level since 2024-08-05" in run_weekly("s", models=["pretrained"])["change"]
    split = disaggregate(FILES / "tenant-0805.csv", details={"timezone": ZONE}).split
    assert len(split.estimated) == 2352
    assert (split.notes["2024-08-05":] == "level shift; no area").all()


@given(st.integers(0, 10**6), st.integers(1, 7))
def test_no_later_reading_changes_a_fault_in_an_earlier_week(seed, weeks):
    rng, table = np.random.default_rng(seed), building(56, "2024-03-04", seed)
    for _ in range(12):
        start, column = rng.integers(len(table)), rng.integers(table.shape[1])
        hours = slice(start, start + rng.choice([1, 2, 15, 60, 200, 900]))
        own = table.iloc[hours, column]
        table.iloc[hours, column] = [own * 9, own / 4, own * 1000, -own, np.nan, 0.0, 7.0][
            rng.integers(7)
        ]
    end = table.index[0] + pd.DateOffset(weeks=weeks)
    early = table[table.index < end].dropna(how="all").tz_convert("UTC")
    alone, with_later = (
        quality.without(early, quality.suspects(each, exports.ZONE))
        for each in (early, table.tz_convert("UTC"))
    )
    pd.testing.assert_frame_equal(alone, with_later)


def test_readings_from_the_future_are_refused(store, home):
    live_site()
    (home / "inbox/s").mkdir(parents=True)
    future = (FILES / "w05-future.csv").read_text().replace("2034", "2044")
    (home / "inbox/s/5.csv").write_text(future)
    assert "6 hours of" in (said := run_weekly("s")["file skipped"])
    assert "which are in the future" in said
    shutil.copy(FILES / "w06.csv", home / "inbox/s")
    run_weekly("s")
    assert trained_until() == read("w06.csv").index[-1]
    assert flagged() == set()
    with pytest.raises(InputError, match="in the future"):
        import_file(building(2, "2090-01-01"), "s")


@pytest.mark.parametrize("year", ["2025", "2014"])
def test_a_mistyped_year_does_not_stop_retraining(tmp_path, year):
    live_site()
    (tmp_path / "5.csv").write_text((FILES / "w05-future.csv").read_text().replace("2034", year))
    for file in (tmp_path / "5.csv", "w06.csv"):
        by_hand(file)
        run_weekly("s")
    assert trained_until() == read("w06.csv").index[-1]
    assert "stuck" not in set(view("flags")["kind"])


def test_a_challenger_is_judged_as_it_would_be_served(monkeypatch):
    table = building(84)
    import_file(table[:-168], "hq", details=DETAILS | {"area_m2": 5000})
    run_weekly("hq", models=["finetuned"], inputs=["weather"], train_days=14)
    import_file(table, "hq")
    judged, error_as_served = [], promotion.error_as_served
    monkeypatch.setattr(
        promotion, "error_as_served", lambda *a: judged.append(error_as_served(*a)) or judged[-1]
    )
    run_weekly("hq", train_days=14)
    served = view("estimates", protocol="live", model="finetuned")
    held_back = served[served["time_utc"] >= table.index[-72]]
    assert judged[-1] == pytest.approx(
        (held_back["estimate_kw"] - held_back["actual_kw"]).abs().mean()
    )


def spoil(model_id):
    with writing() as connection:
        content = live_models.load(connection, model_id).content.replace(b'"gate"', b'"gone"')
        connection.execute(
            tables.live_model.update().filter_by(id=model_id).values(content=content)
        )


def test_a_live_model_that_cannot_run_is_replaced(store):
    live_site("rf")
    by_hand("w05.csv")
    run_weekly("s")
    served = rows("SELECT * FROM estimates WHERE protocol = 'live' ORDER BY model, part, time_utc")
    spoil(1), spoil(2)
    with pytest.raises(InputError, match=r"rf model cannot run.*nitlm weekly"):
        disaggregate(FILES / "meter.csv", "s")
    assert "No estimates, because" in Results.load().site("s").served().refusal

    import_file(read("w05.csv")[["plug_kw"]] * 0.99, "s"), by_hand("w06.csv")
    assert "model 2 was replaced by model 3 (rf)" in run_weekly("s")["model replaced"]
    now = rows("SELECT * FROM estimates WHERE protocol = 'live' ORDER BY model, part, time_utc")
    assert (len(now), set(served) <= set(now)) == (2 * len(served), True)
    assert set(run_weekly("s")) == {"data stopped"}
    assert trained_until() == read("w06.csv").index[-1]
    with reading() as connection:
        assert model_file.loads(live_models.live(connection, 1)["content"]).model == "rf"


def test_a_week_whose_model_cannot_run_goes_to_an_earlier_one():
    live_site("rf")
    by_hand("w05.csv")
    run_weekly("s")
    by_hand("w06.csv")
    run_retrain("s", models=["lookup"])
    spoil(2)
    run_weekly("s")
    assert value("SELECT live_model_id FROM served_week WHERE week_start = '2024-07-01'") == 1


def test_zero_is_a_label():
    """A school's electric heating goes off in May, and its meter falls by more than half."""
    table = building(196, "2024-01-01")
    heating_kw = 150.0 * (table.index.month < 5)
    meter = (table[["electricity_kw"]] + heating_kw[:, None]).assign(hvac_kw=np.nan)
    meter.loc["2024-05-14":"2024-05-16", "hvac_kw"] = 0.0
    site = api.site(meter, exports.ZONE)
    assert site.labelled_hours == 72
    assert api.fit(site, "finetuned").table(site)["hvac_kw"]["2024-05-21"].max() < 5
    import_file(meter, "school", details=DETAILS)
    assert load_site("school")[1].parts == ("hvac_kw", "other_kw")


def test_a_plant_that_starts_after_an_idle_winter_is_no_spike():
    table = building(154, "2024-01-01")
    table.loc[:"2024-05-21", "hvac_kw"] = 0.2 + table["outdoor_c"] / 1000
    import_file(table, "hq", details=DETAILS)
    assert "spike" not in set(view("flags")["kind"])
    assert load_site("hq")[1].hours["hvac_kw"]["2024-05-22":].notna().all()
