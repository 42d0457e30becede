"""The cross-validation loop, shared by tuning, validation, the promotion gate, backtests and studies."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import TypeVar, cast

import pandas as pd
from sklearn.base import BaseEstimator, clone

from ...schemas.columns import CountFlag
from ...schemas.tables import Backtest, empty
from ..models.base import DemandModel
from ..parallel import Mapper, map_in_turn
from .folds import Split

Model = TypeVar("Model", bound=BaseEstimator)
Fold = TypeVar("Fold")
Result = TypeVar("Result")
SplitFeatures = pd.DataFrame | Callable[[pd.Timestamp], pd.DataFrame]  # The same for all origins, or each one's own.


def replay(
    estimator: DemandModel,
    features: SplitFeatures,
    target: pd.DataFrame,
    splits: Sequence[Split],
    mapper: Mapper = map_in_turn,
) -> pd.DataFrame:
    """Fit and predict each split, and return one Backtest of all held-out rows. Splits with none are skipped."""
    splits = [split for split in splits if len(split.select_held(target))]
    if not splits:
        return empty(Backtest)
    [folds] = map_folds(partial(forecast_held, features, target), [estimator], splits, mapper)
    return pd.concat(folds, ignore_index=True)


def forecast_held(features: SplitFeatures, target: pd.DataFrame, estimator: DemandModel, split: Split) -> pd.DataFrame:
    """Fit on a split's training rows, and return the Backtest of its held-out rows. The model sees no held count."""
    features = features if isinstance(features, pd.DataFrame) else features(split.origin)
    held = split.select_held(target).reset_index(drop=True)
    request = held.filter(["datetime", "station"]).assign(closed=held["flag"] == CountFlag.CLOSED)
    prediction = estimator.fit(features, split.select_training(target)).predict(features, request)
    origin = pd.Series(split.origin, prediction.index, held["datetime"].dtype)
    return prediction.drop(columns="geometric").assign(origin=origin, actual=held["count"].to_numpy())


def map_folds(
    work: Callable[[Model, Fold], Result], estimators: Sequence[Model], folds: Sequence[Fold], mapper: Mapper
) -> list[list[Result]]:
    """For each estimator, the result of `work` on each fold.

    Every job gets a clone, so jobs share no state and the results do not depend on where or in what order they run.
    The tables are bound into `work`, so each job is small to send to a worker.
    """
    results = mapper(partial(_work_on_clone, work), list(product(estimators, folds)))
    return [results[start : start + len(folds)] for start in range(0, len(results), len(folds))]


def _work_on_clone(work: Callable[[Model, Fold], Result], job: tuple[Model, Fold]) -> Result:
    estimator, fold = job
    return work(cast(Model, clone(estimator)), fold)
