"""Error metrics, shared by validation, searches, backtests, live forecasts and studies.

Each metric scores the point forecast that is meant to minimise it: absolute and relative errors use the median (`p50`),
and squared errors and bias use the mean (`count`). With status, a forecast is of demand and an actual count is of the
rides that found a bike, so the forecast is first cut down to the part of the step that had one.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ...schemas.records import Metrics
from ...schemas.tables import Scores, empty
from ...schemas.times import DAY, is_daily, wall_clock

QUANTILES = {"p10": 0.1, "p50": 0.5, "p90": 0.9}
INTERVAL_SDS = 2.563  # From p10 to p90 of a normal variable.


def measure(backtest: pd.DataFrame) -> Metrics:
    """The metrics of all rows of a Backtest, pooled."""
    backtest = allow_for_availability(backtest)
    return measure_values(backtest["actual"], backtest["p50"], backtest["count"])


def allow_for_availability(backtest: pd.DataFrame) -> pd.DataFrame:
    """A Backtest whose forecasts are of the rides that could take place, given its `with_bike` and `with_dock`.

    Those columns are dropped, so the allowance is never made twice. A row without status stays as it is.
    """
    if (shares := backtest.filter(["with_bike", "with_dock"])).empty:
        return backtest
    with_bike, with_dock = shares.reindex(columns=["with_bike", "with_dock"]).fillna(1).to_numpy(float).T
    demand = backtest["count"].to_numpy()
    columns = {"count": demand * with_bike}
    moved = _move_quantiles(backtest[list(QUANTILES)], demand, columns["count"], demand, columns["count"])
    columns |= {name: np.maximum(values, 0) * (with_bike > 0) for name, values in moved.items()}
    if "arrivals" in backtest:
        arrivals = backtest["arrivals"].to_numpy()
        columns["arrivals"] = arrivals * with_dock
        if "net" in backtest:
            columns["net"] = columns["arrivals"] - columns["count"]
            rides = arrivals + demand, columns["arrivals"] + columns["count"]
            columns |= _move_quantiles(backtest[["net_p10", "net_p90"]], arrivals - demand, columns["net"], *rides)
    return backtest.drop(columns=shares.columns).assign(**columns)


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
    """The Scores table of each model's Backtest: overall, and by fold, lead day, hour (unless daily) and station.

    Arrivals and the net flow, where there are any, each get a row by `measure`.
    """
    parts = []
    for model, backtest in backtests.items():
        if backtest.empty:
            continue
        backtest = allow_for_availability(backtest)
        actual, median, mean = (backtest[name].to_numpy(float) for name in ("actual", "p50", "count"))
        losses = _find_point_losses(actual, median, mean) | _find_interval_losses(actual, backtest[list(QUANTILES)])
        for by, keys in _list_groupings(backtest):
            codes, groups = pd.factorize(keys, sort=True)
            parts.append(_average(losses, codes).assign(model=model, by=by, group=groups.astype(str)))
        parts += [row.assign(model=model, by="measure") for row in _score_flows(backtest)]
    blank = empty(Scores)
    return pd.concat(parts, ignore_index=True).loc[:, blank.columns] if parts else blank


def describe_flows(scores: pd.DataFrame, model: str) -> list[str]:
    """Lines for the log on a model's Scores of arrivals and of the net flow; none if it has no such rows."""
    lines = []
    for _, row in scores[(scores["by"] == "measure") & (scores["model"] == model)].iterrows():
        tails = f", with {row['below_p10']:.0%} below net_p10 and {row['above_p90']:.0%} above net_p90"
        lines.append(f"{row['group']}: MAE {row['mae']:,.2f}{tails * (row['group'] == 'net')}")
    return lines


def rank_importance(sizes: pd.Series) -> pd.DataFrame:
    """Normalise each feature's importance to a share, largest first. A negative importance counts as zero."""
    sizes = sizes.where(sizes > 0, 0).sort_values(ascending=False, kind="stable")
    return pd.DataFrame({"feature": sizes.index.astype(str), "share": sizes.to_numpy(float) / (sizes.sum() or 1)})


def _move_quantiles(
    quantiles: pd.DataFrame, mean: np.ndarray, new_mean: np.ndarray, rides: np.ndarray, new_rides: np.ndarray
) -> dict[str, np.ndarray]:
    """Quantiles around a new mean, when fewer rides lie behind it. They move by whole rides, as counts do.

    Counting noise shrinks with the root of the rides, and the rest of the interval with the rides themselves.
    """
    values, kept = quantiles.to_numpy(float).T, (new_rides + 1e-9) / (rides + 1e-9)
    noise = np.minimum(rides / (((values[-1] - values[0]) / INTERVAL_SDS) ** 2 + 1e-9), 1)
    moved = new_mean + (values - mean) * np.sqrt(kept * noise + kept**2 * (1 - noise))
    return dict(zip(quantiles.columns, np.sort(values + np.rint(moved - values), axis=0), strict=True))


def _score_flows(backtest: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Neither has a median, so the mean stands in. A net flow is near zero, so nothing is taken relative to it."""
    if not {"arrivals", "actual_arrivals"} <= set(backtest) or backtest["actual_arrivals"].isna().all():
        return
    rows = backtest.filter(regex="^(actual|arrivals|net)").dropna()
    actual, mean = (rows[name].to_numpy(float) for name in ("actual_arrivals", "arrivals"))
    pooled, undefined = np.zeros(len(rows), np.intp), dict.fromkeys(("pinball", "below_p10", "above_p90"), np.nan)
    yield _average(_find_point_losses(actual, mean, mean), pooled).assign(group="arrivals", **undefined)
    if "net" in rows:
        actual, mean = actual - rows["actual"].to_numpy(), rows["net"].to_numpy(float)
        tails = _find_interval_losses(actual, rows[["net_p10", "net", "net_p90"]], tie_weight=0.5)
        net = _average(_find_point_losses(actual, mean, mean) | tails, pooled)
        yield net.assign(group="net", rmsle=np.nan, mape=np.nan, bias=np.nan)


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


def _find_interval_losses(actual: np.ndarray, quantiles: pd.DataFrame, tie_weight: float = 0) -> dict[str, np.ndarray]:
    pinball, errors = np.zeros(len(actual)), actual - quantiles.to_numpy(float).T
    for error, level in zip(errors, QUANTILES.values(), strict=True):
        pinball += np.maximum(level * error, (level - 1) * error) / len(QUANTILES)
    below, above = np.heaviside(-errors[0], tie_weight), np.heaviside(errors[-1], tie_weight)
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
