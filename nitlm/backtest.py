"""Training a model on each fold, and scoring what it estimates."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.metadata import version

import numpy as np
import pandas as pd

from nitlm.features import INPUT_SETS
from nitlm.fingerprint import code_version, derive_seed, fingerprint
from nitlm.models import MODELS, make_model
from nitlm.models.base import Array, Estimator, Examples
from nitlm.models.gate import Gate
from nitlm.models.settings import ModelSettings
from nitlm.protocols import Fold
from nitlm.scoring import score, weekly_scores
from nitlm.series import Kind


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
        if self.settings.training == "plain":
            return {"training": "plain"}
        return {"training": "fast", **asdict(getattr(self.settings, section))}

    def fingerprint(self, fold: Fold) -> str:
        inputs = INPUT_SETS[self.inputs]
        columns = fold.hours.columns.intersection(
            ["total_kw", *inputs.needs, *inputs.if_present, *self.parts]
        ).sort_values()
        return fingerprint(
            (self.kind, self.parts, self.model, self.inputs, self.seed, self.settings_used),
            list(columns),
            fold.hours[columns].to_numpy(float).tobytes(),
            fold.layout,
            _code(),
        )


@cache
def _code() -> list[str]:
    sources = code_version("models/**/*.py", "backtest.py", "*features.py", "scoring.py")
    return [sources, *(version(name).partition("+")[0] for name in ("scikit-learn", "torch"))]


@dataclass(frozen=True, eq=False)
class Fit:
    """`estimates` has a row for each test hour and part, and `scores` for each week and part.

    `raw_scores` is for a holdout only: each part's training and test scores before the parts are
    made to add up. `fit_s` is this fit's share of the time of the batch that it was trained in.
    """

    fold: Fold
    estimates: pd.DataFrame
    scores: pd.DataFrame
    raw_scores: pd.DataFrame | None
    settings: dict[str, object]
    fit_s: float
    inference_s: float
    device: str


def backtest(method: Method, folds: Sequence[Fold]) -> list[Fit]:
    """Train from scratch on each fold. A fold's result is the same alone as among others."""
    model = make_model(method.model, method.settings)
    gates = [_gate(method, fold) for fold in folds]
    batch = [_examples(method, fold, gate) for fold, gate in zip(folds, gates, strict=True)]
    started = time.perf_counter()
    estimators = model.fit(batch)
    fit_s = (time.perf_counter() - started) / max(1, len(folds))
    return [
        _evaluate(method, *trained, fit_s, model.device)
        for trained in zip(folds, gates, batch, estimators, strict=True)
    ]


def _gate(method: Method, fold: Fold) -> Gate:
    known = fold.hours[fold.train]
    return Gate.learn(known["total_kw"].to_numpy(float), known[list(method.parts)].to_numpy(float))


def _examples(method: Method, fold: Fold, gate: Gate) -> Examples:
    labels_kw = fold.hours[list(method.parts)].to_numpy(float)
    return Examples(
        method.kind,
        INPUT_SETS[method.inputs].features(fold.hours, fold.train),
        np.where(fold.train[:, None], labels_kw, np.nan),
        np.asarray(gate.shut(fold.hours["total_kw"].to_numpy(float)).all(axis=1)),
        derive_seed(method.seed, fold.weeks(fold.test)[0]),
    )


def _evaluate(
    method: Method,
    fold: Fold,
    gate: Gate,
    examples: Examples,
    estimator: Estimator,
    fit_s: float,
    device: str,
) -> Fit:
    total_kw = fold.hours["total_kw"].to_numpy(float)
    actual_kw = fold.hours[list(method.parts)].to_numpy(float)

    started = time.perf_counter()
    raw_kw = estimator(examples.features, fold.test)
    estimate_kw = gate.apply(total_kw[fold.test], raw_kw)
    if method.kind == "electricity":
        estimate_kw = add_up(estimate_kw, total_kw[fold.test], actual_kw[fold.train].mean(axis=0))
    inference_s = time.perf_counter() - started

    raw_scores = None
    if fold.is_holdout:
        splits = {
            "train": (fold.train, estimator(examples.features, fold.train)),
            "test": (fold.test, raw_kw),
        }
        raw_scores = pd.DataFrame(
            {"split": split, "part": part}
            # A model need not have learnt the gated hours, so they stay at zero.
            | score(values_kw[:, column] * ~examples.gated[rows], actual_kw[rows, column])
            for split, (rows, values_kw) in splits.items()
            for column, part in enumerate(method.parts)
        )

    estimates = pd.DataFrame(
        {
            "time_utc": fold.hours.index[fold.test].repeat(len(method.parts)),
            "part": np.tile(method.parts, fold.test.sum()),
            "estimate_kw": estimate_kw.ravel(),
            "actual_kw": actual_kw[fold.test].ravel(),
        }
    )
    scores = weekly_scores(fold.weeks(fold.test), method.parts, estimate_kw, actual_kw[fold.test])
    settings = method.settings_used | getattr(estimator, "chosen", {})
    return Fit(fold, estimates, scores, raw_scores, settings, fit_s, inference_s, device)


def add_up(parts_kw: Array, total_kw: Array, usual_kw: Array) -> Array:
    """Scale each hour's parts to the meter. Where all are zero, they take their usual shares."""
    usual_kw = usual_kw if usual_kw.any() else np.ones_like(usual_kw)
    weights = np.where(parts_kw.any(axis=1, keepdims=True), parts_kw, usual_kw)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) * total_kw.clip(0)[:, None])
