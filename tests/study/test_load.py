import pytest

from nitlm.errors import InputError
from nitlm.study.load import Options, load_study
from tests.support.studies import SMALL, TOWER, write


def test_offices_is_the_papers_table_1():
    study = load_study("offices").study
    floors = {
        b.name: (b.place, b.storeys, b.years, {f.level: f.area_m2 for f in b.floors})
        for b in study.buildings
    }
    assert floors == {
        "O": ("tokyo", 9, (2018, 2019), dict.fromkeys(range(2, 10), 600)),
        "R": ("tokyo", 9, (2017, 2018), {4: 120, 5: 120, 7: 120}),
        "N": ("tokyo", 9, (2018, 2019), {8: 320}),
        "A": ("osaka", 6, (2018, 2019), {2: 200, 3: 150}),
        "Y": ("osaka", 6, (2018, 2019), {3: 430, 4: 430}),
    }
    assert len({building.envelope for building in study.buildings}) == 5
    learnt = [key for key in study.backtests if key[1] != "lookup"]
    assert len(study.sites) * len(learnt) * 18 == 2304


def test_demo_has_each_pattern():
    patterns = [site.floor.pattern for site in load_study("demo").study.sites.values()]
    assert patterns == ["regular", "irregular", "hybrid"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("storeys", "stories", "buildings[1].stories: unknown key; did you mean 'storeys'?"),
        (
            "area_m2",
            "Area_M2",
            "buildings[1].floors[1].Area_M2: unknown key; did you mean 'area_m2'",
        ),
        ("trees", "tres", "forest.tres: unknown key; did you mean 'trees'?"),
        ("country", "contry", "places.here.contry: unknown key; did you mean 'country'?"),
        ("trees = 10", "trees = 0", "forest.trees: should be greater than or equal to 1, not 0"),
        ('["rf"]', '["rf", "lstn"]', "models[2]: unknown model 'lstn'; did you mean 'lstm'?"),
        ('["rf"]', '"rf"', "models: should be a list in square brackets"),
        ('["rf"]', "[]", "models: list at least one"),
        ("hybrid", "hybird", "pattern: unknown value 'hybird'; did you mean 'hybrid'?"),
        ("New_York", "NewYork", "did you mean 'America/New_York'?"),
        ('place = "here"', 'place = "hear"', "buildings[1].place: unknown place 'hear'; did you"),
        ("tampa", "tamper", "places.here.weather: no bundled weather 'tamper'; did you mean"),
        ("bundled:tampa", "absent.epw", "absent.epw: No such file"),
        ("level = 2", "level = 6", "buildings[1]: floor level 6 is above storeys = 5"),
        ("300", "nan", "area_m2: should be a finite number"),
        ("07-28", "07-14", "nothing to score after train_days = 14 days"),
        ("07-28", "02-29", "season[2]: '02-29' is not a day of every year"),
        ("[2019]", "[2019, 2019]", "years: 2019 is listed twice"),
        ("storeys = 5", "storeys = ", "not valid TOML: Invalid value (at line 18"),
        ("storeys = 5", "storeys = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_study_gets_key_cause_and_nearest_name(tmp_path, old, new, message):
    with pytest.raises(InputError) as refusal:
        load_study(write(tmp_path, SMALL.replace(old, new)))
    assert message in str(refusal.value)
    assert "study.toml" in str(refusal.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("electricity", "electric", r"buildings\[1\]: unknown meter 'electric'; did you mean"),
        ("area_m2", "area", r"buildings\[1\].area: unknown key; did you mean 'area_m2'"),
        ("4000", "4000\nplant = { pump_lift = 3 }", r"plant.pump_lift: .* mean 'pump_lift_m'"),
        ("4000", "4000\nplant = { cop_cubic = [0, 0, -2, 1] }", "no positive COP at .* 50%"),
    ],
)
def test_a_bad_tower(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load_study(write(tmp_path, TOWER.replace(old, new)))


def test_every_problem_is_listed_at_once(tmp_path):
    with pytest.raises(InputError) as refusal:
        load_study(write(tmp_path, SMALL.replace('"rf"', '"fr"').replace("300", "-1")))
    assert len(str(refusal.value).splitlines()) == 2


def test_a_file_from_windows_reads_the_same(tmp_path):
    windows = tmp_path / "windows.toml"
    windows.write_bytes(SMALL.replace('"rf"', '"RF"').replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_study(windows).study == load_study(write(tmp_path)).study


def test_options_narrow_and_rename():
    options = Options({"name": "b", "models": ["gru"]}, buildings=["O", "A"], floors=[2, 8])
    checked = load_study("offices", options)
    assert list(checked.study.sites) == ["b/O-2F", "b/O-8F", "b/A-2F"]
    assert len(checked.all_sites) == 16
    assert {model for _, model, _ in checked.study.backtests} == {"gru", "lookup"}


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        ("office", Options(), "did you mean 'offices'"),
        ("offices", Options(buildings=["o"]), "--building: no building 'o'; did you mean 'O'"),
        ("offices", Options(floors=[1]), "--floor: no floor 1"),
        ("offices", Options(weather={"tokio": None}), "did you mean 'tokyo'"),
    ],
)
def test_bad_options(study, options, message):
    with pytest.raises(InputError, match=message):
        load_study(study, options)
