"""What the tasks hand to each other: references to stored tables, never the tables themselves."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

from ..schemas import tables
from ..schemas.findings import Continuation, Export, Finding, Screening
from ..schemas.records import LiveHealth, Metrics, Span, StationMap, StudySummary, Verdict
from ..schemas.settings import InputSettings, Params
from ..schemas.status import StatusHistory
from .files import Stored, Table
from .models import Model, StoredHistory


@dataclass(frozen=True)
class FutureTables:
    """A future file's rows, and the history's weather with that file's laid over it."""

    name: str
    rows: Table[tables.Request]
    weather: Table[tables.Weather]
    unreadable: Table[tables.Ledger]


@dataclass(frozen=True)
class Ingested(StoredHistory):
    """A history on its way through `ingest`, `merge`, `weather`, `status` and `cut`."""

    unreadable: Table[tables.Ledger]  # Weather cells that held no number.
    quarantine: Table[tables.Quarantine]
    inputs: dict[str, str]  # Each file's digest, by name.
    understood: InputSettings
    exports: tuple[Export, ...] = ()
    renumbering: str | None = None  # Why it cannot be used without a champion.
    continuation: Continuation | None = None  # Once `merge` has laid it over the champion's.
    station_map: StationMap = field(default_factory=StationMap)
    kept_weather: Table[tables.Weather] | None = None  # The workspace's, until `weather` lays the rest over it.
    may_hold_forecasts: bool = False  # Whether its weather has leads, or reaches past the counts.
    future: FutureTables | None = None
    findings: tuple[Finding, ...] = ()
    credit: str = ""  # For the weather.
    availability: Table[tables.Availability] | None = None  # In the steps of the counts, once `status` has run.
    status: StatusHistory[Table[Any]] | None = None

    def to_stored(self) -> StoredHistory:
        return StoredHistory(**{part.name: getattr(self, part.name) for part in fields(StoredHistory)})

    @property
    def all_weather(self) -> Table[tables.Weather]:
        return (self.future or self).weather

    @property
    def all_unreadable(self) -> Table[tables.Ledger]:
        return (self.future or self).unreadable


@dataclass(frozen=True)
class Requested:
    request: Table[tables.Request]
    origin: datetime
    end: datetime
    plan_start: datetime
    span: Span  # Of the history, the request and its plan together.
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Recognised:
    """Either how a history continues the champion's, or why it is a new start."""

    continuation: Continuation | None = None
    new_start: str | None = None


@dataclass(frozen=True)
class Repaired:
    clean_counts: Table[tables.Counts]
    clean_weather: Table[tables.Weather]
    ledger: Table[tables.Ledger]


@dataclass(frozen=True)
class PastForecasts:
    """What it takes to give each origin of a backtest its own features."""

    weather_forecasts: Table[tables.OriginWeather]
    observed: Table[tables.Weather]
    unreadable: Table[tables.Ledger]
    span: Span
    first_features: Table[tables.Features]  # Those of the first origin, for tuning.
    findings: tuple[Finding, ...]
    credit: str


@dataclass(frozen=True)
class Tuned:
    params: Params
    trials: Table[tables.Trials]


@dataclass(frozen=True)
class Validated:
    backtest: Table[tables.Backtest]
    scores: Table[tables.Scores]
    metrics: Metrics | None
    baseline: Metrics | None
    weather: str = ""  # Which weather a backtest had, as a phrase.
    origins: tuple[datetime, ...] = ()  # Those of the first days.
    first_days: Table[tables.FirstDays] | None = None
    plan: Table[tables.Plan] | None = None
    plan_scores: Table[tables.PlanScores] | None = None


@dataclass(frozen=True)
class Fitted:
    model: Stored
    importance: Table[tables.Importance]


@dataclass(frozen=True)
class Screened:
    clean_counts: Table[tables.Counts]  # With the held ones flagged.
    screening: Screening


@dataclass(frozen=True)
class Scored:
    health: LiveHealth = field(default_factory=LiveHealth)
    live_scores: Table[tables.Scores] | None = None
    by_forecast: dict[str, Table[tables.Scores]] = field(default_factory=dict)


@dataclass(frozen=True)
class Predicted:
    forecast: Table[tables.Forecast]
    daily: Table[tables.Forecast]
    system: Table[tables.Forecast] | None  # Of a panel.
    weekly: Table[tables.Forecast]
    monthly: Table[tables.Forecast]
    station_daily: Table[tables.Forecast] | None  # Of a panel.
    drivers: Table[tables.Drivers]
    forecast_weather: Table[tables.Weather]
    submission: Table[tables.Submission]  # For --format kaggle.
    reasons: tuple[str, ...]  # A sentence for each unusual day.
    first_day: Table[tables.FirstDays] | None = None  # Until `plan` has run,
    plan: Table[tables.Plan] | None = None  # which gives this.
    plan_scores: Table[tables.PlanScores] | None = None  # Of earlier plans.


@dataclass(frozen=True)
class Contrasted:
    scenario: Table[tables.Forecast]
    scenario_daily: Table[tables.Forecast]


@dataclass(frozen=True)
class Trained:
    """All that a training or a backtest made."""

    history: Ingested
    repaired: Repaired
    target: Table[tables.Target]
    recipe: str
    tuned: Tuned
    validated: Validated
    importance: Table[tables.Importance] | None = None
    verdict: Verdict | None = None
    live_scores: Table[tables.Scores] | None = None


@dataclass(frozen=True)
class Forecasted:
    """All that a forecast made."""

    history: Ingested
    repaired: Repaired
    model: Model
    predicted: Predicted
    live_scores: Table[tables.Scores] | None
    contrasted: Contrasted | None = None


@dataclass(frozen=True)
class StudyTables:
    table: Table[tables.Plain]  # With NaN for each zero that stands for a missing value.
    typed: Table[tables.Plain]  # As the file has it.
    cells: Table[tables.Plain]  # The same as text.


@dataclass(frozen=True)
class Evaluated:
    summary: StudySummary
    outcomes: Table[tables.Outcomes]
    importance: Table[tables.Importance]


@dataclass(frozen=True)
class Filled:
    filled: Table[tables.Plain]
    filled_cells: Table[tables.Plain]
