"""Cross-validation and backtests: a recipe and "same hour last week", replayed on the same folds and scored."""

from dataclasses import dataclass

import pandas as pd

from ...schemas.columns import WEATHER, WEATHER_LEAD, CountFlag
from ...schemas.records import Metrics
from ...schemas.settings import BacktestSettings, ModelSettings, Params
from ..models.baseline import LastWeek
from ..models.recipes import RECIPES, build_model
from ..parallel import Mapper
from .as_forecast import WeatherAsForecast
from .folds import Split, backtest_splits, past_splits, row_splits
from .metrics import describe_flows, measure, score_table
from .replay import replay, replay_with_first_days

BASELINE = "last-week"  # Its name in a Scores table.
VALIDATION_FOLDS = 4
MAX_LOGGED_GROUPS = 31  # Of folds or lead days.


@dataclass(frozen=True)
class ValidationResult:
    backtest: pd.DataFrame  # Backtest
    scores: pd.DataFrame  # Scores
    metrics: Metrics | None = None  # None if the history is too short to hold any of it out.
    baseline: Metrics | None = None
    notes: tuple[str, ...] = ()
    weather: str = ""  # Which weather a backtest had, as a phrase.
    first_days: pd.DataFrame | None = None  # FirstDays, of a backtest with arrivals at stations.


def validate(
    model: ModelSettings,
    params: Params,
    features: pd.DataFrame,
    target: pd.DataFrame,
    mapper: Mapper,
    backtest: BacktestSettings | None = None,
    as_forecast: WeatherAsForecast | None = None,
) -> ValidationResult:
    """Score the recipe on its own validation folds, or else at the origins of `backtest`.

    With `as_forecast`, each origin has its own features.
    """
    splits = list_backtest_splits(model, backtest, target) if backtest else validation_splits(model, target)
    inputs = as_forecast.build_features if as_forecast else features
    estimator, first_days = build_model(model.recipe, params, model.events), None
    baseline = replay(LastWeek(), features, target, splits)
    if backtest:
        rows, first_days = replay_with_first_days(estimator, inputs, target, splits, mapper)
    else:
        rows, baseline = (
            drop_held(replay(estimator, inputs, target, splits, mapper), target),
            drop_held(baseline, target),
        )
    scores = score_table({model.recipe: rows, BASELINE: baseline})
    if rows.empty:
        note = "the history is too short to hold any out: the error is not known"
        return ValidationResult(rows, scores, notes=(note,))
    metrics = measure(rows) if backtest else measure_validation(model.recipe, rows)
    errors, notes = scores.pivot(index=["by", "group"], columns="model", values="mae"), []
    for by, label in (("fold", "from"), ("lead_day", "lead day")):
        groups = scores.loc[(scores["by"] == by) & (scores["model"] == model.recipe), "group"]
        for group in groups if len(groups) <= MAX_LOGGED_GROUPS else ():
            own, simple = errors.loc[(by, group), [model.recipe, BASELINE]]
            notes.append(f"{label} {group}: MAE {own:.4g}; same hour last week {simple:.4g}")
    weather = describe_weather(features[features["datetime"] >= splits[0].origin], as_forecast) if backtest else ""
    notes += [f"the backtest had {weather}"] * bool(weather)
    notes.append(f"{len(rows):,} held-out rows: {metrics.describe()}")
    notes += describe_flows(scores, model.recipe)
    return ValidationResult(rows, scores, metrics, measure(baseline), tuple(notes), weather, first_days)


def describe_weather(replayed: pd.DataFrame, as_forecast: WeatherAsForecast | None) -> str:
    """Which weather a backtest had, from the Features of the steps that it replayed."""
    if (as_forecast.forecasts if as_forecast else replayed).filter(list(WEATHER)).count().sum() == 0:
        return "no weather for the hours to forecast"
    if as_forecast:
        return "the weather as it was forecast at each origin"
    kind = (
        "each hour's last weather forecast" if replayed.filter([WEATHER_LEAD]).count().any() else "the observed weather"
    )
    return f"{kind}, which no real forecast knows in advance"


def list_backtest_splits(model: ModelSettings, backtest: BacktestSettings, target: pd.DataFrame) -> list[Split]:
    return backtest_splits(target, backtest.origins, backtest.step_days, model.horizon, backtest.gap_days)


def validation_splits(model: ModelSettings, target: pd.DataFrame) -> list[Split]:
    """The folds whose scores a training run reports. A very short history has none."""
    if not RECIPES[model.recipe].reference:
        return past_splits(target, VALIDATION_FOLDS, model.horizon)
    return row_splits(target)


def measure_validation(recipe: str, backtest: pd.DataFrame) -> Metrics:
    """What a training run reports of its validation folds: the pooled metrics, unless the recipe says otherwise."""
    pooled = measure(backtest)
    if not RECIPES[recipe].rmsle_by_fold:
        return pooled
    by_fold = pd.Series([measure(fold).rmsle for _, fold in backtest.groupby("origin")])
    return pooled.model_copy(update={"rmsle": float(by_fold.mean())})


def drop_held(backtest: pd.DataFrame, target: pd.DataFrame) -> pd.DataFrame:
    """Counts that are held back say nothing of the error to expect."""
    held = target[target["flag"] == CountFlag.SUSPECT].filter(["datetime", "station"])
    if held.empty or backtest.empty:
        return backtest
    found = backtest[list(held)].merge(held.assign(held=True), how="left")["held"]
    return backtest[found.isna().to_numpy()].reset_index(drop=True)
