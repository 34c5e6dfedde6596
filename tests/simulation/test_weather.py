from datetime import date

import pandas as pd
import pytest

from nitlm.errors import InputError
from nitlm.simulation.period import Period
from nitlm.simulation.weather import read_epw
from tests.support.weather import epw

JULY = Period(date(2019, 7, 1), date(2019, 7, 7), "Etc/GMT+5")
CLEAN = epw(lambda month, day, hour: month + day / 100 + hour)


def read(text):
    return read_epw(text.encode(), "test.epw")


def test_a_typical_year_repeats_28_february_in_a_leap_year():
    period = Period(date(2020, 2, 27), date(2020, 3, 1), "UTC")
    midnights = read(CLEAN).readings(period)["outdoor_c"]["2020-02-27"::24]
    assert midnights.tolist() == pytest.approx([3.27, 3.28, 3.28, 4.01])


def test_a_leap_year_file_drops_its_leap_day_in_other_years():
    weather = read(epw(lambda month, day, hour: day, year=2020))
    for year, days in ((2019, [28, 1]), (2024, [28, 29, 1])):
        readings = weather.readings(Period(date(year, 2, 28), date(year, 3, 1), "UTC"))
        assert readings["outdoor_c"][f"{year}-02-28" :: 24].tolist() == days


def test_a_missing_value_code_is_missing_counted_and_bridged_for_energyplus():
    weather = read(epw(lambda m, d, h: 99.9 if (m, d) == (7, 2) and h in (5, 6) else h))
    outdoor_c = weather.readings(JULY)["outdoor_c"]
    assert list(outdoor_c.index[outdoor_c.isna()].hour) == [9, 10]
    assert weather.missing(JULY) == {"outdoor_c": 2}
    assert "2000,7,2,5,0,?,5.0," in weather.epw(JULY)


def test_a_long_gap_is_refused_only_in_a_season_that_needs_it():
    weather = read(epw(lambda month, day, hour: 99.9 if month == 7 and day < 3 else 20))
    with pytest.raises(InputError, match=r"test.epw: outdoor_c .* 48 hours from 01 July 00:00"):
        weather.missing(JULY)
    assert weather.missing(Period(date(2019, 9, 1), date(2019, 9, 7), "UTC")) == {}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", ",,\n\n"),
        lambda text: text.replace("LOCATION", "Location").replace("DATA PERIODS", "Data Periods"),
        lambda text: "My weather\n" + text + ",,,,,,3.5,2.5,43.5\n",
        lambda text: text.replace(",", ", "),
    ],
)
def test_files_as_people_save_them(saved):
    weather = read(saved(CLEAN))
    pd.testing.assert_frame_equal(weather.values, read(CLEAN).values)
    assert weather.station == "Testville, USA (WMO 000001)"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: "time,temperature\n", "no LOCATION line"),
        (lambda text: text.replace("28.0", "north"), "line 1: the latitude, 'north'"),
        (lambda text: text[: text.index("2001,12,31,1,")], "24 hours .* 31 December, hour 1"),
        (lambda text: text.replace("2001,1,1,2,", "2001,1,1,1,"), "line 10: .* comes twice"),
        (lambda text: text.replace("2001,1,1,1,", "2001,1,1,0,"), "line 9: .* not a time"),
        (lambda text: text[:-60], "line 8768: .* fields, expected 35"),
    ],
)
def test_a_bad_file_is_named_with_its_line(spoil, message):
    with pytest.raises(InputError, match=f"test.epw.*{message}"):
        read(spoil(CLEAN))


def part_of(text, first, after_last, declared):
    lines = text[text.index(f"2001,{first},1,") : text.index(f"2001,{after_last},1,")]
    return text[: text.index("1/1,12/31")] + declared + "\n" + lines


@pytest.mark.parametrize("declared", ["6/17,7/7", " 6/17, 7/ 7", "6/17/2001,7/7/2001"])
def test_a_part_of_a_year_serves_the_seasons_that_it_covers(declared):
    weather = read(part_of(CLEAN, "6,17", "7,8", declared))
    for each in (weather, weather.with_fields(weather.fields, "Copy")):
        pd.testing.assert_frame_equal(each.readings(JULY), read(CLEAN).readings(JULY))
        assert each.missing(JULY) == {}
        with pytest.raises(InputError, match=r"24 hours from 08 July; .* needs 17 June to 08 July"):
            each.missing(Period(date(2019, 7, 1), date(2019, 7, 8), "UTC"))


def test_a_part_of_a_year_may_run_over_new_year():
    header, _, lines = CLEAN.partition("1/1,12/31\n")
    winter = lines[lines.index("2001,12,1,1,") :] + lines[: lines.index("2001,2,1,1,")]
    weather = read(f"{header}12/1,1/31\n{winter}")
    assert weather.missing(Period(date(2019, 12, 20), date(2020, 1, 31), "UTC")) == {}
