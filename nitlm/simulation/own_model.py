"""A user's own IDF: checking it, finding its floors, and running a copy."""

import io
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from nitlm.errors import InputError, suggest
from nitlm.files import read_bytes
from nitlm.reader.table import naming
from nitlm.simulation import energyplus
from nitlm.simulation.idf import Idf, add_run, editing
from nitlm.simulation.job import Job
from nitlm.simulation.outputs import GAINS, ZONE_C, Outputs
from nitlm.simulation.period import Period
from nitlm.simulation.weather import Weather
from nitlm.study.own_model import OwnFloor, OwnModel

MEANING = {
    "cooling": "cooling_kw is the sensible heat taken from a floor's zones, not the coils' load",
    "electricity": "electricity_kw is the facility's meter, and elevators are kept out of plug_kw",
}
_RUNS_CODE = ("PYTHONPLUGIN", "EXTERNALINTERFACE")
_REPLACED = re.compile(r"RUNPERIOD$|OUTPUT:|OUTPUTCONTROL:|UTILITYCOST:|LIFECYCLECOST:")
_ELEVATOR = re.compile(r"elev(ator|_|\b)|escalator|(?<![a-z])lifts?(?![a-z])", re.IGNORECASE)
_COOLING = "Zone Air System Sensible Cooling Energy"
_APPLIANCE = "Electric Equipment Total Heating Energy"
_METERS = {
    "hvac_kw": (
        "Cooling",
        "Heating",
        "Fans",
        "Pumps",
        "HeatRejection",
        "HeatRecovery",
        "Humidifier",
    ),
    "lighting_kw": ("InteriorLights", "ExteriorLights"),
    "plug_kw": ("InteriorEquipment",),
    "elevator_kw": ("elevators:InteriorEquipment", "elevators:ExteriorEquipment"),
}
SAME_FLOOR_M = 1.0


def read_model(path: Path) -> tuple[dict[str, bytes], pd.DataFrame]:
    """The IDF with the schedule files that it reads, and its conditioned zones."""
    text = io.TextIOWrapper(io.BytesIO(read_bytes(path)), "utf-8-sig", "replace").read()
    with naming(path):
        _check(text)
        with editing(text) as idf:
            files: dict[str, str] = {}
            for schedule in idf.objects("Schedule:File", "Schedule:File:Shading"):
                file = str(schedule.File_Name).replace("\\", "/")
                schedule.File_Name = files.setdefault(file, f"schedule-{len(files) + 1}.csv")
            contents = {name: read_bytes(path.parent / file) for file, name in files.items()}
            return {"in.idf": idf.text().encode(), **contents}, zones_of(idf)


def _check(text: str) -> None:
    """Done on the text, because eppy reads every file by the installed version's dictionary."""
    code = re.sub(r"!.*", "", text)
    if macro := re.search(r"^[ \t]*##\w+", code, re.MULTILINE):
        raise InputError(f"it has the macro {macro[0].strip()}; expand it with EPMacro first")
    objects = [[field.strip() for field in each.split(",")] for each in code.split(";")]
    for kind, *_ in objects:
        if kind.upper().startswith(_RUNS_CODE):
            raise InputError(f"its {kind} object would run code, which nitlm does not allow")
    ours = ".".join(energyplus.version().split(".")[:2])
    theirs = next(
        (fields[1] for fields in objects if fields[0].upper() == "VERSION" and fields[1:]), None
    )
    if theirs is None:
        raise InputError("it has no Version object, so it is not a whole IDF")
    if theirs.split(".")[:2] != ours.split("."):
        raise InputError(
            f"it is for EnergyPlus {theirs}, and this is {ours}. Convert an older model with "
            f"IDFVersionUpdater, in the PreProcess folder of an official EnergyPlus {ours}; for a "
            "newer one, set NITLM_ENERGYPLUS_DIR to an install of its own version"
        )


def _number(value: Any, default: float) -> float:
    return float(value) if re.fullmatch(r"[-+.\deE]+", str(value)) else default


def zones_of(idf: Idf) -> pd.DataFrame:
    """Each conditioned zone's floor height and area, by its name in upper case."""
    served = idf.objects("ZoneHVAC:EquipmentConnections", prefix="HVACTEMPLATE:ZONE:")
    conditioned = {unit.Zone_Name.upper() for unit in served}
    rules = idf.objects("GlobalGeometryRules")
    relative = bool(rules) and rules[0].Coordinate_System.lower() == "relative"
    lists = {
        each.Name.upper(): {str(z).upper() for z in each.obj[2:]}
        for each in idf.objects("ZoneList")
    }
    floors = [
        s for s in idf.objects("BuildingSurface:Detailed") if s.Surface_Type.lower() == "floor"
    ]
    floors += idf.objects("Floor:Detailed")
    rows = {}
    for zone in idf.objects("Zone"):
        name = zone.Name.upper()
        own = [surface for surface in floors if surface.Zone_Name.upper() == name]
        copies = _number(zone.Multiplier, 1)
        for group in idf.objects("ZoneGroup"):
            if name in lists.get(group.Zone_List_Name.upper(), ()):
                copies *= _number(group.Zone_List_Multiplier, 1)
        if name in conditioned:
            lowest = min((z for surface in own for *_, z in surface.coords), default=0)
            area_m2 = _number(zone.Floor_Area, 0) or sum(surface.area for surface in own)
            height_m = lowest + _number(zone.Z_Origin, 0) * (relative or not own)
            rows[name] = {"height_m": height_m, "area_m2": copies * area_m2}
    if not rows:
        raise InputError("no zone in it has HVAC")
    return pd.DataFrame.from_dict(rows, orient="index").sort_values("height_m", kind="stable")


def layout(building: OwnModel, zones: pd.DataFrame) -> dict[str, object]:
    """The building's `floors` and `area_m2`, where the study leaves them to the IDF."""
    levels = 1 + (zones["height_m"].diff() > SAME_FLOOR_M).cumsum()
    floors = []
    for floor in building.floors or [OwnFloor(level=level) for level in levels.unique()]:
        names = [name.upper() for name in floor.zones] or list(zones.index[levels == floor.level])
        if not names:
            raise InputError(f"it has no floor {floor.level}; its floors are 1 to {levels.max()}")
        for name in set(names) - set(zones.index):
            raise InputError(f"it has no conditioned zone '{name}'; {suggest(name, zones.index)}")
        area_m2 = floor.area_m2 or round(zones["area_m2"][names].sum(), 2) or None
        floors.append(OwnFloor(level=floor.level, zones=tuple(names), area_m2=area_m2))
    area_m2 = building.area_m2 or round(float(zones["area_m2"].sum()), 2) or None
    return {"floors": tuple(floors), "area_m2": area_m2}


def own_jobs(
    building: OwnModel, period: Period, weather: Weather, files: Mapping[str, bytes]
) -> list[Job]:
    """A job for each floor's cooling, or one for the electricity, all on the same copy."""
    with editing(files["in.idf"].decode()) as idf:
        idf.remove(_REPLACED)
        for control in idf.objects("SimulationControl"):
            control.Run_Simulation_for_Sizing_Periods = "No"
            control.Run_Simulation_for_Weather_File_Run_Periods = "Yes"
        elevators = _mark_elevators(idf)
        if building.meter == "cooling":
            add_run(idf, period, [*GAINS.values(), ZONE_C, _COOLING])
            for name in elevators:
                idf.add_output(_APPLIANCE, name)
        else:
            add_run(idf, period, [])
            for meter in (
                "Electricity:Facility",
                *(f"{m}:Electricity" for ms in _METERS.values() for m in ms),
            ):
                idf.add("Output:Meter", Key_Name=meter, Reporting_Frequency="Hourly")
        copy = {**files, "in.idf": idf.text().encode()}
    if building.meter == "electricity":
        return [Job(period, weather, copy, _electricity)]
    return [
        Job(period, weather, copy, partial(_floor, floor.zones, elevators), floor.zones)
        for floor in building.floors
    ]


def _mark_elevators(idf: Idf) -> dict[str, str]:
    """Give elevators a meter of their own. Return the zone of each that is indoors."""
    indoors = {}
    for load in idf.objects("ElectricEquipment", "Exterior:FuelEquipment"):
        if _ELEVATOR.search(f"{load.Name} {load.EndUse_Subcategory}"):
            load.EndUse_Subcategory = "elevators"
            if load.key.upper() == "ELECTRICEQUIPMENT":
                indoors[load.Name.upper()] = load.obj[2].upper()
    return indoors


def _floor(zones: tuple[str, ...], elevators: dict[str, str], outputs: Outputs) -> pd.DataFrame:
    gains = outputs.gains(zones)
    for name, zone in elevators.items():
        if zone in zones:
            gains["equipment_heat_kw"] -= (
                outputs.kw(_APPLIANCE, [name]) * outputs.zones["copies"][zone]
            )
    return gains.clip(lower=0).assign(
        cooling_kw=outputs.zone_kw(_COOLING, zones), zone_c=outputs.zone_c(zones)
    )


def _electricity(outputs: Outputs) -> pd.DataFrame:
    def metered(*names: str) -> "pd.Series[float]":
        return pd.DataFrame({n: outputs.kw(f"{n}:Electricity", optional=True) for n in names}).sum(
            axis=1
        )

    parts = pd.DataFrame({part: metered(*names) for part, names in _METERS.items()})
    parts["plug_kw"] = (parts["plug_kw"] - metered("elevators:InteriorEquipment")).clip(lower=0)
    return parts.loc[:, parts.any()].assign(electricity_kw=outputs.kw("Electricity:Facility"))
