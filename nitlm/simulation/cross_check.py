"""Checking what nitlm makes of a user's model against EnergyPlus's own totals."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nitlm.errors import SimulationError
from nitlm.simulation.outputs import Outputs

AREA_TOLERANCE = 0.01
# As a share of the highest hour, since parts and totals are only added in another order.
POWER_TOLERANCE = 0.001


def check_zones(site: str, zones: Sequence[str], area_m2: float | None, outputs: Outputs) -> None:
    """Refuse zones that EnergyPlus did not simulate, or that have another area than `area_m2`.

    `area_m2` is None where the study gives an area of its own.
    """
    for zone in zones:
        if zone not in outputs.zones.index:
            raise SimulationError(f"{site}: EnergyPlus's output has no zone '{zone}'")
    theirs_m2 = outputs.area_m2(zones).sum()
    if area_m2 is not None and not math.isclose(area_m2, theirs_m2, rel_tol=AREA_TOLERANCE):
        raise SimulationError(
            f"{site}: nitlm finds {area_m2:.2f} m² in its zones, but EnergyPlus finds "
            f"{theirs_m2:.2f} m²; check its floor surfaces, or give its area_m2 in the study"
        )


def check_sum(
    site: str, parts_kw: "pd.Series[float]", total_kw: "pd.Series[float]", total: str
) -> None:
    """Refuse parts whose sum, in any hour, is not the total that EnergyPlus calls `total`."""
    gap_kw = np.nan_to_num(np.abs(parts_kw - total_kw), nan=np.inf)
    if gap_kw.max() > POWER_TOLERANCE * total_kw.abs().max() + 1e-9:
        worst = int(gap_kw.argmax())
        raise SimulationError(
            f"{site}: its parts add up to {parts_kw.iloc[worst]:.3f} kW at "
            f"{total_kw.index[worst]:%Y-%m-%d %H:%M} UTC, but EnergyPlus's '{total}' is "
            f"{total_kw.iloc[worst]:.3f} kW, so the model has a load that nitlm cannot place"
        )
