"""A meter's hourly parts, as a user is handed them."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from nitlm.series import TOTALS, Kind, parts_among
from nitlm.splitter import BOUNDS


@dataclass(frozen=True, eq=False)
class Split:
    """`table` is `Splitter.table`. `doubts` say why some hours have bounds but no estimate."""

    name: str
    kind: Kind
    model: str
    table: pd.DataFrame
    area_m2: float | None
    doubts: list[str]

    @property
    def parts(self) -> list[str]:
        return list(parts_among(self.kind, self.table.columns))

    @cached_property
    def energy(self) -> pd.DataFrame:
        """Each part over the hours with an estimate. Its range adds up every hour's bounds."""
        sums = self.table.dropna(subset=self.parts).sum()
        percent = 100 / (sums[TOTALS[self.kind]] or float("nan"))
        return pd.DataFrame(
            {"part": part, "kwh": sums[part], "kwh_m2": sums[part] / (self.area_m2 or float("nan"))}
            | {"share_pct": percent * sums[part]}
            | {f"{bound}_pct": percent * sums[f"{part}_{bound}"] for bound in BOUNDS}
            for part in self.parts
        )
