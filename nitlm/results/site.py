"""One site's hours: what was measured, what was estimated, and the energy in each part."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from nitlm.results.frames import view
from nitlm.series import TOTALS, Kind, parts_among
from nitlm.store import sites
from nitlm.store.database import reading

REMAINDER = "remainder_kw"
_KEY = ["protocol", "model", "inputs", "part"]


@dataclass(frozen=True, eq=False)
class SiteResults:
    """Every hourly table is indexed by the site's local time."""

    name: str
    kind: Kind
    timezone: str

    def _local(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.tz_convert(self.timezone).rename_axis(index="time")

    @cached_property
    def readings(self) -> pd.DataFrame:
        """The meter, its parts and the outdoor temperature, as the models saw them."""
        with reading() as connection:
            site = sites.load(connection, sites.get(connection, self.name))
        hours = site.hours.rename(columns={"total_kw": TOTALS[self.kind]})
        return self._local(hours.reindex(columns=[TOTALS[self.kind], *site.parts, "outdoor_c"]))

    @cached_property
    def _estimated(self) -> pd.DataFrame:
        long = view("estimates", [*_KEY, "time_utc", "estimate_kw", "unfamiliar"], site=self.name)
        table = long.astype({"unfamiliar": float}).pivot(index="time_utc", columns=_KEY)
        return self._local(table.sort_index(axis="columns"))

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """kW, with a column for each protocol, model, input set and part."""
        return pd.DataFrame(self._estimated["estimate_kw"])

    @cached_property
    def unfamiliar(self) -> pd.DataFrame:
        """For each of `estimates`, whether its hour lies outside what the model was trained on."""
        return pd.DataFrame(self._estimated["unfamiliar"] == 1)

    def split(self, method: tuple[str, str, str] | None = None) -> pd.DataFrame:
        """The meter's parts, kW: the actual ones, or those of a protocol, model and input set.

        A cooling meter also has a signed remainder: envelope, outdoor air, stored heat and any
        part that was not estimated.
        """
        source = self.readings if method is None else pd.DataFrame(self.estimates[method])
        parts = source[list(parts_among(self.kind, source.columns))].dropna()
        if self.kind == "cooling":
            parts[REMAINDER] = self.readings[TOTALS[self.kind]] - parts.sum(axis="columns")
        return parts.rename_axis(columns=None)

    def monthly_energy(self, method: tuple[str, str, str] | None = None) -> pd.DataFrame:
        """`split` in kWh for each local month."""
        parts = self.split(method)
        months = pd.DatetimeIndex(parts.index).tz_localize(None).to_period("M").rename("month")
        return parts.groupby(months).sum().rename(columns=lambda part: f"{part}h")
