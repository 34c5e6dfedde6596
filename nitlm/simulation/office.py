"""One office floor, simulated alone as a single zone."""

import pandas as pd

from nitlm.simulation.fabric import add_fabric, add_storey
from nitlm.simulation.idf import new_idf
from nitlm.simulation.job import Job
from nitlm.simulation.period import Period
from nitlm.simulation.weather import Weather
from nitlm.simulation.zones import ZoneUse, add_use
from nitlm.study.office import Floor, Office

SERIES = {
    "cooling_kw": "cooling_kw",
    "people_kw": "occupant_kw",
    "lighting_kw": "lighting_heat_kw",
    "equipment_kw": "equipment_heat_kw",
    "zone_c": "zone_c",
}


def floor_job(
    office: Office, floor: Floor, period: Period, weather: Weather, schedules: pd.DataFrame
) -> Job:
    """`schedules` is `floor_schedules`' table for the hours of `period`."""
    use = ZoneUse(
        people_per_m2=office.schedules.people_per_m2,
        person_w=office.schedules.person_w,
        lighting_w_m2=office.schedules.lighting_w_m2,
        equipment_w_m2=office.schedules.equipment_w_m2,
        outdoor_air_l_s_m2=office.outdoor_air_l_s_m2,
        infiltration_ach=office.envelope.infiltration_ach,
        cooling_setpoint_c=office.cooling_setpoint_c,
    )
    with new_idf(period, schedules) as idf:
        add_fabric(idf, office.envelope)
        add_storey(
            idf,
            office.envelope,
            {"office": floor.area_m2},
            level=floor.level,
            roof=floor.level == office.storeys,
        )
        add_use(idf, "office", use)
        text = idf.text()

    def to_series(hourly: pd.DataFrame) -> pd.DataFrame:
        return hourly[list(SERIES)].rename(columns=SERIES).assign(hvac_on=schedules["hvac_on"])

    return Job(period, weather, text, schedules, to_series)
