"""One site's hours: what was measured, what was estimated, and the energy in each part."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from nitlm.results.frames import view
from nitlm.series import PARTS, TOTALS, Kind

REMAINDER = "remainder_kw"
_KEY = ["protocol", "model", "inputs", "part"]


@dataclass(frozen=True, eq=False)
class SiteResults:
    """Every hourly table is indexed by the site's local time."""

    name: str
    kind: Kind
    timezone: str

    @cached_property
    def readings(self) -> pd.DataFrame:
        """The meter, its parts and the outdoor temperature."""
        series = [TOTALS[self.kind], *PARTS[self.kind], "outdoor_c"]
        long = view("readings", ["series", "time_utc", "value"], site=self.name, series=series)
        table = long.pivot(index="time_utc", columns="series", values="value")
        return table.reindex(columns=series).tz_convert(self.timezone).rename_axis(index="time")

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """kW, with a column for each protocol, model, input set and part."""
        long = view("estimates", [*_KEY, "time_utc", "estimate_kw"], site=self.name)
        table = long.pivot(index="time_utc", columns=_KEY, values="estimate_kw")
        return table.sort_index(axis="columns").tz_convert(self.timezone).rename_axis(index="time")

    def split(self, method: tuple[str, str, str] | None = None) -> pd.DataFrame:
        """The meter's parts, kW: the actual ones, or those of a protocol, model and input set.

        A cooling meter also has a signed remainder: envelope, outdoor air, stored heat and any
        part that was not estimated.
        """
        source = self.readings if method is None else pd.DataFrame(self.estimates[method])
        parts = source[[part for part in PARTS[self.kind] if part in source]].dropna()
        if self.kind == "cooling":
            parts[REMAINDER] = self.readings[TOTALS[self.kind]] - parts.sum(axis="columns")
        return parts.rename_axis(columns=None)

    def monthly_energy(self, method: tuple[str, str, str] | None = None) -> pd.DataFrame:
        """`split` in kWh for each local month."""
        parts = self.split(method)
        months = pd.DatetimeIndex(parts.index).tz_localize(None).to_period("M").rename("month")
        return parts.groupby(months).sum().rename(columns=lambda part: f"{part}h")
