"""Simulating one site for one year, and assembling a site from its years."""

import time
from functools import lru_cache

from nitlm.pipeline import Work
from nitlm.pipeline.runs import load_run
from nitlm.simulation import energyplus
from nitlm.simulation.plan import plan_job
from nitlm.simulation.weather import Weather, read_epw
from nitlm.store import runs, sites, tables
from nitlm.store.database import reading, writing
from nitlm.store.rows import stored_ids


def simulate_year(run_id: int, site_name: str, year: int) -> tuple[int, Work]:
    """Return the id of the source that holds the year's readings."""
    study, weather_files = load_run(run_id)
    site = study.sites[site_name]
    weather_file = weather_files[site.building.place]
    job = plan_job(site, year, _weather(weather_file["sha256"]), study.seed)
    with reading() as connection:
        if stored := stored_ids(connection, tables.source, [job.fingerprint]):
            return stored[job.fingerprint], Work(cached=1)

    started = time.perf_counter()
    readings, warnings = job.run()
    details = {
        "year": year,
        "weather": weather_file,
        "missing_weather_hours": job.weather.missing(job.period),
        "energyplus": energyplus.version(),
        "warnings": warnings,
        "simulation_s": time.perf_counter() - started,
    }
    with writing() as connection:
        details["idf_sha256"] = runs.store_file(connection, "in.idf", job.idf.encode())
        source_id = sites.store_source(connection, job.fingerprint, run_id, readings, details)
    return source_id, Work(done=1)


@lru_cache(maxsize=4)
def _weather(sha256: str) -> Weather:
    with reading() as connection:
        file = runs.load_file(connection, sha256)
    return read_epw(file.content, file.name)


def assemble_site(run_id: int, site_name: str, source_ids: list[int]) -> int:
    """Make these simulations the site's readings, and return its id."""
    study, weather_files = load_run(run_id)
    site = study.sites[site_name]
    with writing() as connection:
        return sites.define_site(
            connection,
            source_ids,
            site.name,
            kind=site.building.meter,
            timezone=site.place.timezone,
            country=site.place.country,
            area_m2=site.area_m2,
            study=study.name,
            building=site.building.name,
            floor=site.floor and site.floor.level,
            pattern=site.floor and site.floor.pattern,
            station=weather_files[site.building.place]["station"],
        )
