"""The inputs of a report. If a part is None or a table is empty, only the charts that need it are left out."""

from dataclasses import dataclass

import pandas as pd

from ..schemas.records import Metrics, StudySummary, Verdict
from ..schemas.settings import Params

OUTCOME_MARK = "<!--outcome-->"  # In each page, for a line on the run that shows it.


@dataclass(frozen=True)
class Coming:
    rows: pd.DataFrame  # Forecast
    system: pd.DataFrame  # Forecast, by step
    daily: pd.DataFrame  # Forecast, by day
    reasons: tuple[str, ...] = ()  # A sentence for each unusual day.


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


@dataclass(frozen=True)
class ForecastReport:
    flow: str  # run, train, predict or backtest
    recipe: str
    params: Params
    counts: pd.DataFrame  # Counts
    stations: pd.DataFrame  # Stations
    trial: bool = False
    metrics: Metrics | None = None
    verdict: Verdict | None = None
    attention: tuple[str, ...] = ()  # The findings' sentences.
    coming: Coming | None = None
    data: Data | None = None
    validation: Validation | None = None
    credit: str = ""  # The attribution that the weather data's licence requires.
    live: pd.DataFrame | None = None  # Scores of published forecasts: all, and by lead_day.


@dataclass(frozen=True)
class StudyReport:
    recipe: str
    params: Params
    summary: StudySummary
    table: pd.DataFrame  # Plain, with NaN for each missing cell
    outcomes: pd.DataFrame  # Outcomes
    trials: pd.DataFrame  # Trials
    importance: pd.DataFrame  # Importance
