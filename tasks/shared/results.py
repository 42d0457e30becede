"""What the tasks hand to each other: references to stored tables, never the tables themselves.

Each stored file appears under its field's name in the run's `outputs`.
"""

from dataclasses import dataclass, field, fields
from datetime import datetime

from ...schemas import tables
from ...schemas.records import LiveHealth, Metrics, Verdict
from ...schemas.settings import InputSettings, Params
from ...store.files import Stored, Table
from ...store.models import History


@dataclass(frozen=True)
class Ingested(History):
    unreadable: Table[tables.Ledger]
    quarantine: Table[tables.Quarantine]
    inputs: dict[str, str]  # Each file's digest, by name.
    understood: InputSettings
    warnings: tuple[str, ...] = ()  # They need a person.
    credit: str = ""  # For the weather.

    @property
    def history(self) -> History:
        return History(**{part.name: getattr(self, part.name) for part in fields(History)})


@dataclass(frozen=True)
class Repaired:
    clean_counts: Table[tables.Counts]
    clean_weather: Table[tables.Weather]
    ledger: Table[tables.Ledger]


@dataclass(frozen=True)
class Span:
    """The steps that features must cover."""

    first: datetime
    last: datetime
    first_month: datetime  # Of the training history, from which the year-month code counts.
    zone: str | None
    daily: bool


@dataclass(frozen=True)
class Featured:
    features: Table[tables.Features]


@dataclass(frozen=True)
class Targeted:
    target: Table[tables.Target]


@dataclass(frozen=True)
class Prepared:
    """A history, made ready for an estimator."""

    repaired: Repaired
    features: Table[tables.Features]
    target: Table[tables.Target]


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


@dataclass(frozen=True)
class Fitted:
    model: Stored
    importance: Table[tables.Importance]


@dataclass(frozen=True)
class Screened:
    screened_target: Table[tables.Target]
    sound: bool
    reason: str


@dataclass(frozen=True)
class Planned:
    request: Table[tables.Request]
    all_weather: Table[tables.Weather]  # The history's, and the future file's.
    all_unreadable: Table[tables.Ledger]
    first: datetime
    last: datetime
    origin: datetime
    end: datetime
    delay_days: float  # From the newest count to the origin.


@dataclass(frozen=True)
class Predicted:
    forecast: Table[tables.Forecast]
    daily: Table[tables.Forecast]
    system: Table[tables.Forecast] | None  # Of a panel.
    forecast_weather: Table[tables.Weather]
    prediction: Table[tables.Prediction]


@dataclass(frozen=True)
class Issued:
    """A published forecast, as its scoring needs it."""

    forecast: Table[tables.Forecast]
    origin: datetime
    stretch: float


@dataclass(frozen=True)
class Scored:
    health: LiveHealth = field(default_factory=LiveHealth)
    live_scores: Table[tables.Scores] | None = None
    by_forecast: dict[str, Table[tables.Scores]] = field(default_factory=dict)


@dataclass(frozen=True)
class Training:
    """What a report shows of the data and the model."""

    repaired: Repaired
    quarantine: Table[tables.Quarantine]
    validated: Validated
    trials: Table[tables.Trials]
    importance: Table[tables.Importance] | None = None
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Subject:
    """What every report shows."""

    recipe: str
    params: Params
    metrics: Metrics | None
    counts: Table[tables.Counts]
    stations: Table[tables.Stations]
    attention: tuple[str, ...] = ()
    credit: str = ""
    live: Table[tables.Scores] | None = None


@dataclass(frozen=True)
class Reported:
    report: Stored
