"""An IDF under construction: the run period, outputs and schedules that every model needs."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import pandas as pd
from eppy.modeleditor import IDF

from nitlm.simulation import energyplus
from nitlm.simulation.outputs import VARIABLES
from nitlm.simulation.period import LEAP_YEAR_HOURS, Period

# eppy keeps the parsed data dictionary on its class, and fills it in lazily.
_EPPY_LOCK = threading.Lock()
_UNUSED_FILES = ("MTR", "ESO", "EIO", "Tabular", "JSON", "AUDIT", "BND", "RDD", "MDD", "MTD", "SHD")


class Idf:
    """Only numbers and fixed names go in, so no text of a user's can change its meaning."""

    def __init__(self) -> None:
        if IDF.getiddname() is None:
            IDF.setiddname(str(energyplus.executable().parent / "Energy+.idd"))
        self._idf = IDF(io.StringIO(""))

    def add(self, kind: str, **fields: object) -> None:
        # Rounding keeps the text, and so the cache key, the same on every processor.
        rounded = {k: round(v, 6) if isinstance(v, float) else v for k, v in fields.items()}
        self._idf.newidfobject(kind.upper(), defaultvalues=False, **rounded)

    def constant(self, name: str, value: float) -> str:
        self.add(
            "Schedule:Constant", Name=name, Schedule_Type_Limits_Name="any", Hourly_Value=value
        )
        return name

    def text(self) -> str:
        """The file, less the constructions that no surface uses: EnergyPlus warns of those."""
        objects = self._idf.idfobjects
        surfaces = [*objects["BUILDINGSURFACE:DETAILED"], *objects["FENESTRATIONSURFACE:DETAILED"]]
        used = {surface.Construction_Name for surface in surfaces}
        for construction in list(objects["CONSTRUCTION"]):
            if construction.Name not in used:
                self._idf.removeidfobject(construction)
        return str(self._idf.idfstr())


@contextmanager
def new_idf(period: Period, schedules: pd.DataFrame) -> Iterator[Idf]:
    """An IDF that runs `period`, with a schedule named for each column of `schedules`."""
    # EnergyPlus 25.2 stops a day short when a run passes from a leap year into the next.
    end = period.last_day + timedelta(days=period.last_day.year > period.start.year)
    with _EPPY_LOCK:
        idf = Idf()
        idf.add("Version", Version_Identifier=".".join(energyplus.version().split(".")[:2]))
        idf.add("Timestep", Number_of_Timesteps_per_Hour=4)
        idf.add(
            "RunPeriod",
            Name="season",
            Begin_Year=period.start.year,
            Begin_Month=period.start.month,
            Begin_Day_of_Month=period.start.day,
            End_Year=end.year,
            End_Month=end.month,
            End_Day_of_Month=end.day,
            Use_Weather_File_Holidays_and_Special_Days="No",
            Use_Weather_File_Daylight_Saving_Period="No",
        )
        idf.add("ScheduleTypeLimits", Name="any")
        for number, name in enumerate(schedules.columns, start=1):
            idf.add(
                "Schedule:File",
                Name=name,
                Schedule_Type_Limits_Name="any",
                File_Name="schedules.csv",
                Column_Number=number,
                Rows_to_Skip_at_Top=1,
                Number_of_Hours_of_Data=LEAP_YEAR_HOURS,
                Adjust_Schedule_for_Daylight_Savings="No",
            )
        idf.add("OutputControl:Files", **{f"Output_{name}": "No" for name in _UNUSED_FILES})
        idf.add("Output:SQLite", Option_Type="Simple")
        for variable in VARIABLES.values():
            idf.add(
                "Output:Variable",
                Key_Value="*",
                Variable_Name=variable,
                Reporting_Frequency="Hourly",
            )
        yield idf


def schedule_file(period: Period, schedules: pd.DataFrame) -> str:
    """`schedules.csv`. EnergyPlus looks a schedule up by its date in a leap year, in any year."""
    table = np.zeros((LEAP_YEAR_HOURS, schedules.shape[1]))
    table[period.slots] = schedules.to_numpy()
    text = io.StringIO()
    np.savetxt(text, table, "%.9g", ",", header=",".join(schedules.columns), comments="")
    return text.getvalue()
