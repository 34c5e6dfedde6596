"""What the report shows of a meter that was split with no scores to stand beside."""

from dataclasses import dataclass

import pandas as pd

from nitlm.report import figures
from nitlm.report.answer import in_a_sentence, listed
from nitlm.report.figures import Figure
from nitlm.report.site import extreme_weeks
from nitlm.report.style import part_name
from nitlm.results.site import REMAINDER
from nitlm.results.split import Split
from nitlm.series import TOTALS


@dataclass(frozen=True)
class SplitPage:
    """Each list of charts has their captions. A meter that is in doubt has only `meter`."""

    split: Split
    headline: str
    meter: list[tuple[str, Figure]]
    stacked: list[str]
    overview: list[tuple[str, Figure]]
    weeks: list[tuple[str, Figure]]
    bands: list[tuple[str, Figure]]


def split_page(split: Split) -> SplitPage:
    total = TOTALS[split.kind]
    total_kw, parts = split.table[total], split.table[split.parts].dropna()
    meter = [("The meter", figures.heat_map(total_kw, total, float(total_kw.quantile(0.995))))]
    if parts.empty:
        return SplitPage(
            split, "This meter cannot be split with confidence.", meter, [], [], [], []
        )

    shares = split.energy.set_index("part")["share_pct"].sort_values(ascending=False)
    named = [
        f"{share:.0f}% {in_a_sentence(part_name(str(part)))}" for part, share in shares.items()
    ]
    mwh = total_kw[parts.index].sum() / 1000
    verb = "is an estimated" if split.kind == "electricity" else "stands against an estimated"
    headline = f"The {mwh:,.{int(mwh < 100)}f} MWh of {split.kind} {verb} {listed(named)}."

    first = split.parts[0]
    meter.append(
        (
            part_name(first),
            figures.heat_map(split.table[first], first, float(parts[first].quantile(0.995))),
        )
    )
    if split.kind == "cooling":
        parts[REMAINDER] = total_kw - parts.sum(axis="columns")
    times = pd.DatetimeIndex(parts.index).tz_localize(None)
    weekdays = times.day_of_week < 5
    overview = [
        ("Each month", figures.monthly_energy(parts.groupby(times.to_period("M")).sum())),
        (
            "A mean day, Monday to Friday",
            figures.mean_day(parts[weekdays].groupby(times.hour[weekdays]).mean()),
        ),
    ]
    load_kw = total_kw[parts.index]
    chosen = extreme_weeks(load_kw * float("nan"), load_kw)
    shown = parts.loc[[hour for hours in chosen.values() for hour in hours]]
    limits = (
        1.05 * shown.clip(upper=0).sum(axis=1).min(),
        1.05 * shown.clip(lower=0).sum(axis=1).max(),
    )
    weeks = [
        (name, figures.stacked_week(parts.loc[hours], limits)) for name, hours in chosen.items()
    ]
    busiest = split.table.loc[next(iter(chosen.values()))]
    bands = [(part_name(part), figures.band(busiest, part)) for part in split.parts]
    return SplitPage(split, headline, meter, list(parts.columns), overview, weeks, bands)
