"""The random forest: one multi-output forest that sees a single hour at a time."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from nitlm.features import Mask
from nitlm.models.base import Array, Estimator, Examples
from nitlm.models.settings import ForestSettings, ModelSettings
from nitlm.models.trees import grow, predict, search


class Forest:
    device = "cpu"

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings

    def fit(self, batch: Sequence[Examples]) -> list[Estimator]:
        if self.settings.training == "plain":
            return [_plain(examples) for examples in batch]
        return [_fast(examples, self.settings.forest) for examples in batch]


def _plain(examples: Examples) -> Estimator:
    labels_kw = examples.labels_kw[examples.train]
    forest = RandomForestRegressor(random_state=examples.seed).fit(
        examples.features[examples.train], labels_kw if labels_kw.shape[1] > 1 else labels_kw[:, 0]
    )
    return lambda features, rows: forest.predict(features[rows]).reshape(rows.sum(), -1)


@dataclass(frozen=True, eq=False)
class _Grown:
    trees: list[DecisionTreeRegressor]
    chosen: dict[str, object]

    def __call__(self, features: pd.DataFrame, rows: Mask) -> Array:
        return predict(self.trees, features.to_numpy()[rows])


def _fast(examples: Examples, settings: ForestSettings) -> Estimator:
    rows = examples.worth_learning
    features, labels_kw = examples.features.to_numpy()[rows], examples.labels_kw[rows]
    if settings.search:
        settings = search(features, labels_kw, settings, examples.seed)
    return _Grown(grow(features, labels_kw, settings, examples.seed), asdict(settings))
