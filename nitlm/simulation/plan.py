"""From a study's site and a year to the job that simulates it."""

from nitlm.fingerprint import derive_seed
from nitlm.public_holidays import public_holidays
from nitlm.simulation.job import Job
from nitlm.simulation.occupancy import floor_schedules
from nitlm.simulation.office import floor_job
from nitlm.simulation.period import Period
from nitlm.simulation.tower import tower_job, tower_schedules
from nitlm.simulation.weather import Weather
from nitlm.site import local_calendar
from nitlm.study.schema import SitePlan
from nitlm.study.tower import Tower


def plan_job(site: SitePlan, year: int, weather: Weather, seed: int) -> Job:
    building, place = site.building, site.place
    period = Period(*building.season_days(year), place.timezone)
    holidays = public_holidays(place.country, range(year - 1, year + 2))
    calendar = local_calendar(period.utc, place.timezone, holidays)
    if isinstance(building, Tower):
        seed = derive_seed(seed, building.name, year)
        schedules = tower_schedules(calendar, building.schedules, seed)
        return tower_job(building, period, weather, schedules)
    assert site.floor
    seed = derive_seed(seed, building.name, site.floor.level, year)
    schedules = floor_schedules(calendar, site.floor, building.schedules, seed)
    return floor_job(building, site.floor, period, weather, schedules)
