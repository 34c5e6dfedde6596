"""A site: anything with a meter, simulated or real."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import pandas as pd

from nitlm.series import TOTALS, Kind


@dataclass(frozen=True, eq=False)
class Site:
    """Hourly readings, and what is needed to place them in the local calendar.

    `readings` has a column for each series and a sorted UTC index that labels the start of each
    hour. An hour that was not read is absent or NaN.
    """

    kind: Kind
    readings: pd.DataFrame
    timezone: str = "UTC"
    holidays: frozenset[date] = frozenset()

    @cached_property
    def hours(self) -> pd.DataFrame:
        """The hours with a meter reading: each series, the meter as `total_kw`, the calendar."""
        metered = self.readings.rename(columns={TOTALS[self.kind]: "total_kw"})
        metered = metered[metered["total_kw"].notna()]
        return metered.join(local_calendar(metered.index, self.timezone, self.holidays))


def local_calendar(index: pd.Index, timezone: str, holidays: frozenset[date]) -> pd.DataFrame:
    """Wall-clock `day`, `hour`, `weekday` (Monday is 0) and `day_off` for each UTC time."""
    local = pd.DatetimeIndex(index).tz_convert(timezone).tz_localize(None)
    day = local.normalize()
    day_off = (local.day_of_week >= 5) | day.isin(pd.DatetimeIndex(sorted(holidays)))
    return pd.DataFrame(
        {"day": day, "hour": local.hour, "weekday": local.day_of_week, "day_off": day_off},
        index=index,
    )
