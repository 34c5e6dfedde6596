"""Reading a study file, applying a command's options, and checking all of it."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nitlm.errors import InputError, suggest
from nitlm.simulation import energyplus
from nitlm.simulation.period import Period
from nitlm.simulation.weather import Weather, read_epw
from nitlm.study.office import Office
from nitlm.study.problems import problems
from nitlm.study.schema import Study

MAX_FILE_MIB = 20
BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*.toml"))}
BUNDLED_WEATHER = {
    "chicago": "USA_IL_Chicago-OHare.Intl.AP.725300_TMY3.epw",
    "golden": "USA_CO_Golden-NREL.724666_TMY3.epw",
    "san-francisco": "USA_CA_San.Francisco.Intl.AP.724940_TMY3.epw",
    "sterling": "USA_VA_Sterling-Washington.Dulles.Intl.AP.724030_TMY3.epw",
    "tampa": "USA_FL_Tampa.Intl.AP.722110_TMY3.epw",
}


@dataclass(frozen=True)
class Options:
    """What a command changes: `settings` replaces top-level keys, and the rest narrow the study."""

    settings: Mapping[str, object] = field(default_factory=dict)
    weather: Mapping[str, Path] = field(default_factory=dict)
    buildings: Sequence[str] = ()
    floors: Sequence[int] = ()


@dataclass(frozen=True)
class CheckedStudy:
    """`study` is what will run, and `all_sites` also names the sites that options left out."""

    study: Study
    weather: dict[str, Weather]
    all_sites: list[str]

    def weather_notes(self) -> list[str]:
        """The station really used for each place, and what its file lacks."""
        notes = []
        for place, weather in self.weather.items():
            note = f"{place}: {weather.station}"
            if self.study.places[place].weather.startswith("bundled:"):
                note += f", a bundled file (--weather {place}=FILE replaces it)"
            missing = weather.values.isna().sum()
            for name, hours in missing[missing > 0].items():
                note += f"; {name} is missing for {hours} hours of the year"
            notes.append(note)
        return notes


def load_study(name_or_path: str | Path, options: Options | None = None) -> CheckedStudy:
    """A built-in study or a TOML file. `InputError` lists every problem that was found."""
    options = options or Options()
    path = BUILT_IN.get(str(name_or_path).lower(), Path(name_or_path))
    if not path.exists() and not path.suffix:
        raise InputError(
            f"'{name_or_path}' is neither a file nor a built-in study; "
            + suggest(name_or_path, BUILT_IN)
        )
    try:
        whole = Study.model_validate({"name": path.stem, **_read_toml(path), **options.settings})
    except ValidationError as error:
        raise _refusal(name_or_path, problems(error, Study)) from None
    study = _with_weather(_narrowed(whole, options), options.weather)
    energyplus.version()

    weather, faults = {}, []
    for place in dict.fromkeys(building.place for building in study.buildings):
        try:
            weather[place] = _read_weather(study, place, path.parent)
        except InputError as error:
            faults.append(f"places.{place}.weather: {error}")
    if faults:
        raise _refusal(name_or_path, faults)
    return CheckedStudy(study, weather, list(whole.sites))


def _refusal(source: str | Path, faults: list[str]) -> InputError:
    return InputError("\n".join(f"{source}: {fault}" for fault in faults))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_MIB * 2**20 + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_FILE_MIB * 2**20:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_MIB} MiB")
    return content


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_read(path).decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None


def _changed(study: Study, **keys: object) -> Study:
    return Study.model_validate({key: getattr(study, key) for key in Study.model_fields} | keys)


def _narrowed(study: Study, options: Options) -> Study:
    names = [building.name for building in study.buildings]
    for name in options.buildings:
        if name not in names:
            raise InputError(f"--building: no building '{name}'; {suggest(name, names)}")
    buildings = [b for b in study.buildings if b.name in (options.buildings or names)]
    if not options.floors:
        return _changed(study, buildings=buildings)
    offices = [building for building in buildings if isinstance(building, Office)]
    levels = sorted({floor.level for office in offices for floor in office.floors})
    for level in options.floors:
        if level not in levels:
            raise InputError(f"--floor: no floor {level}; the floors with a meter are {levels}")
    buildings = [
        office.model_copy(update={"floors": floors})
        for office in offices
        if (floors := tuple(floor for floor in office.floors if floor.level in options.floors))
    ]
    return _changed(study, buildings=buildings)


def _with_weather(study: Study, files: Mapping[str, Path]) -> Study:
    places = dict(study.places)
    for place, path in files.items():
        if place not in places:
            raise InputError(f"--weather: no place '{place}'; {suggest(place, places)}")
        file = str(path.expanduser().absolute())
        places[place] = places[place].model_copy(update={"weather": file})
    return _changed(study, places=places)


def weather_path(name: str, folder: Path = Path()) -> Path:
    if not name.startswith("bundled:"):
        return folder / Path(name).expanduser()
    city = name.removeprefix("bundled:").lower()
    if city not in BUNDLED_WEATHER:
        raise InputError(f"no bundled weather '{city}'; {suggest(city, BUNDLED_WEATHER)}")
    return energyplus.executable().parent / "WeatherData" / BUNDLED_WEATHER[city]


def _read_weather(study: Study, place: str, folder: Path) -> Weather:
    path = weather_path(study.places[place].weather, folder)
    weather = read_epw(_read(path), str(path))
    seasons = {b.season_days(year) for b in study.buildings if b.place == place for year in b.years}
    for season in sorted(seasons):
        weather.missing(Period(*season, study.places[place].timezone))
    return weather
