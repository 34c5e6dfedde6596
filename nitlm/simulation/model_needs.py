"""What a user's model reads besides itself: other files, and weather outside the season."""

import re
from contextlib import suppress
from pathlib import Path

from nitlm.errors import InputError
from nitlm.files import read_bytes
from nitlm.simulation.idf import Idf
from nitlm.simulation.weather import Weather

# Every field of the IDD that names an input file, but those of objects that run code.
FILE_FIELDS = {
    "Schedule:File": "File_Name",
    "Schedule:File:Shading": "File_Name",
    "Construction:WindowDataFile": "File_Name",
    "Table:IndependentVariable": "External_File_Name",
    "Table:Lookup": "External_File_Name",
    "Chiller:Electric:ASHRAE205": "Representation_File_Name",
    "Coil:DX:ASHRAE205:Performance": "Representation_File_Name",
}
_DEFAULT_FILES = {"Construction:WindowDataFile": "Window5DataFile.dat"}
# EnergyPlus picks a parser by these endings. It reads any other file as text.
_FORMATS = (".json", ".cbor", ".msgpack", ".ubjson", ".bson")
_READS_THE_YEAR = re.compile(
    rb"(?im)^\s*(SizingPeriod:WeatherFile\w+|Foundation:Kiva|CorrelationFromWeatherFile"
    rb"|Site:GroundTemperature:Undisturbed:FiniteDifference)[,;]"
)


def take_files(idf: Idf, folder: Path) -> dict[str, bytes]:
    """Read the files that the model names, and make it name the copies that are returned.

    nitlm names the copies itself, so no model can have one written outside the scratch folder.
    """
    names: dict[Path, str] = {}
    contents = {}
    for kind, field in FILE_FIELDS.items():
        for each in idf.objects(kind):
            if not (written := str(each[field]) or _DEFAULT_FILES.get(kind)):
                continue
            path = _located(written, folder)
            if path not in names:
                ending = path.suffix.lower() if path.suffix.lower() in _FORMATS else ".csv"
                names[path] = f"file-{len(names) + 1}{ending}"
                try:
                    contents[names[path]] = read_bytes(path)
                except InputError as error:
                    raise InputError(f"{kind} '{each.obj[1]}' reads {error}") from None
            each[field] = names[path]
    return contents


def _located(written: str, folder: Path) -> Path:
    """A model often keeps a path from another computer, and comes with the file beside it."""
    path = folder / written.replace("\\", "/").replace("\0", "")
    beside = folder / path.name
    with suppress(OSError):  # Reading the file will name the cause.
        if not path.exists() and beside.is_file():
            return beside
    return path


def sizes_by_periods(idf: bytes) -> bool:
    """Whether the model sizes its HVAC by the typical and extreme periods of the weather file."""
    return bool(re.search(rb"(?im)^\s*SizingPeriod:WeatherFileConditionType,", idf))


def check_weather(idf: bytes, weather: Weather) -> None:
    """Refuse a weather file that lacks what the model reads from it beyond the season."""
    if sizes_by_periods(idf) and not weather.has_periods:
        raise InputError(
            f"its SizingPeriod:WeatherFileConditionType needs the TYPICAL/EXTREME PERIODS of "
            f"{weather.source}, which lists none; use another file, or SizingPeriod:WeatherFileDays"
        )
    if (found := _READS_THE_YEAR.search(idf)) and not weather.is_whole_year:
        raise InputError(
            f"its {found[1].decode()} reads weather outside the season, and {weather.source} "
            "covers only a part of the year; use a file of the whole year"
        )
