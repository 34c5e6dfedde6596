"""The names of hourly series. `docs/database.md` is the glossary."""

from typing import Literal

Kind = Literal["cooling", "electricity"]

TOTALS: dict[Kind, str] = {"cooling": "cooling_kw", "electricity": "electricity_kw"}
PARTS: dict[Kind, tuple[str, ...]] = {
    "cooling": ("occupant_kw", "lighting_heat_kw", "equipment_heat_kw"),
    "electricity": ("hvac_kw", "lighting_kw", "plug_kw", "elevator_kw"),
}
WEATHER = ("outdoor_c", "humidity_pct", "dew_point_c", "solar_w_m2")
