"""Small facts that stages pass on and the workspace keeps as JSON. This module imports neither pandas nor Prefect."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True)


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
    stretch: float = 1.0  # The factor by which to widen the model's own intervals.
    alarm: str | None = None

    def describe(self) -> str:
        text = f"over the last {self.days} scored days, MAE is {self.mae or 0:,.2f}"
        if self.relative_error is not None and self.expected_relative_error is not None:
            text += f" ({self.relative_error:.0%} of the rides, against {self.expected_relative_error:.0%} expected)"
        return f"{text}, with {self.below_p10 or 0:.0%} of counts below p10 and {self.above_p90 or 0:.0%} above p90"
