"""Backtest one general forecasting library for accuracy.py, which runs this file in a process of its own.

It imports nothing of bikecast, so that the libraries can live in another environment, with another pandas.
Each gets what bikecast gets: the counts before an origin, and the calendar and weather of the week after it.
"""

import importlib.util
import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

WEEK_HOURS = 168
WEEK = pd.Timedelta(hours=WEEK_HOURS)
MSTL_WEEKS = 8  # It has no use for older counts, and its cost grows with them.


def forecast_with_mlforecast(past: pd.DataFrame, coming: pd.DataFrame) -> pd.DataFrame:
    """LightGBM on lags, rolling means, the calendar and the weather."""
    import lightgbm
    import mlforecast
    from mlforecast import lag_transforms

    recent = [lag_transforms.RollingMean(hours) for hours in (24, WEEK_HOURS)]
    same_hour = [lag_transforms.SeasonalRollingMean(WEEK_HOURS, window_size=4, min_samples=1)]
    forecaster = mlforecast.MLForecast(
        models={"y": lightgbm.LGBMRegressor(n_estimators=500, learning_rate=0.05, n_jobs=1, verbose=-1)},
        freq="h",
        lags=[1, 2, 3, 24, 48, WEEK_HOURS, 2 * WEEK_HOURS],
        lag_transforms={1: recent, WEEK_HOURS: same_hour},
        date_features=["hour", "day_of_week"],
    )
    return forecaster.fit(past, static_features=[], dropna=False).predict(WEEK_HOURS, X_df=coming)


def forecast_with_statsforecast(past: pd.DataFrame, coming: pd.DataFrame) -> pd.DataFrame:
    """MSTL, with a daily and a weekly season. It takes no weather."""
    from statsforecast import StatsForecast, models

    recent = past[["unique_id", "ds", "y"]].groupby("unique_id").tail(MSTL_WEEKS * WEEK_HOURS)
    forecaster = StatsForecast([models.MSTL([24, WEEK_HOURS], alias="y")], "h", fallback_model=models.HistoricAverage())
    return forecaster.forecast(df=recent, h=WEEK_HOURS)


PEERS = {"mlforecast": forecast_with_mlforecast, "statsforecast": forecast_with_statsforecast}


def cut_tables(table: pd.DataFrame, origin: pd.Timestamp) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The past as log counts, and the coming week, with a row for every hour of each station that reported lately."""
    known = table[table["ds"] < origin]
    counts = known.pivot(index="ds", columns="unique_id", values="count")
    hours = pd.date_range(counts.index[0], origin + WEEK, freq="h", inclusive="left", name="ds")
    counts = counts.reindex(hours)
    counts = counts.loc[:, counts[origin - WEEK :].notna().any()]
    # A hole takes the last count of that hour of the week. Hours before a station's first count are left out.
    filled = counts.groupby(np.arange(len(hours)) % WEEK_HOURS).ffill().fillna(0).where(counts.notna().cummax())
    rows = np.log1p(filled).reset_index().melt("ds", value_name="y").dropna()
    inputs = table.drop(columns=["unique_id", "count"]).groupby("ds").mean().reindex(hours).ffill().bfill()
    rows = rows.join(inputs, on="ds")
    return rows[rows["ds"] < origin], rows[rows["ds"] >= origin].drop(columns="y")


def backtest(peer: str, table: pd.DataFrame, origins: list[pd.Timestamp]) -> pd.DataFrame:
    table = table.assign(station=table.get("station", "")).rename(columns={"station": "unique_id", "datetime": "ds"})
    weeks = pd.concat(PEERS[peer](*cut_tables(table, origin)).assign(origin=origin) for origin in origins)
    weeks["count"] = np.expm1(weeks.pop("y")).clip(lower=0)
    return weeks.rename(columns={"unique_id": "station", "ds": "datetime"})


def main(arguments: list[str]) -> None:
    """With no arguments, print the installed peers. With PEER TABLE OUT ORIGIN..., print the CPU seconds taken."""
    if not arguments:
        print(json.dumps([name for name in PEERS if importlib.util.find_spec(name)]))
        return
    peer, source, out, *origins = arguments
    table = pd.read_parquet(source)
    importlib.import_module(peer)
    warnings.filterwarnings("ignore", "Found null values")  # A new station has no lags yet, which LightGBM accepts.
    started = time.process_time()
    forecasts = backtest(peer, table, [pd.Timestamp(origin) for origin in origins])
    print(time.process_time() - started)
    forecasts.to_parquet(Path(out))


if __name__ == "__main__":
    main(sys.argv[1:])
