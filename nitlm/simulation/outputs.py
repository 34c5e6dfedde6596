"""EnergyPlus's SQLite output, after the Output Details guide's "eplusout.sql"."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nitlm.errors import SimulationError

# Output variables, by the name that we give them.
GAINS = {
    "people_kw": "Zone People Total Heating Energy",
    "lighting_kw": "Zone Lights Total Heating Energy",
    "equipment_kw": "Zone Electric Equipment Total Heating Energy",
}
LOADS = {
    "cooling_kw": "Zone Ideal Loads Supply Air Total Cooling Energy",
    "heating_kw": "Zone Ideal Loads Supply Air Total Heating Energy",
}
VARIABLES = {**GAINS, **LOADS, "zone_c": "Zone Mean Air Temperature"}
JOULES_PER_KWH = 3.6e6

_HOURLY_WEATHER_RUN = """
    SELECT TimeIndex, Year, Month, Day, Hour, Name, KeyValue, Value
    FROM ReportData
    JOIN ReportDataDictionary USING (ReportDataDictionaryIndex)
    JOIN Time USING (TimeIndex)
    JOIN EnvironmentPeriods USING (EnvironmentPeriodIndex)
    WHERE EnvironmentType = 3 AND ReportingFrequency = 'Hourly' AND NOT coalesce(WarmupFlag, 0)
"""
_ZONES = "SELECT ZoneName, Multiplier * ListMultiplier AS copies, FloorArea FROM Zones"


@dataclass(frozen=True, eq=False)
class Outputs:
    """`hourly` holds `VARIABLES` for all zones, by the start of each hour in standard time."""

    hourly: pd.DataFrame
    warnings: list[str]


def read_outputs(path: Path, warnings: list[str]) -> Outputs:
    """Read the weather run alone, with every quantity counted for all copies of a zone."""
    if not path.exists():
        raise SimulationError("EnergyPlus wrote no eplusout.sql")
    with closing(sqlite3.connect(path)) as connection:
        rows = pd.read_sql(_HOURLY_WEATHER_RUN, connection)
        zones = pd.read_sql(_ZONES, connection, index_col="ZoneName")
    table = rows.pivot(index="TimeIndex", columns=["Name", "KeyValue"], values="Value")
    for variable in VARIABLES.values():
        if variable not in set(rows["Name"]):
            raise SimulationError(f"EnergyPlus gave no hourly '{variable}' for a weather run")

    def weighted_sum(variable: str, weights: "pd.Series[float]") -> "pd.Series[float]":
        return pd.DataFrame(table[variable]).mul(weights).sum(axis="columns")

    # EnergyPlus reports a zone's gains for one copy, but its HVAC loads for all of them.
    area_m2 = zones["copies"] * zones["FloorArea"]
    joules = {name: weighted_sum(variable, zones["copies"]) for name, variable in GAINS.items()}
    for name, variable in LOADS.items():
        joules[name] = pd.DataFrame(table[variable]).sum(axis="columns")
    hourly = pd.DataFrame(joules) / JOULES_PER_KWH
    hourly["zone_c"] = weighted_sum(VARIABLES["zone_c"], area_m2 / area_m2.sum())
    stamps = rows.groupby("TimeIndex")[["Year", "Month", "Day", "Hour"]].first()
    starts = pd.to_datetime(stamps) - pd.Timedelta(hours=1)  # Hour 13 ends at 13:00.
    return Outputs(hourly.set_axis(pd.DatetimeIndex(starts)), warnings)
