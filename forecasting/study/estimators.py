"""The estimators of a study. They read a table of numbers that may have gaps; classes come as integer codes."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.base import BaseEstimator

from ..cleaning.refill import RegressionRefill
from ..features.target import from_log, to_log

SEED = 42
ROWS_A_LEAF = 100  # Boosted trees get one leaf per this many rows, so that a small table is not overfitted.
LEAVES = (4, 31)
SMALLEST_LEAF_ROWS = (2, 20)

Share = Annotated[float, Field(ge=0, le=1)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]


class TableModel(BaseEstimator, ABC):
    """A model that first imputes missing inputs. The imputer is fitted on the training rows only, so nothing leaks."""

    def fit(self, inputs: pd.DataFrame, target: np.ndarray) -> Self:
        """An integer `target` holds classes, and a float one numbers."""
        self.refill_ = RegressionRefill().fit(inputs)
        values = self.refill_.transform(inputs).to_numpy()
        self.model_ = self._build_model(values, target).fit(values, target)
        return self

    def predict(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.model_.predict(self.refill_.transform(inputs).to_numpy())

    @abstractmethod
    def _build_model(self, inputs: np.ndarray, target: np.ndarray) -> Any:
        """Build the unfitted scikit-learn model. Subclasses import it here, because the imports are slow."""


class Tree(TableModel):
    """One decision tree, as a reference."""

    def __init__(self, max_depth: PositiveInt | None = None, max_features: PositiveShare = 1.0) -> None:
        self.max_depth = max_depth
        self.max_features = max_features

    def _build_model(self, inputs: np.ndarray, target: np.ndarray) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        kind = DecisionTreeClassifier if holds_classes(target) else DecisionTreeRegressor
        return kind(**self.get_params(), random_state=SEED)


class Blend(TableModel):
    """The weighted mean of a linear model, which is stable on few rows, and boosted trees, for nonlinear effects."""

    def __init__(self, linear_share: Share = 0.5, learning_rate: PositiveFloat = 0.1) -> None:
        self.linear_share = linear_share
        self.learning_rate = learning_rate

    def _build_model(self, inputs: np.ndarray, target: np.ndarray) -> Any:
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
        scaled = make_pipeline(StandardScaler(), linear) if self.linear_share > 0 else "drop"
        members = [("linear", scaled), ("trees", trees if self.linear_share < 1 else "drop")]
        weights = [self.linear_share, 1 - self.linear_share]
        if holds_classes(target):
            return ensemble.VotingClassifier(members, voting="soft", weights=weights)
        blend = ensemble.VotingRegressor(members, weights=weights)
        if not _suits_log_scale(inputs, target):
            return blend
        back = partial(_from_log_up_to, target.max())
        return TransformedTargetRegressor(blend, func=to_log, inverse_func=back, check_inverse=False)


def holds_classes(target: np.ndarray) -> bool:
    return target.dtype.kind == "i"


def _suits_log_scale(inputs: np.ndarray, target: np.ndarray) -> bool:
    """Whether a linear fit to log1p(target) has the lower MAE, as when effects multiply or the tail is long."""
    if target.min() < 0:
        return False
    design = np.column_stack([inputs - inputs.mean(axis=0), np.ones(len(inputs))])
    plain, logged = (design @ np.linalg.lstsq(design, np.column_stack([target, to_log(target)]))[0]).T
    return bool(np.abs(_from_log_up_to(target.max(), logged) - target).mean() < np.abs(plain - target).mean())


def _from_log_up_to(highest: float, values: np.ndarray) -> np.ndarray:
    """Undo log1p, capped at `highest`. Otherwise one outlying input could give an enormous estimate."""
    return from_log(np.minimum(values, to_log(highest)))
