"""Protocols: which hours a model learns from, and which it is scored on."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from nitlm.features import Mask
from nitlm.fingerprint import fingerprint

WEEK = pd.Timedelta(days=7)
TEST_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Fold:
    """One fit's data: a slice of `Site.hours`, and the rows to train and to score on.

    `hours["week"]` is the first local day of the week that a row's score counts towards.
    """

    hours: pd.DataFrame
    train: Mask
    test: Mask
    is_holdout: bool = False

    def weeks(self, rows: Mask) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.hours["week"][rows])

    @cached_property
    def scored_hours(self) -> str:
        """A fingerprint that two folds share when they are scored on the same hours."""
        return fingerprint(_seconds(self.hours.index[self.test]), _seconds(self.weeks(self.test)))

    @cached_property
    def layout(self) -> str:
        """A fingerprint of the fold's hours and their roles."""
        return fingerprint(
            _seconds(self.hours.index),
            _seconds(self.hours["day"]),
            self.train.tobytes(),
            self.scored_hours,
            self.is_holdout,
        )


def _seconds(times: "pd.Index | pd.Series[pd.Timestamp]") -> bytes:
    return times.to_numpy("datetime64[s]").tobytes()


def week_starts(days: "pd.Series[pd.Timestamp]", first_day: date) -> "pd.Series[pd.Timestamp]":
    origin = pd.Timestamp(first_day)
    return origin + (days - origin) // WEEK * WEEK


def rolling_weeks(
    hours: pd.DataFrame, parts: list[str], first_day: date, train_days: int
) -> list[Fold]:
    """A fold for each week from `first_day` that has `train_days` labelled days before it.

    Days without labels are stepped over, so a season's first week trains on the season before.
    """
    hours = hours.assign(week=week_starts(hours["day"], first_day))
    labelled = hours[parts].notna().all(axis="columns").to_numpy()
    day, week = hours["day"].to_numpy(), hours["week"].to_numpy()
    labelled_days = np.unique(day[labelled])
    folds = []
    for start in np.unique(week[labelled & (day >= np.datetime64(first_day))]):
        history = labelled_days[labelled_days < start][-train_days:]
        if len(history) == train_days:
            rows = (day >= history[0]) & (week <= start)
            scored = week[rows] == start
            folds.append(Fold(hours[rows], labelled[rows] & ~scored, labelled[rows] & scored))
    return folds


def holdout(
    hours: pd.DataFrame, parts: list[str], first_day: date, seed: int, *, whole_days: bool
) -> Fold:
    """The electricity paper's split: a random fifth of the hours, or of the days, is scored.

    Neighbouring hours are alike, so random hours flatter a model; whole days do so less.
    """
    hours = hours.assign(week=week_starts(hours["day"], first_day))
    labelled = hours[parts].notna().all(axis="columns").to_numpy()
    unit = pd.factorize(hours["day"])[0] if whole_days else np.arange(len(hours))
    units = np.unique(unit[labelled])
    scored = np.random.default_rng(seed).permutation(units)[: round(TEST_SHARE * len(units))]
    test = np.isin(unit, scored)
    return Fold(hours, labelled & ~test, labelled & test, is_holdout=True)
