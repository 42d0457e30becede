"""The inputs of a page. If a part is None or a table is empty, only the charts that need it are left out."""

from dataclasses import dataclass

import pandas as pd

from ..schemas.records import StudySummary, Verdict
from ..schemas.settings import Params

OUTCOME_MARK = "<!--outcome-->"  # In each page, for what a cached page cannot know: its run, or its time of issue.


@dataclass(frozen=True)
class Coming:
    rows: pd.DataFrame  # Forecast
    system: pd.DataFrame  # Forecast, by step
    daily: pd.DataFrame  # Forecast, by day
    reasons: tuple[str, ...] = ()  # A sentence for each unusual day.
    events: pd.DataFrame | None = None  # The Drivers that are events, by their bare names.


@dataclass(frozen=True)
class Data:
    weather: pd.DataFrame  # Weather, repaired
    ledger: pd.DataFrame  # Ledger
    quarantine: pd.DataFrame  # Quarantine


@dataclass(frozen=True)
class Validation:
    """Out-of-fold forecasts: of a training run's folds, or of a backtest's origins."""

    backtest: pd.DataFrame  # Backtest
    scores: pd.DataFrame  # Scores
    trials: pd.DataFrame  # Trials
    importance: pd.DataFrame | None  # Importance
    weather: str = ""  # Which weather a backtest had, as a phrase.
    plan_scores: pd.DataFrame | None = None  # PlanScores


@dataclass(frozen=True)
class ForecastReport:
    system: str  # Its name.
    flow: str  # run, train, predict or backtest
    recipe: str
    params: Params
    counts: pd.DataFrame  # Counts
    stations: pd.DataFrame  # Stations
    scores: pd.DataFrame  # Scores of the model that made the forecast, or else of the one that was trained.
    has_weather: bool = True
    has_status: bool = False  # Then the forecast is of the demand, which the counts understate.
    trial: bool = False
    verdict: Verdict | None = None
    attention: tuple[str, ...] = ()  # The findings' sentences.
    coming: Coming | None = None
    data: Data | None = None
    validation: Validation | None = None
    credit: str = ""  # The attribution that the weather data's licence requires.
    live: pd.DataFrame | None = None  # Scores of published forecasts: all, and by lead_day.
    live_plans: pd.DataFrame | None = None  # PlanScores of published plans.

    @property
    def is_refused(self) -> bool:
        """If so, `validation` is of the new model, and a forecast is the champion's."""
        return self.verdict is not None and not self.verdict.promoted


@dataclass(frozen=True)
class PlannerContent:
    system: str  # Its name.
    recipe: str
    step: str  # hour or day
    start: pd.Timestamp  # Of the coming week and of the plan.
    coming: Coming
    stations: pd.DataFrame  # Stations
    plan: pd.DataFrame | None = None  # Plan
    attention: tuple[str, ...] = ()  # The findings' sentences.
    credit: str = ""


@dataclass(frozen=True)
class StudyReport:
    recipe: str
    params: Params
    summary: StudySummary
    table: pd.DataFrame  # Plain, with NaN for each missing cell
    outcomes: pd.DataFrame  # Outcomes
    trials: pd.DataFrame  # Trials
    importance: pd.DataFrame  # Importance
