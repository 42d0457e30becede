"""The estimators of a study. They read a table of numbers that may have gaps; classes come as integer codes."""

from abc import ABC, abstractmethod
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.base import BaseEstimator

from .refill import RegressionRefill
from .target import from_log, to_log

SEED = 42
SKEWED = 1.0  # The skew above which a non-negative target is learnt on the log scale, where its tail cannot dominate.
ROWS_A_LEAF = 100  # Boosted trees grow with the table, so that a small one is not learnt by heart.
LEAVES = (4, 31)
SMALLEST_LEAF_ROWS = (2, 20)


class TableModel(BaseEstimator, ABC):
    """Missing inputs are refilled from the rows that it is fitted on, so a held row teaches it nothing."""

    def fit(self, inputs: pd.DataFrame, target: np.ndarray) -> Self:
        """An integer `target` holds classes, and a float one numbers."""
        self.refill_ = RegressionRefill().fit(inputs)
        self.model_ = self._build_model(target).fit(self.refill_.transform(inputs).to_numpy(), target)
        return self

    def predict(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.model_.predict(self.refill_.transform(inputs).to_numpy())

    @abstractmethod
    def _build_model(self, target: np.ndarray) -> Any:
        """An unfitted scikit-learn model. Its imports are slow, so they wait until here."""


class Tree(TableModel):
    """One decision tree, as a reference."""

    def __init__(
        self, max_depth: PositiveInt | None = None, max_features: Annotated[float, Field(gt=0, le=1)] = 1.0
    ) -> None:
        self.max_depth = max_depth
        self.max_features = max_features

    def _build_model(self, target: np.ndarray) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        kind = DecisionTreeClassifier if holds_classes(target) else DecisionTreeRegressor
        return kind(**self.get_params(), random_state=SEED)


class Blend(TableModel):
    """The weighted mean of a linear model, which is steady on few rows, and boosted trees, which find the rest."""

    def __init__(
        self, linear_share: Annotated[float, Field(ge=0, le=1)] = 0.5, learning_rate: PositiveFloat = 0.1
    ) -> None:
        self.linear_share = linear_share
        self.learning_rate = learning_rate

    def _build_model(self, target: np.ndarray) -> Any:
        from sklearn import ensemble, linear_model
        from sklearn.compose import TransformedTargetRegressor
        from sklearn.dummy import DummyClassifier
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        if holds_classes(target):
            if np.ptp(target) == 0:  # A fold may hold the only rows of the second class.
                return DummyClassifier()
            linear, boost = linear_model.LogisticRegression(max_iter=1000), ensemble.HistGradientBoostingClassifier
        else:
            linear, boost = linear_model.Ridge(), ensemble.HistGradientBoostingRegressor
        trees = boost(
            learning_rate=self.learning_rate,
            max_leaf_nodes=int(np.clip(len(target) // ROWS_A_LEAF, *LEAVES)),
            min_samples_leaf=int(np.clip(len(target) // 10, *SMALLEST_LEAF_ROWS)),
            l2_regularization=1.0,  # Without it, a leaf of a rare class gets an unbounded value.
            random_state=SEED,
        ).set_params(early_stopping=False)
        members = [
            ("linear", make_pipeline(StandardScaler(), linear) if self.linear_share > 0 else "drop"),
            ("trees", trees if self.linear_share < 1 else "drop"),
        ]
        weights = [self.linear_share, 1 - self.linear_share]
        if holds_classes(target):
            return ensemble.VotingClassifier(members, voting="soft", weights=weights)
        blend = ensemble.VotingRegressor(members, weights=weights)
        if target.min() < 0 or np.mean((target - target.mean()) ** 3) <= SKEWED * target.std() ** 3:
            return blend
        return TransformedTargetRegressor(blend, func=to_log, inverse_func=from_log, check_inverse=False)


def holds_classes(target: np.ndarray) -> bool:
    return target.dtype.kind == "i"
