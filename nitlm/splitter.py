"""A trained model with its features in front, and the gate, the meter and intervals behind."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from nitlm.errors import InputError
from nitlm.features import Array, Features, Mask, columns_of
from nitlm.intervals import Intervals, signs
from nitlm.models.base import Estimator, Opinion
from nitlm.models.gate import Gate
from nitlm.series import TOTALS, Kind
from nitlm.site import Site

# What makes an hour unfamiliar: lying this share of the training range beyond it.
WATCHED = ("total_kw", "outdoor_c")
MARGIN = 0.05
BOUNDS = ("low", "high")


class MissingInputError(InputError):
    """The model reads a series that the hours to be split lack."""


class Estimate(NamedTuple):
    """The kW are by hour and part. `doubts` gives, for each reason, the hours not to be trusted."""

    parts_kw: Array
    low_kw: Array
    high_kw: Array
    unfamiliar: Mask
    doubts: dict[str, Mask]


@dataclass(frozen=True, eq=False)
class Splitter:
    """`usual_kw` is each part's training mean, and `seen` the range of each of `WATCHED`."""

    kind: Kind
    parts: list[str]
    model: str
    features: Features
    gate: Gate
    usual_kw: Array
    seen: Array
    estimator: Estimator
    intervals: Intervals | None = None

    def _opinion(self, hours: pd.DataFrame, rows: Mask) -> Opinion:
        """The model need not have learnt the gated hours, so they are zero."""
        shut = self.gate.shut(hours["total_kw"].to_numpy(float)[rows]).all(axis=1, keepdims=True)
        answer = self.estimator(self.features(hours), rows)
        opinion = answer if isinstance(answer, Opinion) else Opinion(answer)
        return opinion._replace(parts_kw=np.where(shut & self.gate.firm, 0.0, opinion.parts_kw))

    def raw(self, hours: pd.DataFrame, rows: Mask) -> Array:
        """The model's own output."""
        return self._opinion(hours, rows).parts_kw

    def judge(self, hours: pd.DataFrame, rows: Mask) -> tuple[Opinion, Array, Mask]:
        """The final parts, the signs of their errors, and where the gate has not settled them."""
        total_kw, opinion = hours["total_kw"].to_numpy(float)[rows], self._opinion(hours, rows)
        parts_kw = self.gate.apply(total_kw, opinion.parts_kw)
        if self.kind == "electricity":
            parts_kw = add_up(parts_kw, total_kw, self.usual_kw)
        unsettled = ~self.gate.shut(total_kw) | (parts_kw > 0)
        final = opinion._replace(parts_kw=parts_kw)
        return final, signs(parts_kw, total_kw, opinion.spread_kw), unsettled

    def estimate(self, hours: pd.DataFrame, rows: Mask) -> Estimate:
        """For these rows of `Site.hours`. Where it is in doubt, a part may be all of the meter."""
        (parts_kw, spread_kw, doubts), evidence, unsettled = self.judge(hours, rows)
        half_kw = self.intervals.half_width_kw(evidence) if self.intervals else parts_kw * np.nan
        if spread_kw is not None:
            half_kw = np.where(np.isnan(half_kw), spread_kw, half_kw)
        half_kw = half_kw * unsettled
        whole_kw = np.maximum(columns_of(hours, ["total_kw"])[rows], parts_kw)
        doubted = np.any([np.zeros(len(parts_kw), bool), *doubts.values()], axis=0)
        low_kw = np.where(doubted[:, None], 0, (parts_kw - half_kw).clip(0))
        high_kw = np.where(doubted[:, None], whole_kw, parts_kw + half_kw)
        if self.kind == "electricity":
            high_kw = np.minimum(high_kw, whole_kw)
        return Estimate(parts_kw, low_kw, high_kw, self.unfamiliar(hours, rows) | doubted, doubts)

    def split(self, hours: pd.DataFrame, rows: Mask) -> Array:
        """kW for these rows of `Site.hours`, with a column for each part."""
        return self.judge(hours, rows)[0].parts_kw

    def unfamiliar(self, hours: pd.DataFrame, rows: Mask) -> Mask:
        """Hours with a load or an outdoor temperature beyond training's, or an input missing."""
        low, high = self.seen
        values, margin = columns_of(hours, WATCHED)[rows], MARGIN * (high - low)
        beyond = (values < low - margin) | (values > high + margin)
        missing = np.isnan(columns_of(hours, self.features.columns)[rows])
        return np.asarray(beyond.any(axis=1) | missing.any(axis=1))

    def table(self, site: Site, times: pd.Index | None = None) -> pd.DataFrame:
        """The meter, its parts, their bounds and `unfamiliar`, by local time, for a site's hours.

        A cooling meter also gets a head count. An hour with no reading has no estimate, nor has
        one in doubt; `attrs["doubts"]` says why.
        """
        if site.kind != self.kind:
            raise InputError(f"the model splits {self.kind}, and this is a {site.kind} meter")
        hours = site.hours
        times = site.readings.index if times is None else times
        rows = hours.index.isin(times)
        if not rows.any():
            raise InputError("none of these hours has a sound reading of the meter")
        lacking = hours[rows].reindex(columns=self.features.columns).isna().mean() > 0.5
        if lacking.any():
            names = ", ".join(lacking.index[lacking])
            raise MissingInputError(f"the model reads {names}, which most of these hours lack")
        estimate = self.estimate(hours, rows)
        table = pd.DataFrame(estimate.parts_kw, hours.index[rows], self.parts)
        doubts, high_kw = [], estimate.high_kw
        for doubt, doubted in estimate.doubts.items():
            table[doubted] = np.nan
            if self.kind == "cooling":  # Heat can be stored or lost, so the meter is no bound.
                high_kw[doubted] = np.nan
            first, last = hours["day"][rows][doubted].iloc[[0, -1]]
            doubts.append(
                doubt if doubted.all() else f"{doubt} ({first:%Y-%m-%d} to {last:%Y-%m-%d})"
            )
        table.insert(0, TOTALS[self.kind], hours["total_kw"])
        if "occupant_kw" in table:
            table["occupants"] = (1000 * table["occupant_kw"] / site.person_w).round(1)
        for column, part in enumerate(self.parts):
            for bound, values_kw in zip(BOUNDS, (estimate.low_kw, high_kw), strict=True):
                table[f"{part}_{bound}"] = values_kw[:, column]
        table["unfamiliar"] = pd.Series(estimate.unfamiliar, table.index).astype("Int8")
        table = table.reindex(times).tz_convert(site.timezone).rename_axis("time")
        table.attrs["doubts"] = doubts
        return table


def add_up(parts_kw: Array, total_kw: Array, usual_kw: Array) -> Array:
    """Scale each hour's parts to the meter. Where all are zero, they take their usual shares."""
    usual_kw = usual_kw if usual_kw.any() else np.ones_like(usual_kw)
    weights = np.where(parts_kw.any(axis=1, keepdims=True), parts_kw, usual_kw)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) * total_kw.clip(0)[:, None])
