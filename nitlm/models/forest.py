"""The random forest: one multi-output forest that sees a single hour at a time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import sklearn
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from nitlm.features import Mask
from nitlm.models.base import Array, Estimator, Examples
from nitlm.models.settings import ForestSettings, ModelSettings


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


def grow(
    features: Array, labels_kw: Array, settings: ForestSettings, seed: int
) -> list[DecisionTreeRegressor]:
    """Bagged trees, as in `RandomForestRegressor`.

    On eight weeks of hours, that class spends longer cloning and checking than growing.
    """
    rng = np.random.RandomState(seed)
    inputs, hours = np.asfortranarray(features, dtype=np.float32), len(features)
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        return [
            DecisionTreeRegressor(
                max_depth=settings.max_depth, min_samples_leaf=settings.min_leaf, random_state=rng
            ).fit(
                inputs,
                labels_kw,
                sample_weight=np.bincount(rng.randint(hours, size=hours), minlength=hours) * 1.0,
                check_input=False,
            )
            for _ in range(settings.trees)
        ]


def _fast(examples: Examples, settings: ForestSettings) -> Estimator:
    train = examples.worth_learning
    trees = grow(
        examples.features.to_numpy()[train], examples.labels_kw[train], settings, examples.seed
    )

    def estimate(features: pd.DataFrame, rows: Mask) -> Array:
        inputs = np.ascontiguousarray(features.to_numpy()[rows], dtype=np.float32)
        return np.asarray(
            np.mean([tree.tree_.value[tree.tree_.apply(inputs), :, 0] for tree in trees], 0)
        )

    return estimate
