"""Putting a study into the store, from where any worker can read it by its run's id."""

import platform
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from nitlm.fingerprint import code_version
from nitlm.simulation import energyplus
from nitlm.store import runs, sites
from nitlm.store.database import reading, writing
from nitlm.study.load import CheckedStudy
from nitlm.study.schema import Study

PACKAGES = ("nitlm", "numpy", "pandas", "scikit-learn", "torch", "eppy", "holidays", "prefect")


def start_run(checked: CheckedStudy) -> int:
    study = checked.study
    versions = {name: version(name) for name in PACKAGES} | {
        "nitlm source": code_version("**/*.py")[:12],
        "EnergyPlus": energyplus.version(),
        "Python": platform.python_version(),
    }
    with writing() as connection:
        weather = {
            place: {
                "station": file.station,
                "sha256": runs.store_file(connection, Path(file.source).name, file.content),
            }
            for place, file in checked.weather.items()
        }
        sites.retire_other_sites(connection, study.name, checked.all_sites)
        return runs.start_run(
            connection,
            study=study.name,
            seed=study.seed,
            definition=study.model_dump(mode="json"),
            weather=weather,
            versions=versions,
        )


def load_run(run_id: int) -> tuple[Study, dict[str, dict[str, str]]]:
    """A run's study, and the `station` and `sha256` of each place's weather file."""
    with reading() as connection:
        definition, weather = runs.load_run(connection, run_id)
    return _parse(definition), weather


@lru_cache(maxsize=2)
def _parse(definition: str) -> Study:
    return Study.model_validate_json(definition)


def add_failure(run_id: int, site: str, step: str, message: str) -> None:
    with writing() as connection:
        runs.add_failure(connection, run_id, site, step, message)


def finish_run(run_id: int, status: runs.Status) -> None:
    with writing() as connection:
        runs.finish_run(connection, run_id, status)
