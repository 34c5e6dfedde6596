"""What the report shows of one site."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nitlm.report import figures
from nitlm.report.figures import Figure
from nitlm.results import SiteResults
from nitlm.series import parts_among
from nitlm.splitter import BOUNDS

# Less than this between the coldest and hottest weeks' means, and they are of one season.
SEASONS_APART_K = 15
DIGITS = 4


@dataclass(frozen=True)
class SitePage:
    """Charts, each with its caption, and the hourly data behind the interactive ones."""

    name: str
    energy_kwh: "pd.Series[float]"
    monthly: list[tuple[str, Figure]]
    weeks: list[tuple[str, Figure]]
    hourly: dict[str, Any]


def site_page(
    site: SiteResults, best: tuple[str, str, str], weekly: pd.DataFrame, source: str
) -> SitePage:
    """`best` is the protocol, model and input set whose split is shown beside the actual one.

    `source` says where the actual one is from: simulated or metered.
    """
    actual = site.split()
    splits = {source: actual}
    monthly = [(source.capitalize(), figures.monthly_energy(site.monthly_energy()))]
    # A holdout scores scattered hours, which make no whole week or month.
    if "holdout" not in best[0] and best in site.estimates:
        splits["estimated"] = site.split(best)
        monthly.append(
            ("Estimated, scored weeks only", figures.monthly_energy(site.monthly_energy(best)))
        )
    outdoor_c = site.readings["outdoor_c"].reindex(list(splits.values())[-1].index)
    top = actual.clip(lower=0).sum(axis="columns")
    bottom = actual.clip(upper=0).sum(axis="columns")
    chosen = extreme_weeks(outdoor_c, top.reindex(outdoor_c.index))
    shown = [hour for hours in chosen.values() for hour in hours]
    limits = (1.05 * bottom.reindex(shown).min(), 1.05 * top.reindex(shown).max())
    weeks = [
        (f"{name}, {origin}", figures.stacked_week(parts.reindex(hours), limits))
        for name, hours in chosen.items()
        for origin, parts in splits.items()
    ]
    return SitePage(site.name, actual.sum(), monthly, weeks, _hourly(site, best, weekly))


def extreme_weeks(
    outdoor_c: "pd.Series[float]", load_kw: "pd.Series[float]"
) -> dict[str, pd.Index]:
    """The hottest and coldest weeks from Monday to Sunday, among those with the most hours.

    With no weather, they are the weeks of the highest and lowest load.
    """
    has_weather = outdoor_c.notna().mean() > 0.5
    ranked = outdoor_c if has_weather else load_kw
    weeks = ranked.groupby(pd.DatetimeIndex(ranked.index).tz_localize(None).to_period("W"))
    means = weeks.mean()[weeks.size() >= 0.95 * weeks.size().max()].dropna()
    if means.empty:
        return {}
    names = ("Busiest week", "Quietest week")
    if has_weather:
        two_seasons = means.max() - means.min() >= SEASONS_APART_K
        names = ("Summer week", "Winter week") if two_seasons else ("Hottest week", "Coolest week")
    return {
        name + f" ({means.iloc[at]:.0f} °C outside)" * bool(has_weather): weeks.get_group(
            means.index[at]
        ).index
        for name, at in zip(names, (int(means.argmax()), int(means.argmin())), strict=True)
    }


def _hourly(site: SiteResults, best: tuple[str, str, str], weekly: pd.DataFrame) -> dict[str, Any]:
    """Whole numbers of a unit for each part, which keeps the file small. Only `best` has bounds.

    `hours` counts local wall-clock hours from 1970. A gap starts with an hour of nulls.
    `unfamiliar` holds the positions at which such stretches start and stop.
    """
    times = pd.DatetimeIndex(site.readings[site.estimates.index[0] :].index)
    times = times.union(times + pd.Timedelta(hours=1))
    estimates, actual = site.estimates.reindex(times), site.readings.reindex(times)
    estimates = estimates.loc[:, estimates.columns.isin(actual.columns, level="part")]
    parts = parts_among(site.kind, estimates.columns.get_level_values("part"))
    unfamiliar = site.unfamiliar.reindex(times, fill_value=False)
    decimals = {p: DIGITS - 1 - math.floor(math.log10(actual[p].max() or 1)) for p in parts}

    def counts(values_kw: "pd.Series[float]", part: str) -> list[int | None]:
        scaled = (values_kw * 10.0 ** decimals[part]).round()
        return [None if math.isnan(value) else int(value) for value in scaled.tolist()]

    scores = weekly.assign(week=weekly["week_start"].astype(str)).round({"mre_pct": 1})
    errors = scores.dropna(subset="mre_pct").groupby(list(estimates.columns.names))
    weekly_mre: dict[object, object] = {
        key: dict(zip(r["week"], r["mre_pct"], strict=True)) for key, r in errors
    }
    return {
        "hours": (times.tz_localize(None).as_unit("s").to_numpy().astype(int) // 3600).tolist(),
        "weeks": {
            name: sorted(set(scores["week"][scores["protocol"] == name]))
            for name in estimates.columns.unique("protocol")
        },
        "perKw": {part: 10.0 ** decimals[part] for part in parts},
        "actual": {part: counts(actual[part], part) for part in parts},
        "estimates": [
            {
                **dict(zip(estimates.columns.names, key, strict=True)),
                "values": counts(values, key[-1]),
                "unfamiliar": np.flatnonzero(
                    np.diff(unfamiliar[key], prepend=False, append=False)
                ).tolist(),
                "mre": weekly_mre.get(key, {}),
                **{
                    bound: counts(site.bound(bound)[key].reindex(times), key[-1])
                    for bound in (BOUNDS if tuple(key[:-1]) == best else ())
                },
            }
            for key, (_, values) in zip(estimates.columns.tolist(), estimates.items(), strict=True)
        ],
    }
