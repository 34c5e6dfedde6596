"""Scores: equations 2 to 7 of the thermal paper."""

import numpy as np
import pandas as pd

from nitlm.features import Array, Mask


def score(estimate_kw: Array, actual_kw: Array) -> dict[str, float]:
    """The scores of one part over some hours. One that is undefined is NaN, never infinite.

    A part is present when it is above zero. The two sums let MRE be pooled over many weeks.
    """
    error_kw = np.abs(estimate_kw - actual_kw)
    estimated, present = estimate_kw > 0, actual_kw > 0
    hits = (estimated & present).sum()
    return {
        "hours": len(error_kw),
        "error_kwh": error_kw.sum(),
        "actual_kwh": np.abs(actual_kw).sum(),
        "mae_kw": error_kw.mean(),
        "rmse_kw": np.sqrt(np.square(error_kw).mean()),
        "mre_pct": _ratio(100 * error_kw.sum(), np.abs(actual_kw).sum()),
        "precision": _ratio(hits, estimated.sum()),
        "recall": _ratio(hits, present.sum()),
        "f_score": _ratio(2 * hits, estimated.sum() + present.sum()) if present.any() else np.nan,
    }


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else np.nan


def weekly_scores(
    weeks: pd.Index, parts: tuple[str, ...], estimate_kw: Array, actual_kw: Array, unfamiliar: Mask
) -> pd.DataFrame:
    """A row for each week and part; the arrays have a row for each hour and a column per part."""
    return pd.DataFrame(
        {
            "week_start": week.date(),
            "part": part,
            "unfamiliar_hours": unfamiliar[weeks == week].sum(),
        }
        | score(estimate_kw[weeks == week, column], actual_kw[weeks == week, column])
        for week in weeks.unique()
        for column, part in enumerate(parts)
    )
