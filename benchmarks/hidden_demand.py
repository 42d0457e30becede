"""Backtests with and without past status, scored in the hours that start with enough bikes to show their demand.

PUBLIC_DATA_DIR=... python benchmarks/hidden_demand.py
"""

import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from bikecast.api import Forecaster
from sklearn.metrics import mean_poisson_deviance

ENOUGH_BIKES = 5
MAX_REPORT_AGE = pd.Timedelta(minutes=20)
SMALLEST_MEAN = 1e-6  # A closed station is forecast as zero, where the deviance has no value.


def score(backtest: pd.DataFrame, status: pd.DataFrame) -> dict[str, float]:
    """The bias and the mean Poisson deviance in those hours, and the forecast over the rides in all hours."""
    rows = backtest[["datetime", "station", "count", "actual"]].astype({"station": str}).sort_values("datetime")
    rows = pd.merge_asof(rows, status.sort_values("datetime"), on="datetime", by="station", tolerance=MAX_REPORT_AGE)
    stocked = rows[rows["bikes"] >= ENOUGH_BIKES]
    return {
        "hours": len(stocked),
        "bias": stocked["count"].sum() / stocked["actual"].sum() - 1,
        "deviance": mean_poisson_deviance(stocked["actual"], stocked["count"].clip(SMALLEST_MEAN)),
        "forecast / rides": rows["count"].sum() / rows["actual"].sum(),
    }


def compare(folder: Path, history: pd.DataFrame, **backtest: int) -> Iterator[dict[str, object]]:
    status = pd.read_parquet(folder / "status.parquet")
    for given in (None, status):
        rows = Forecaster(workers=1).backtest(history, folder / "weather.parquet", status=given, **backtest)
        yield {"system": folder.name, "status": given is not None, **score(rows, status)}


def main() -> None:
    oslo, jersey_city = (Path(os.environ["PUBLIC_DATA_DIR"], "docks", name) for name in ("oslo", "jersey_city"))
    trips = pd.read_parquet(jersey_city / "trips.parquet")
    results = [
        *compare(oslo, pd.read_parquet(oslo / "counts.parquet"), origins=6, step_days=15),
        # Its status covers only the last ten days of these trips.
        *compare(jersey_city, trips[trips["started_at"] < "2024-03-23"], origins=9, step_days=1, horizon=24),
    ]
    print(pd.DataFrame(results).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
