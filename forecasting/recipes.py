"""The recipes: which estimator each is, on which folds it is judged, and how it is tuned. Add one to `RECIPES`."""

from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from ..schemas.columns import CountFlag
from ..schemas.records import Metrics
from ..schemas.settings import ModelSettings, Params
from ..schemas.times import end_of
from .auto import SEARCH_SPACE, DemandForecaster
from .candidates import configure
from .folds import Split, cut_before, past_splits, row_splits
from .forecaster import Forecaster
from .forest import Forest, LogForest
from .mapping import Mapper, map_in_turn
from .metrics import measure
from .replay import forecast_held
from .search import Plan, Tuned, search, skip_search

VALIDATION_FOLDS = 4
TUNING_FOLDS = 3  # The fewest on which a steady gain can be told from luck.
TUNING_HORIZON_HOURS = 168  # Every weekday once, whatever the horizon of the forecast.
TUNING_APART_DAYS = 35  # So that one spell of weather or one school holiday does not choose the settings.
MAX_TUNING_ROWS = 300_000  # Of a panel, whose busiest stations carry most of its error.

FOREST_SPACE = {"max_depth": [3, 7, 11, 15, 19], "max_features": [0.7, 0.85, 1.0]}
TRIAL_TREES = {"n_estimators": 30}  # Enough to rank the candidates, in a third of the time that a hundred take.


@dataclass(frozen=True)
class Recipe:
    estimator: type[Forecaster]
    plan: Plan
    repaired: bool  # Whether it reads repaired weather.
    past_only: bool  # Whether folds learn from the past alone, and validation follows tuning. If not: the notebook's.
    rmsle_by_fold: bool = False  # Whether its RMSLE is the mean of the folds', as the notebook's search reports it.


RECIPES = {
    "auto": Recipe(DemandForecaster, Plan(SEARCH_SPACE, "nudge", "mae", guarded=True), repaired=True, past_only=True),
    "forest": Recipe(Forest, Plan(FOREST_SPACE, "none", "mae", ceilings=TRIAL_TREES), repaired=False, past_only=False),
    "forest-log": Recipe(
        LogForest,
        Plan(FOREST_SPACE, "random", "rmsle", ceilings=TRIAL_TREES),
        repaired=False,
        past_only=False,
        rmsle_by_fold=True,
    ),
}


def build_estimator(recipe: str, params: Params) -> Forecaster:
    return configure(RECIPES[recipe].estimator, params, RECIPES[recipe].plan.space)


def validation_splits(model: ModelSettings, target: pd.DataFrame) -> list[Split]:
    """The folds whose scores a training run reports. A very short history has none."""
    if RECIPES[model.recipe].past_only:
        return past_splits(target, VALIDATION_FOLDS, model.horizon)
    return row_splits(target)


def measure_validation(recipe: str, backtest: pd.DataFrame) -> Metrics:
    """What a training run reports of its validation folds: the pooled metrics, unless the recipe says otherwise."""
    pooled = measure(backtest)
    if not RECIPES[recipe].rmsle_by_fold:
        return pooled
    by_fold = pd.Series([measure(fold).rmsle for _, fold in backtest.groupby("origin")])
    return pooled.model_copy(update={"rmsle": float(by_fold.mean())})


def tuning_end(model: ModelSettings, target: pd.DataFrame) -> pd.Timestamp | None:
    """Tuning sees no count from this time on. None if it sees no count at all."""
    splits = validation_splits(model, target)
    if _plan_search(model).method == "none" or not splits:
        return None
    return splits[0].origin if RECIPES[model.recipe].past_only else end_of(target["datetime"])


def tune(model: ModelSettings, features: pd.DataFrame, target: pd.DataFrame, mapper: Mapper = map_in_turn) -> Tuned:
    """Choose the recipe's settings, from the unflagged counts before `tuning_end` alone."""
    estimator, plan = build_estimator(model.recipe, model.params), _plan_search(model)
    splits: list[Split] = []
    if (end := tuning_end(model, target)) is not None:
        target = _select_tuning_rows(cut_before(target, end))
        if RECIPES[model.recipe].past_only:
            splits = past_splits(target, TUNING_FOLDS, TUNING_HORIZON_HOURS, TUNING_APART_DAYS)
        elif len(target):
            splits = row_splits(target)
    if plan.method != "none" and len(splits) < TUNING_FOLDS:
        return skip_search(estimator, f"no search: the history is too short for {TUNING_FOLDS} tuning folds")
    if "site" in features and splits:
        unused = target["station"].cat.categories.difference(target["station"].unique())
        features = features[~features["site"].isin(unused)]
    return search(estimator, plan, partial(_score_split, features, target, plan.metric), splits, mapper)


def _plan_search(model: ModelSettings) -> Plan:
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
    features: pd.DataFrame, target: pd.DataFrame, metric: str, estimator: Forecaster, split: Split
) -> float:
    return getattr(measure(forecast_held(features, target, estimator, split)), metric)
