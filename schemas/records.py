"""Small facts that stages pass on and the workspace keeps as JSON. This module imports neither pandas nor Prefect."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field


class Record(BaseModel):
    """A change to a stored record's keys needs a migration in `store/formats.py`, or an alias."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True)


@dataclass(frozen=True)
class Span:
    """The hours or days that a table covers."""

    start: datetime
    end: datetime  # When the last step ends.
    zone: str | None
    daily: bool

    def ends_after(self, other: Span) -> bool:
        return self.end.replace(tzinfo=None) > other.end.replace(tzinfo=None)


class StationMap(Record):
    """How the ids in the files become those of the history."""

    # An id, the local time up to which it meant another station, and that one's id.
    reused: tuple[tuple[str, datetime, str], ...] = ()
    renamed: dict[str, str] = {}


class Metrics(Record):
    """Errors against the counts as reported. A metric that the data leaves undefined is None."""

    mae: float
    mse: float
    rmse: float
    rmsle: float | None
    mape: float | None  # A fraction, over non-zero actuals.
    r2: float | None

    def describe(self) -> str:
        forms = {"mae": "MAE {:,.2f}", "rmse": "RMSE {:,.2f}", "rmsle": "RMSLE {:.3f}", "mape": "MAPE {:.0%}"}
        forms["r2"] = "R² {:.3f}"
        return ", ".join(
            form.format(value) for name, form in forms.items() if (value := getattr(self, name)) is not None
        )


@dataclass(frozen=True)
class Comparison:
    """Changed settings beside the champion's."""

    passed: bool
    text: str


@dataclass(frozen=True)
class Case:
    """What the gate is told of a new model. Each text is a clause."""

    new_start: str | None = None  # Why there is no champion to beat.
    objection: str | None = None  # To its data.
    comparison: Comparison | None = None


class Verdict(Record):
    promoted: bool
    reason: str
    warnings: tuple[str, ...] = ()


class StudySummary(Record):
    """A regression has `metrics` (cross-validated) and `holdout_metrics`; a classification has the accuracies."""

    target: str
    rows: int
    filled: int
    metrics: Metrics | None = None
    holdout_metrics: Metrics | None = None
    accuracy: float | None = None
    cv_accuracy: float | None = None


class LiveHealth(Record):
    """How the recent published forecasts fared. A relative error is the MAE over the mean count."""

    days: int = 0  # Local days with a scored row.
    rows: int = 0
    mae: float | None = None
    relative_error: float | None = None
    expected_relative_error: float | None = None  # The champion's, in validation.
    below_p10: float | None = None  # Shares of the rows, with the intervals as published.
    above_p90: float | None = None
    # The factor by which to widen the model's own intervals.
    interval_scale: float = Field(default=1.0, validation_alias="stretch", serialization_alias="stretch")
    alarm: str | None = None

    def describe(self) -> str:
        text = f"over the last {self.days} scored days, MAE is {self.mae or 0:,.2f}"
        if self.relative_error is not None and self.expected_relative_error is not None:
            text += f" ({self.relative_error:.0%} of the rides, against {self.expected_relative_error:.0%} expected)"
        return f"{text}, with {self.below_p10 or 0:.0%} of counts below p10 and {self.above_p90 or 0:.0%} above p90"
