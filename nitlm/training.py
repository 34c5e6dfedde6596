"""From a method and folds to splitters, each with its intervals."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from nitlm.features import CALENDAR, INPUT_SETS, Features, columns_of
from nitlm.fingerprint import derive_seed
from nitlm.intervals import Intervals
from nitlm.models import MODELS, make_model
from nitlm.models.base import Examples
from nitlm.models.gate import Gate
from nitlm.models.settings import ModelSettings
from nitlm.protocols import Fold
from nitlm.series import Kind
from nitlm.splitter import WATCHED, Splitter


@dataclass(frozen=True)
class Method:
    """Everything that decides a fit, apart from the data."""

    kind: Kind
    parts: tuple[str, ...]
    model: str
    inputs: str
    seed: int = 0
    settings: ModelSettings = field(default_factory=ModelSettings)
    intervals: bool = True

    @property
    def settings_used(self) -> dict[str, object]:
        """The settings that this model reads, so that changing another's retrains nothing."""
        entry = MODELS[self.model]
        if entry.pretrained:
            from nitlm.models.pretrained import weights

            return {"weights": weights.sha256(self.kind)}
        if entry.section is None:
            return {}
        return {"training": self.settings.training, **asdict(getattr(self.settings, entry.section))}

    @property
    def columns_read(self) -> list[str]:
        """The columns of `Site.hours` that a fit reads, where the site has them."""
        inputs, area = INPUT_SETS[self.inputs], ["area_m2"] * MODELS[self.model].pretrained
        return sorted({*CALENDAR, *WATCHED, *inputs.needs, *inputs.if_present, *self.parts, *area})

    def sight(self, fold: Fold) -> Fold:
        """The fold as this model reads it."""
        return fold.with_history() if MODELS[self.model].pretrained else fold


def train(method: Method, folds: Sequence[Fold]) -> list[Splitter]:
    """Train from scratch on each fold. A fold's result is the same alone as among others.

    Intervals come from a quicker trial fit, by its errors on hours that were held back from it.
    The model itself then learns from every hour, so its intervals err on the wide side.
    """
    folds = [method.sight(fold) for fold in folds]
    splitters = [
        replace(splitter, training=(method, fold) if MODELS[method.model].learns else None)
        for splitter, fold in zip(_fit(method, folds), folds, strict=True)
    ]
    if not (method.intervals and MODELS[method.model].learns):
        return splitters
    trials = {n: fold.trial for n, fold in enumerate(folds) if fold.trial.train.any()}
    quick = _fit(replace(method, settings=method.settings.quicker()), list(trials.values()))
    for (number, fold), trial in zip(trials.items(), quick, strict=True):
        opinion, signs, unsettled = trial.judge(fold.hours, fold.test)
        actual_kw = columns_of(fold.hours, trial.parts)[fold.test]
        intervals = Intervals.calibrate(signs, np.abs(opinion.parts_kw - actual_kw), unsettled)
        splitters[number] = replace(splitters[number], intervals=intervals)
    return splitters


def _fit(method: Method, folds: Sequence[Fold]) -> list[Splitter]:
    entry, parts = MODELS[method.model], list(method.parts)
    batch, around = [], []
    for fold in folds:
        known = fold.train & entry.learns
        training = fold.hours[known]
        total_kw = fold.hours["total_kw"].to_numpy(float)
        labels_kw = np.where(known[:, None], columns_of(fold.hours, parts), np.nan)
        features = Features.learn(method.inputs, training, entry.pretrained)
        gate, usual_kw = Gate.open(len(parts)), np.ones(len(parts))
        if entry.learns:
            gate = replace(Gate.learn(total_kw[known], labels_kw[known]), firm=not entry.pretrained)
            usual_kw = labels_kw[known].mean(axis=0).clip(0)
        watched = columns_of(training, WATCHED)
        seen = np.array([end.reduce(watched, initial=np.nan) for end in (np.fmin, np.fmax)])
        around.append((features, gate, usual_kw, seen))
        gated = np.asarray(gate.shut(total_kw).all(axis=1))
        seed = derive_seed(method.seed, fold.starts)
        batch.append(Examples(method.kind, parts, features(fold.hours), labels_kw, gated, seed))
    estimators = make_model(method.model, method.settings).fit(batch)
    return [
        Splitter(method.kind, parts, method.model, *pieces, estimator)
        for pieces, estimator in zip(around, estimators, strict=True)
    ]
