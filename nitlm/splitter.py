"""A trained model with its features in front, and the gate and the meter behind."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
import pandas as pd

from nitlm.errors import InputError
from nitlm.features import Array, Features, Mask
from nitlm.fingerprint import derive_seed
from nitlm.models import MODELS, make_model
from nitlm.models.base import Estimator, Examples
from nitlm.models.gate import Gate
from nitlm.models.settings import ModelSettings
from nitlm.protocols import Fold
from nitlm.series import TOTALS, Kind
from nitlm.site import Site

# What makes an hour unfamiliar: lying this share of the training range beyond it.
WATCHED = ("total_kw", "outdoor_c")
MARGIN = 0.05


@dataclass(frozen=True)
class Method:
    """Everything that decides a fit, apart from the data."""

    kind: Kind
    parts: tuple[str, ...]
    model: str
    inputs: str
    seed: int = 0
    settings: ModelSettings = field(default_factory=ModelSettings)

    @property
    def settings_used(self) -> dict[str, object]:
        """The settings that this model reads, so that changing another's retrains nothing."""
        section = MODELS[self.model].section
        if section is None:
            return {}
        return {"training": self.settings.training, **asdict(getattr(self.settings, section))}


@dataclass(frozen=True, eq=False)
class Splitter:
    """`usual_kw` is each part's training mean, and `seen` the range of each of `WATCHED`."""

    kind: Kind
    parts: list[str]
    model: str
    features: Features
    gate: Gate
    usual_kw: Array
    seen: Array
    estimator: Estimator

    def raw(self, hours: pd.DataFrame, rows: Mask) -> Array:
        """The model's own output. It need not have learnt the gated hours, so they are zero."""
        shut = self.gate.shut(hours["total_kw"].to_numpy(float)[rows]).all(axis=1, keepdims=True)
        return np.where(shut, 0.0, self.estimator(self.features(hours), rows))

    def split(self, hours: pd.DataFrame, rows: Mask) -> Array:
        """kW for these rows of `Site.hours`, with a column for each part."""
        total_kw = hours["total_kw"].to_numpy(float)[rows]
        parts_kw = self.gate.apply(total_kw, self.raw(hours, rows))
        return add_up(parts_kw, total_kw, self.usual_kw) if self.kind == "electricity" else parts_kw

    def unfamiliar(self, hours: pd.DataFrame) -> Mask:
        """Hours with a load or an outdoor temperature beyond training's, or an input missing."""
        low, high = self.seen
        values, margin = hours.reindex(columns=WATCHED).to_numpy(float), MARGIN * (high - low)
        beyond = (values < low - margin) | (values > high + margin)
        missing = hours.reindex(columns=self.features.columns).isna().to_numpy()
        return np.asarray(beyond.any(axis=1) | missing.any(axis=1))

    def table(self, site: Site, times: pd.Index | None = None) -> pd.DataFrame:
        """The meter, its parts and `unfamiliar`, by local time, for all of a site or these hours.

        A cooling meter also gets a head count. An hour with no reading has no estimate.
        """
        if site.kind != self.kind:
            raise InputError(f"the model splits {self.kind}, and this is a {site.kind} meter")
        hours = site.hours
        times = site.readings.index if times is None else times
        rows = hours.index.isin(times)
        lacking = hours[rows].reindex(columns=self.features.columns).isna().mean() > 0.5
        if lacking.any():
            names = ", ".join(lacking.index[lacking])
            raise InputError(f"the model reads {names}, which most of these hours lack")
        table = pd.DataFrame(self.split(hours, rows), hours.index[rows], self.parts)
        table.insert(0, TOTALS[self.kind], hours["total_kw"])
        if "occupant_kw" in table:
            table["occupants"] = (1000 * table["occupant_kw"] / site.person_w).round(1)
        table["unfamiliar"] = pd.Series(self.unfamiliar(hours[rows]), table.index).astype("Int8")
        return table.reindex(times).tz_convert(site.timezone).rename_axis("time")


def add_up(parts_kw: Array, total_kw: Array, usual_kw: Array) -> Array:
    """Scale each hour's parts to the meter. Where all are zero, they take their usual shares."""
    usual_kw = usual_kw if usual_kw.any() else np.ones_like(usual_kw)
    weights = np.where(parts_kw.any(axis=1, keepdims=True), parts_kw, usual_kw)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) * total_kw.clip(0)[:, None])


def train(method: Method, folds: Sequence[Fold]) -> list[Splitter]:
    """Train from scratch on each fold. A fold's result is the same alone as among others."""
    batch, around = [], []
    for fold in folds:
        training = fold.hours[fold.train]
        total_kw = fold.hours["total_kw"].to_numpy(float)
        labels_kw = np.where(fold.train[:, None], fold.hours[list(method.parts)], np.nan)
        features = Features.learn(method.inputs, training)
        gate = Gate.learn(total_kw[fold.train], labels_kw[fold.train])
        watched = training.reindex(columns=WATCHED)
        seen = np.array([watched.min(), watched.max()], dtype=float)
        around.append((features, gate, labels_kw[fold.train].mean(axis=0).clip(0), seen))
        gated = np.asarray(gate.shut(total_kw).all(axis=1))
        seed = derive_seed(method.seed, fold.starts)
        batch.append(Examples(method.kind, features(fold.hours), labels_kw, gated, seed))
    estimators = make_model(method.model, method.settings).fit(batch)
    return [
        Splitter(method.kind, list(method.parts), method.model, *pieces, estimator)
        for pieces, estimator in zip(around, estimators, strict=True)
    ]
