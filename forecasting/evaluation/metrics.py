"""Error metrics, shared by validation, searches, backtests, live forecasts and studies.

Each metric scores the point forecast that is meant to minimise it: absolute and relative errors use the median (`p50`),
and squared errors and bias use the mean (`count`).
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ...schemas.records import Metrics
from ...schemas.tables import Scores, empty
from ...schemas.times import DAY, is_daily, wall_clock

QUANTILES = {"p10": 0.1, "p50": 0.5, "p90": 0.9}


def measure(backtest: pd.DataFrame) -> Metrics:
    """The metrics of all rows of a Backtest, pooled."""
    return measure_values(backtest["actual"], backtest["p50"], backtest["count"])


def measure_values(actual: pd.Series, median: pd.Series, mean: pd.Series) -> Metrics:
    """The metrics of any predictions. A model with one output passes it as both `median` and `mean`.

    >>> guess = pd.Series([1.0, 6.0])
    >>> measure_values(pd.Series([0, 4]), guess, guess).model_dump(include={"mae", "mape"})
    {'mae': 1.5, 'mape': 0.5}
    """
    if actual.empty:
        raise ValueError("There are no rows to score.")
    losses = _find_point_losses(*(values.to_numpy(float) for values in (actual, median, mean)))
    scores = _average(losses, np.zeros(len(actual), np.intp)).iloc[0]
    defined = {name: None if np.isnan(scores[name]) else scores[name] for name in Metrics.model_fields}
    return Metrics.model_validate(defined)


def score_table(backtests: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The Scores table of each model's Backtest: overall, and by fold, lead day, hour (unless daily) and station."""
    parts = []
    for model, backtest in backtests.items():
        if backtest.empty:
            continue
        actual, median, mean = (backtest[name].to_numpy(float) for name in ("actual", "p50", "count"))
        losses = _find_point_losses(actual, median, mean) | _find_interval_losses(actual, backtest)
        for by, keys in _list_groupings(backtest):
            codes, groups = pd.factorize(keys, sort=True)
            parts.append(_average(losses, codes).assign(model=model, by=by, group=groups.astype(str)))
    blank = empty(Scores)
    return pd.concat(parts, ignore_index=True).loc[:, blank.columns] if parts else blank


def rank_importance(sizes: pd.Series) -> pd.DataFrame:
    """Normalise each feature's importance to a share, largest first. A negative importance counts as zero."""
    sizes = sizes.where(sizes > 0, 0).sort_values(ascending=False, kind="stable")
    return pd.DataFrame({"feature": sizes.index.astype(str), "share": sizes.to_numpy(float) / (sizes.sum() or 1)})


def _list_groupings(backtest: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    clock, origin = wall_clock(backtest["datetime"]), wall_clock(backtest["origin"])
    yield "all", pd.Series(pd.Categorical.from_codes(np.zeros(len(backtest), np.int8), pd.Index(["all"])))
    yield "fold", origin
    yield "lead_day", (clock - origin) // DAY + 1
    if not is_daily(backtest["datetime"]):
        yield "hour", clock.dt.hour
    if "station" in backtest:
        yield "station", backtest["station"]


def _find_point_losses(actual: np.ndarray, median: np.ndarray, mean: np.ndarray) -> dict[str, np.ndarray]:
    error = np.abs(actual - median)
    nonzero = actual != 0
    has_log = min(actual.min(), median.min()) >= 0  # A study's target may be negative.
    return {
        "mean_actual": actual,
        "mean_forecast": mean,
        "mae": error,
        "mse": (actual - mean) ** 2,
        "msle": (np.log1p(actual) - np.log1p(median)) ** 2 if has_log else np.full(len(actual), np.nan),
        "relative_miss": np.divide(error, np.abs(actual), out=np.zeros(len(actual)), where=nonzero),
        "nonzero": nonzero,
    }


def _find_interval_losses(actual: np.ndarray, backtest: pd.DataFrame) -> dict[str, np.ndarray]:
    pinball = np.zeros(len(actual))
    for name, level in QUANTILES.items():
        error = actual - backtest[name].to_numpy(float)
        pinball += np.maximum(level * error, (level - 1) * error) / len(QUANTILES)
    below, above = actual < backtest["p10"].to_numpy(), actual > backtest["p90"].to_numpy()
    return {"pinball": pinball, "below_p10": below, "above_p90": above}


def _average(losses: Mapping[str, np.ndarray], codes: np.ndarray) -> pd.DataFrame:
    """Average the losses into one row of metrics for each group code. A ratio whose denominator is zero is NaN."""
    rows = np.bincount(codes)
    means = {name: np.bincount(codes, loss) / rows for name, loss in losses.items()}
    variance = np.bincount(codes, (losses["mean_actual"] - means["mean_actual"][codes]) ** 2) / rows
    return pd.DataFrame(means).assign(
        rows=rows,
        rmse=np.sqrt(means["mse"]),
        rmsle=np.sqrt(means["msle"]),
        mape=_divide(means["relative_miss"], means["nonzero"]),
        r2=1 - _divide(means["mse"], variance),
        bias=_divide(means["mean_forecast"], means["mean_actual"]) - 1,
    )


def _divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.full(len(numerator), np.nan), where=denominator != 0)
