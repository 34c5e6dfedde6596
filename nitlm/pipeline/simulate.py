"""Running one simulation for one year, and assembling a site from its years."""

import time
from functools import lru_cache

from nitlm.pipeline import Work
from nitlm.pipeline.runs import WEATHER_FILE, load_study
from nitlm.simulation import energyplus
from nitlm.simulation.plan import Inputs, plan_jobs
from nitlm.simulation.weather import Weather, read_epw
from nitlm.store import runs, sites, tables
from nitlm.store.database import reading, writing
from nitlm.store.rows import stored_ids
from nitlm.study.office import Floor
from nitlm.study.site_details import SiteDetails


def simulate_year(run_id: int, simulation: str, year: int) -> tuple[dict[str, int], Work]:
    """Return the id of the source that holds the year's readings, for each of its sites."""
    study = load_study(run_id)
    plans = study.simulations[simulation]
    with reading() as connection:
        hashes = runs.run_files(connection, run_id, simulation, year)
        files = {
            n: runs.load_file(connection, h).content for n, h in hashes.items() if n != WEATHER_FILE
        }
    inputs = Inputs(_weather(hashes[WEATHER_FILE]), files)
    jobs = dict(
        zip((plan.name for plan in plans), plan_jobs(plans, year, inputs, study.seed), strict=True)
    )
    with reading() as connection:
        stored = stored_ids(connection, tables.source, [job.fingerprint for job in jobs.values()])
    if all(job.fingerprint in stored for job in jobs.values()):
        return {name: stored[job.fingerprint] for name, job in jobs.items()}, Work(cached=1)

    first, started = jobs[plans[0].name], time.perf_counter()
    outputs = first.simulate()
    details = {
        "year": year,
        "station": first.weather.station,
        "inputs": hashes,
        "missing_weather_hours": first.weather.missing(first.period),
        "energyplus": energyplus.version(),
        "warnings": outputs.warnings[:100],
        "simulation_s": time.perf_counter() - started,
    }
    readings = {name: job.readings(outputs) for name, job in jobs.items()}
    with writing() as connection:
        details["idf_sha256"] = runs.store_file(connection, "in.idf", first.files["in.idf"])
        return {
            name: sites.store_source(connection, job.fingerprint, run_id, readings[name], details)
            for name, job in jobs.items()
        }, Work(done=1)


@lru_cache(maxsize=4)
def _weather(sha256: str) -> Weather:
    with reading() as connection:
        file = runs.load_file(connection, sha256)
    return read_epw(file.content, file.name)


def assemble_site(run_id: int, simulation: str, name: str, source_ids: list[int]) -> None:
    """Make these sources the site's readings."""
    study = load_study(run_id)
    plan = study.sites[name]
    details = SiteDetails(
        timezone=plan.place.timezone,
        country=plan.place.country,
        area_m2=plan.area_m2,
        kind=plan.building.meter,
    )
    with reading() as connection:
        hashes = [
            runs.run_files(connection, run_id, simulation, year) for year in plan.building.years
        ]
    stations = dict.fromkeys(_weather(files[WEATHER_FILE]).station for files in hashes)
    pattern = None
    if isinstance(plan.floor, Floor):
        pattern = "logged" if plan.floor.hvac_log else plan.floor.pattern
    with writing() as connection:
        site_id = sites.save(
            connection,
            name,
            details,
            study=study.name,
            version=sites.version_of(connection, source_ids, details),
            building=plan.building.name,
            floor=plan.floor and plan.floor.level,
            pattern=pattern,
            station="; ".join(stations),
        )
        sites.set_sources(connection, site_id, source_ids)
        sites.set_months(connection, site_id, details.timezone)
