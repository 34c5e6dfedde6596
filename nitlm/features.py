"""Input sets: which columns a model sees."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import numpy.typing as npt
import pandas as pd

from nitlm import day_features
from nitlm.errors import InputError
from nitlm.series import WEATHER

Mask = npt.NDArray[np.bool_]
Array = npt.NDArray[np.float64]
CALENDAR = ("hour", "weekday", "day_off")
# An optional series is used if this share of the training hours have it.
PRESENT_SHARE = 0.5


@dataclass(frozen=True)
class InputSet:
    """Columns of `Site.hours`: those it `needs`, those it uses `if_present`, and derived ones.

    `derive` gets the hours, and whatever `learn` made of the training hours.
    """

    needs: tuple[str, ...]
    if_present: tuple[str, ...] = ()
    derive: Callable[[pd.DataFrame, Array], pd.DataFrame] | None = None
    learn: Callable[[pd.DataFrame], Array] = lambda _: np.empty(0)


INPUT_SETS = {
    "load": InputSet(("total_kw",)),
    "calendar": InputSet(("total_kw", *CALENDAR)),
    "weather": InputSet(("total_kw", *CALENDAR), if_present=(*WEATHER, "zone_c")),
    "approach-1": InputSet(("total_kw", "outdoor_c", "humidity_pct", "hour", "weekday")),
    "approach-2": InputSet(("hour", "weekday"), derive=day_features.wavelet),
    "approach-3": InputSet(
        ("hour", "weekday"), derive=day_features.project, learn=day_features.principal_components
    ),
}


@dataclass(frozen=True, eq=False)
class Features:
    """An input set, fitted to training hours. A missing value takes their mean."""

    inputs: str
    columns: list[str]
    means: Array
    learnt: Array

    @classmethod
    def learn(cls, inputs: str, training: pd.DataFrame) -> Self:
        chosen = INPUT_SETS[inputs]
        share = training.notna().mean()
        for name in chosen.needs:
            if not share.get(name):
                raise InputError(f"the input set {inputs} needs {name}, which training hours lack")
        optional = [name for name in chosen.if_present if share.get(name, 0) >= PRESENT_SHARE]
        columns = [*chosen.needs, *optional]
        means = np.nanmean(training[columns].to_numpy(float), axis=0)
        return cls(inputs, columns, means, chosen.learn(training))

    def __call__(self, hours: pd.DataFrame) -> pd.DataFrame:
        values = hours.reindex(columns=self.columns).to_numpy(float)
        table = pd.DataFrame(
            np.where(np.isnan(values), self.means, values), hours.index, self.columns
        )
        derive = INPUT_SETS[self.inputs].derive
        return table.join(derive(hours, self.learnt)) if derive else table
