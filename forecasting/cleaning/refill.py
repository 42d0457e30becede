"""Impute missing cells: by regression on the rest of the row, and in a time series from neighbouring steps."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

RIDGE = 1.0  # The penalty, in rows. It copes with collinear temp and atemp, and matters only in tiny tables.
MEMORY_STEPS = 12  # A residual's decay time. Weather that is unusual now mostly still is half a day later.


class RegressionRefill(TransformerMixin, BaseEstimator):
    """Fill each missing cell of a numeric table by linear regression on the rest of its row.

    Known cells never change, and no estimate leaves the range that `fit` saw. A missing input counts as its mean.
    Only `columns` are filled, if given. A column that `fit` never saw a value of becomes zero.

    >>> table = pd.DataFrame({"x": np.arange(101.0), "y": 2 * np.arange(101.0)})
    >>> table.loc[40, "y"] = np.nan
    >>> RegressionRefill().fit_transform(table)["y"].round()[40].item()
    80.0
    """

    def __init__(self, columns: Sequence[str] | None = None) -> None:
        self.columns = columns

    def fit(self, table: pd.DataFrame, y: object = None) -> Self:
        values = table.to_numpy(float)
        known = ~np.isnan(values)
        seen = np.where(known.any(axis=0), values, 0)
        self.lowest_, self.highest_ = np.nanmin(seen, axis=0), np.nanmax(seen, axis=0)
        self.mean_ = np.nanmean(seen, axis=0)
        self.scale_ = np.where(self.highest_ > self.lowest_, np.nanstd(seen, axis=0), 1)
        design = self._build_design(values)
        products = design.T @ design
        self.filled_ = np.flatnonzero(table.columns.isin(table.columns if self.columns is None else self.columns))
        self.weights_ = np.zeros((design.shape[1], len(self.filled_)))
        self.r2_ = np.zeros(len(self.filled_))
        for place, column in enumerate(self.filled_):
            unknown = design[~known[:, column]]
            own = products - unknown.T @ unknown
            inputs = np.arange(len(own)) != column
            weights = np.linalg.solve(own[inputs][:, inputs] + RIDGE * np.eye(len(own) - 1), own[inputs, column])
            self.weights_[inputs, place] = weights
            self.r2_[place] = weights @ own[inputs, column] / max(own[column, column], 1)
        return self

    def estimate(self, table: pd.DataFrame) -> pd.DataFrame:
        """The regression's value for every cell of the filled columns, known or not."""
        columns = self.filled_
        values = self._build_design(table.to_numpy(float)) @ self.weights_ * self.scale_[columns] + self.mean_[columns]
        bounded = values.clip(self.lowest_[columns], self.highest_[columns])
        return pd.DataFrame(bounded, table.index, table.columns[columns])

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.fillna(self.estimate(table)) if table.isna().any(axis=None) else table

    def _build_design(self, values: np.ndarray) -> np.ndarray:
        """Standardised columns, then the intercept."""
        return np.column_stack([np.nan_to_num((values - self.mean_) / self.scale_), np.ones(len(values))])


def interpolate(readings: np.ndarray) -> np.ndarray:
    """Interpolate evenly spaced readings linearly across gaps, and repeat the nearest reading at the ends."""
    known = np.flatnonzero(~np.isnan(readings))
    return np.interp(np.arange(len(readings)), known, readings[known])


def anchor(estimate: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """Add decaying residuals to an estimate so that it meets the readings at each gap's edges. Clip to their range."""
    fading = np.exp(-(measure_distance(readings) - 1).clip(0) / MEMORY_STEPS)
    return (estimate + fading * interpolate(readings - estimate)).clip(np.nanmin(readings), np.nanmax(readings))


def measure_distance(readings: np.ndarray) -> np.ndarray:
    """The distance in steps from each position to the nearest known reading.

    >>> measure_distance(np.array([np.nan, 5, np.nan, np.nan, np.nan, 7])).tolist()
    [1.0, 0.0, 1.0, 2.0, 1.0, 0.0]
    """
    place, known = np.arange(len(readings)), ~np.isnan(readings)
    before = np.maximum.accumulate(np.where(known, place, -np.inf))
    after = np.minimum.accumulate(np.where(known, place, np.inf)[::-1])[::-1]
    return np.minimum(place - before, after - place)
