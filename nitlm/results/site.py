"""One site's hours: what was measured, what was estimated, and the energy in each part."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from nitlm.models import BASELINE, BASELINE_INPUTS
from nitlm.results.frames import view
from nitlm.results.split import Split
from nitlm.series import TOTALS, Kind, parts_among
from nitlm.splitter import BOUNDS
from nitlm.store import sites
from nitlm.store.database import reading

REMAINDER = "remainder_kw"
_ESTIMATED = ["estimate_kw", "low_kw", "high_kw", "unfamiliar"]
_KEY = ["protocol", "model", "inputs", "part"]


@dataclass(frozen=True, eq=False)
class SiteResults:
    """Every hourly table is indexed by the site's local time."""

    name: str
    kind: Kind
    timezone: str
    area_m2: float | None = None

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
        long = view("estimates", [*_KEY, "time_utc", *_ESTIMATED], site=self.name)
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

    def bound(self, end: str) -> pd.DataFrame:
        """The `low` or `high` end of the 90% interval of each of `estimates`."""
        return pd.DataFrame(self._estimated[f"{end}_kw"])

    def served(self) -> Split:
        """The weekly estimates of the model that served last."""
        live = self.estimates["live"].drop(columns=BASELINE, errors="ignore")
        model, inputs, _ = (
            live.iloc[-1].dropna().index[0] if live.size else (BASELINE, BASELINE_INPUTS, "")
        )
        key = ("live", model, inputs)
        table = pd.DataFrame(self.estimates[key])
        doubts = []
        if model == "pretrained" and (doubted := self.unfamiliar[key].any(axis="columns")).any():
            table = table.mask(doubted, axis="index")
            doubts = [f"in {doubted.sum():,} hours; `nitlm disaggregate` on them says why"]
        bounds = [self.bound(end)[key].add_suffix(f"_{end}") for end in BOUNDS]
        table = table.join([self.readings[[TOTALS[self.kind]]], *bounds]).rename_axis(columns=None)
        return Split(self.name, self.kind, model, table, self.area_m2, doubts)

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
