"""The timetable: the baseline that a model must beat to show that it reads the meter."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nitlm.features import Mask
from nitlm.models.base import Array, Estimator, Examples
from nitlm.models.gate import idle_limit_kw
from nitlm.models.settings import ModelSettings

# From the finest cell to the coarsest, for hours of a kind that training never saw.
CELLS = (["running", "day_off", "hour"], ["running", "day_off"], ["running"])


class Lookup:
    """Medians by hour, day type and whether the meter runs.

    For cooling they are of the part itself, and for electricity of its share of the total.
    """

    device = "cpu"

    def __init__(self, settings: ModelSettings) -> None:
        """A timetable has nothing to set."""

    def fit(self, batch: Sequence[Examples]) -> list[Estimator]:
        return [_timetable(examples) for examples in batch]


def _timetable(examples: Examples) -> Estimator:
    known = examples.features[examples.train]
    idle_kw = idle_limit_kw(known["total_kw"].to_numpy())

    def describe(features: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
        total_kw = features[["total_kw"]].to_numpy()
        unit_kw = total_kw if examples.kind == "electricity" else np.ones_like(total_kw)
        return features.assign(running=total_kw[:, 0] > idle_kw), unit_kw

    cells, unit_kw = describe(known)
    values = pd.DataFrame(
        examples.labels_kw[examples.train] / np.where(unit_kw > 0, unit_kw, np.nan), known.index
    )
    tables = [values.groupby([cells[key] for key in keys]).median() for keys in CELLS]
    overall = values.median().fillna(0).to_numpy()

    def estimate(features: pd.DataFrame, rows: Mask) -> Array:
        cells, unit_kw = describe(features[rows])
        found = np.tile(overall, (len(cells), 1))
        for keys, table in zip(CELLS[::-1], tables[::-1], strict=True):
            finer = table.reindex(cells.set_index(keys).index).to_numpy()
            found = np.where(np.isnan(finer), found, finer)
        return np.asarray(found * unit_kw)

    return estimate
