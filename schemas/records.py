"""Small facts that stages pass on and the workspace keeps as JSON. This module imports neither pandas nor Prefect."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Metrics(Record):
    """Errors against the counts as reported. A metric that the data leaves undefined is None."""

    mae: float
    mse: float
    rmse: float
    rmsle: float | None
    mape: float | None  # A fraction, over non-zero actuals.
    r2: float | None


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
