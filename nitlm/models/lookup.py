"""The timetable: the baseline that a model must beat to show that it reads the meter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nitlm.features import Array, Mask
from nitlm.models.base import Estimator, Examples
from nitlm.models.gate import idle_limit_kw
from nitlm.models.settings import ModelSettings


@dataclass(frozen=True, eq=False)
class Timetable:
    """`medians` is by whether the meter runs, day off, hour and part: in kW, or as `shares`."""

    idle_kw: float
    shares: bool
    medians: Array

    def __call__(self, features: pd.DataFrame, rows: Mask) -> Array:
        found = self.medians[tuple(_cells(features[rows], self.idle_kw))]
        return np.asarray(found * features[["total_kw"]].to_numpy()[rows] if self.shares else found)


def _cells(features: pd.DataFrame, idle_kw: float) -> list[Any]:
    keys = (features["total_kw"] > idle_kw, features["day_off"], features["hour"])
    return [key.to_numpy(int) for key in keys]


class Lookup:
    """For cooling, medians of the part itself; for electricity, of its share of the total."""

    device = "cpu"

    def __init__(self, settings: ModelSettings) -> None:
        """A timetable has nothing to set."""

    def fit(self, batch: Sequence[Examples]) -> list[Estimator]:
        return [_timetable(examples) for examples in batch]

    def restore(self, fields: dict[str, Any]) -> Estimator:
        return Timetable(**fields)


def _timetable(examples: Examples) -> Timetable:
    known, shares = examples.features[examples.train], examples.kind == "electricity"
    total_kw = known[["total_kw"]].to_numpy()
    unit_kw = np.where(total_kw > 0, total_kw, np.nan) if shares else 1
    values = pd.DataFrame(examples.labels_kw[examples.train] / unit_kw)
    idle_kw = idle_limit_kw(total_kw)
    cells = _cells(known, idle_kw)
    medians = np.tile(values.median().fillna(0).to_numpy(), (2, 2, 24, 1))
    # From coarse to fine, so that a kind of hour that training never saw keeps the nearest kind's.
    for depth in (1, 2, 3):
        table = values.groupby(cells[:depth]).median().dropna()
        for cell, row in zip(table.index, table.to_numpy(), strict=True):
            medians[cell] = row
    return Timetable(idle_kw, shares, medians)
