"""One EnergyPlus run, from its input files to a site's readings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from nitlm.errors import SimulationError
from nitlm.fingerprint import code_version, fingerprint
from nitlm.simulation import energyplus
from nitlm.simulation.idf import schedule_file
from nitlm.simulation.period import Period
from nitlm.simulation.weather import Weather


@dataclass(frozen=True, eq=False)
class Job:
    """`to_series` turns EnergyPlus's hourly outputs into the site's series.

    `settings` holds whatever `to_series` depends on that the input files do not.
    """

    period: Period
    weather: Weather
    idf: str
    schedules: pd.DataFrame
    to_series: Callable[[pd.DataFrame], pd.DataFrame]
    settings: object = None

    @cached_property
    def files(self) -> dict[str, str]:
        return {
            "in.idf": self.idf,
            "in.epw": self.weather.epw(self.period),
            "schedules.csv": schedule_file(self.period, self.schedules),
        }

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            self.files,
            self.period,
            self.settings,
            self.weather.missing(self.period),
            energyplus.version(),
            code_version("simulation/*.py"),
        )

    def run(self) -> tuple[pd.DataFrame, list[str]]:
        """The season's readings, without the run-in, and EnergyPlus's warnings."""
        outputs = energyplus.run(self.files)
        absent = self.period.standard.difference(pd.DatetimeIndex(outputs.hourly.index))
        if len(absent):
            raise SimulationError(f"EnergyPlus left out {len(absent)} hours, from {absent[0]}")
        series = self.to_series(outputs.hourly.loc[self.period.standard].set_axis(self.period.utc))
        readings = series.join(self.weather.readings(self.period))
        return readings[self.period.in_season], outputs.warnings
