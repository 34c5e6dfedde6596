"""The public buildings of `docs/real-buildings.md`, against a plain forest's errors."""

from datetime import date

from nitlm import api


def read(path, zone, *columns, **options):
    return api.read(path, zone, api.ReadOptions(columns=columns, **options))


def pooled(site, first_day):
    ranked = api.backtest(site, ["extra-trees"], first_day=first_day)
    assert set(ranked.verdicts["verdict"]) == {"reads the meter"}
    return ranked.verdicts.set_index("part")["pooled_mre_pct"]


def test_shanghai(public_data):
    folder, zone = public_data / "shanghai_office", "Asia/Shanghai"
    parts = ("W=hvac_kw:kWh", "Q=lighting_plug_kw:kWh")
    meters = read(folder / "test_building_other_records.csv", zone, *parts, total_from_parts=True)
    [shift] = api.flags(meters, zone).query("kind == 'level shift'").itertuples()
    assert (f"{shift.first:%Y-%m}", f"{shift.last:%Y-%m}") == ("2015-06", "2015-09")
    first, second = (
        read(folder / f"shanghai_weather_{year}.csv", zone, "Air*=outdoor_c:C")
        for year in (2015, 2016)
    )
    site = api.site(meters.join(first.combine_first(second)), zone, country="CN")
    errors = pooled(site, date(2016, 1, 1))
    assert errors["hvac_kw"] <= 7.1
    assert errors["lighting_plug_kw"] <= 4.2


def test_bangkok(public_data):
    folder, zone = public_data / "bangkok_office", "Asia/Bangkok"
    parts = ("*_AC*=hvac_kw", "*_Light*=lighting_kw", "*_Plug*=plug_kw")
    meters = read(folder / "2018Floor3.csv.zip", zone, *parts, total_from_parts=True)
    weather = read(folder / "Cham5_Load.csv", zone, "Temp=outdoor_c:C")
    errors = pooled(api.site(meters.join(weather), zone, country="TH"), date(2018, 8, 26))
    assert (errors[["hvac_kw", "lighting_kw", "plug_kw"]] <= [2.2, 3.9, 8.8]).all()


def test_the_singapore_room_is_unreliable(public_data):
    columns, zone = ("chilled*=cooling_kw:kWh", "occupant_count=occupants"), "Asia/Singapore"
    readings = read(public_data / "singapore_room/combined_Room3.csv", zone, *columns)
    verdicts = api.backtest(api.site(readings, zone, country="SG")).verdicts
    assert verdicts["verdict"].tolist() == ["unreliable"]
    assert verdicts["pooled_mre_pct"][0] > 50
