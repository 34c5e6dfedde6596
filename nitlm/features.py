"""Input sets: which columns a model sees."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pandas as pd

from nitlm.day_features import principal_components, wavelet
from nitlm.errors import InputError
from nitlm.series import WEATHER

Mask = npt.NDArray[np.bool_]
CALENDAR = ("hour", "weekday", "day_off")


@dataclass(frozen=True)
class InputSet:
    """Columns of `Site.hours`: those it `needs`, those it uses `if_present`, and derived ones.

    `derive` gets the hours, and which of them are for training; it may fit on those alone.
    """

    needs: tuple[str, ...]
    if_present: tuple[str, ...] = ()
    derive: Callable[[pd.DataFrame, Mask], pd.DataFrame] | None = None

    def features(self, hours: pd.DataFrame, train: Mask) -> pd.DataFrame:
        """A complete table: a missing value takes the mean of the training hours."""
        known = hours.columns[hours[train].notna().any()]
        for name in self.needs:
            if name not in known:
                raise InputError(f"the input set needs {name}, which the training hours lack")
        table = hours[[*self.needs, *(name for name in self.if_present if name in known)]]
        if self.derive:
            table = table.join(self.derive(hours, train))
        table = table.astype(float)
        return table.fillna(table[train].mean()) if table.isna().any(axis=None) else table


INPUT_SETS = {
    "load": InputSet(("total_kw",)),
    "calendar": InputSet(("total_kw", *CALENDAR)),
    "weather": InputSet(("total_kw", *CALENDAR), if_present=(*WEATHER, "zone_c")),
    "approach-1": InputSet(("total_kw", "outdoor_c", "humidity_pct", "hour", "weekday")),
    "approach-2": InputSet(("hour", "weekday"), derive=wavelet),
    "approach-3": InputSet(("hour", "weekday"), derive=principal_components),
}
