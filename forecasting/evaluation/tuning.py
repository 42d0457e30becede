"""Tuning a recipe's settings, on counts that its validation does not see."""

from dataclasses import replace
from functools import partial

import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.settings import BacktestSettings, ModelSettings
from ...schemas.times import end_of, is_daily
from ..models.base import DemandModel
from ..models.recipes import RECIPES, build_estimator
from ..parallel import Mapper, map_in_turn
from ..requests import limit_forecast_rows
from .folds import Split, cut_before, past_splits, row_splits
from .metrics import measure
from .replay import forecast_held
from .search import SearchPlan, SearchResult, search, skip_search
from .validation import list_backtest_splits, validation_splits

TUNING_FOLDS = 3  # The fewest on which a steady gain can be told from luck.
TUNING_HORIZON_HOURS = 168  # Every weekday once, whatever the horizon of the forecast.
TUNING_APART_DAYS = 35  # So that one spell of weather or one school holiday does not choose the settings.
MAX_TUNING_ROWS = 300_000  # Of a panel, whose busiest stations carry most of its error.


def tuning_end(model: ModelSettings, target: pd.DataFrame) -> pd.Timestamp | None:
    """Tuning sees no count from this time on. None if it sees no count at all."""
    splits = validation_splits(model, target)
    if _plan_search(model).method == "none" or not splits:
        return None
    return splits[0].origin if not RECIPES[model.recipe].reference else end_of(target["datetime"])


def tune(
    model: ModelSettings,
    features: pd.DataFrame,
    target: pd.DataFrame,
    mapper: Mapper = map_in_turn,
    backtest: BacktestSettings | None = None,
) -> SearchResult:
    """Choose the recipe's settings from the unflagged counts before `tuning_end`, and before any `backtest` starts."""
    if "station" in target:  # This is the first stage that costs much.
        steps = model.horizon // (24 if is_daily(features["datetime"]) else 1)
        limit_forecast_rows(steps * len(target["station"].cat.categories))
    if backtest:
        target = cut_before(target, list_backtest_splits(model, backtest, target)[0].cutoff)
    estimator, plan = build_estimator(model.recipe, model.params), _plan_search(model)
    splits: list[Split] = []
    if (end := tuning_end(model, target)) is not None:
        target = _select_tuning_rows(cut_before(target, end))
        if not RECIPES[model.recipe].reference:
            splits = past_splits(target, TUNING_FOLDS, TUNING_HORIZON_HOURS, TUNING_APART_DAYS)
        elif len(target):
            splits = row_splits(target)
    if plan.method != "none" and len(splits) < TUNING_FOLDS:
        return skip_search(estimator, f"no search: the history is too short for {TUNING_FOLDS} tuning folds")
    if "site" in features and splits:
        unused = target["station"].cat.categories.difference(target["station"].unique())
        features = features[~features["site"].isin(unused)]
    return search(estimator, plan, partial(_score_split, features, target, plan.metric), splits, mapper)


def _plan_search(model: ModelSettings) -> SearchPlan:
    plan = RECIPES[model.recipe].plan
    return replace(plan, method=model.search or plan.method)


def _select_tuning_rows(target: pd.DataFrame) -> pd.DataFrame:
    wanted = target["flag"] == CountFlag.NONE
    if "station" in target and len(target) > MAX_TUNING_ROWS:
        stations = target.groupby("station")["count"].agg(["sum", "size"]).sort_values("sum", kind="stable")[::-1]
        rows_before = stations["size"].cumsum() - stations["size"]
        wanted &= target["station"].isin(stations.index[rows_before < MAX_TUNING_ROWS])
    return target[wanted].reset_index(drop=True)


def _score_split(
    features: pd.DataFrame, target: pd.DataFrame, metric: str, estimator: DemandModel, split: Split
) -> float:
    return getattr(measure(forecast_held(features, target, estimator, split)), metric)
