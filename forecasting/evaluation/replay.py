"""The cross-validation loop, shared by tuning, validation, the promotion gate, backtests and studies."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import cast

import pandas as pd
from sklearn.base import BaseEstimator, clone

from ...schemas.columns import CountFlag
from ...schemas.tables import Backtest, empty
from ..first_day import can_plan, forecast_first_day, request_first_day
from ..models.auto.exposure import fill_usual_rows
from ..models.base import DemandModel
from ..models.flows import FlowModel
from ..parallel import Mapper, map_in_turn
from .folds import Split, cut_before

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


def replay_with_first_days(
    model: FlowModel, features: SplitFeatures, target: pd.DataFrame, splits: Sequence[Split], mapper: Mapper
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The Backtest, and the FirstDays of those origins that allow a plan."""
    splits = [split for split in splits if len(split.select_held(target))]
    [folds] = map_folds(partial(_forecast_with_first_day, features, target), [model], splits, mapper)
    days = [day.astype({"station": target["station"].dtype}) for _, day in folds if day is not None]
    return pd.concat([rows for rows, _ in folds], ignore_index=True), pd.concat(days) if days else None


def forecast_held(features: SplitFeatures, target: pd.DataFrame, estimator: DemandModel, split: Split) -> pd.DataFrame:
    """Fit on a split's training rows, and return the Backtest of its held-out rows. The model sees no held count."""
    features = features if isinstance(features, pd.DataFrame) else features(split.origin)
    held = split.select_held(target).reset_index(drop=True)
    prediction = estimator.fit(features, split.select_training(target)).predict(features, _request_held(held))
    origin = pd.Series(split.origin, prediction.index, held["datetime"].dtype)
    rows = prediction.drop(columns="geometric").assign(origin=origin, actual=held["count"].to_numpy())
    if "arrivals" in rows:
        rows["actual_arrivals"] = held["arrivals"].to_numpy(float)
    if "with_bike" in held and 2 * held["with_bike"].count() < len(held):  # The status may end before the counts.
        held = split.select_held(fill_usual_rows(cut_before(target, split.end))).reset_index(drop=True)
    return rows.join(held.filter(["with_bike", "with_dock"]))


def _forecast_with_first_day(
    features: SplitFeatures, target: pd.DataFrame, model: FlowModel, split: Split
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    features = features if isinstance(features, pd.DataFrame) else features(split.origin)
    rows, request = forecast_held(features, target, model, split), _request_held(split.select_held(target))
    if not can_plan(model, features, request):
        return rows, None
    stations = pd.Index(cut_before(target, split.end)["station"].unique().astype(str)).sort_values()
    return rows, forecast_first_day(model, features, request_first_day(request, split.origin, stations))


def _request_held(held: pd.DataFrame) -> pd.DataFrame:
    return held.filter(["datetime", "station"]).assign(closed=held["flag"] == CountFlag.CLOSED)


def map_folds[Model: BaseEstimator, Fold, Result](
    work: Callable[[Model, Fold], Result], estimators: Sequence[Model], folds: Sequence[Fold], mapper: Mapper
) -> list[list[Result]]:
    """For each estimator, the result of `work` on each fold.

    Every job gets a clone, so jobs share no state and the results do not depend on where or in what order they run.
    The tables are bound into `work`, so each job is small to send to a worker.
    """
    results = mapper(partial(_work_on_clone, work), list(product(estimators, folds)))
    return [results[start : start + len(folds)] for start in range(0, len(results), len(folds))]


def _work_on_clone[Model: BaseEstimator, Fold, Result](
    work: Callable[[Model, Fold], Result], job: tuple[Model, Fold]
) -> Result:
    estimator, fold = job
    return work(cast(Model, clone(estimator)), fold)
