"""Score the plan, the coming stock and the net flow's interval on public data. docs/plan.md has the protocol.

PUBLIC_DATA_DIR=... python benchmarks/plan.py [manhattan] [bay_area] [jersey_city] [speed]
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from bikecast.api import Forecaster
from bikecast.forecasting.recent_flows import tabulate_recent_flows
from bikecast.planning.plan import make_plans
from bikecast.schemas.times import DAY, HOUR, WEEK

QUARTER = HOUR / 4
ORIGINS = {"manhattan": (61, 1), "bay_area": (30, 3)}  # How many, and the days between them.
STOCK_DAYS, STOCK_HOURS, AHEAD = pd.date_range("2024-03-13", "2024-03-22"), (6, 12, 16), 3 * HOUR


def locate(city: str, name: str) -> Path:
    return Path(os.environ["PUBLIC_DATA_DIR"], "docks", city, name)


def read_quarters(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Departures and arrivals, as quarter hours by stations."""
    table = pd.read_parquet(path)
    if "count" in table:
        wide = table.astype({"station": str}).pivot(index="datetime", columns="station", values=["count", "arrivals"])
        return wide["count"].astype(int), wide["arrivals"].astype(int)
    left = pd.crosstab(table["started_at"].dt.floor(QUARTER), table["start_station_id"].astype(str))
    came = pd.crosstab(table["ended_at"].dt.floor(QUARTER), table["end_station_id"].astype(str))
    times = pd.date_range(left.index[0].normalize(), left.index[-1].normalize() + DAY, freq=QUARTER, inclusive="left")
    return left.reindex(times, fill_value=0), came.reindex(times, columns=left.columns, fill_value=0)


def count_lost(net: pd.DataFrame, capacity: pd.Series, stock: pd.Series) -> pd.Series:
    unmet = []
    for flow in net[stock.index].to_numpy():
        unmet.append(np.maximum(-flow - stock, 0) + np.maximum(stock + flow - capacity, 0))
        stock = np.minimum(np.maximum(stock + flow, 0), capacity)
    return sum(unmet)


def score_targets(city: str) -> dict[str, float]:
    """Means over the stations that had a ride on the day, and in the week before."""
    [history] = [path for name in ("flows", "trips") if (path := locate(city, f"{name}.parquet")).exists()]
    model, (origins, step_days) = Forecaster(country="US", stations=locate(city, "stations.csv")), ORIGINS[city]
    rows = model.backtest(history, locate(city, "weather.parquet"), origins=origins, step_days=step_days, horizon=24)
    (left, came), days = read_quarters(history), []
    net, rides = came - left, came + left
    for origin, plan in model.plan_.set_index("station").groupby("origin"):
        day, week = slice(origin, origin + DAY - QUARTER), slice(origin - WEEK, origin - QUARTER)
        plan = plan[(rides[day].any() & rides[week].any())[plan.index]]
        stocks = {"rides lost": plan["target"], "half full": plan["capacity"] // 2}
        lost = {name: count_lost(net[day], plan["capacity"], stock) for name, stock in stocks.items()}
        days.append(pd.DataFrame(lost).assign(expected=plan["lost"]))
    scores, actual = pd.concat(days).mean().to_dict(), rows["actual_arrivals"] - rows["actual"]
    beyond = {"below net_p10": rows["net_p10"] - actual, "above net_p90": actual - rows["net_p90"]}
    tails = {name: (np.sign(gap).mean() + 1) / 2 for name, gap in beyond.items()}  # A tie counts as half.
    return scores | {"expected over lost": scores["expected"] / scores["rides lost"]} | tails


def score_stock(city: str) -> dict[str, float]:
    """The stock at a time is that of the last report by then."""
    status, found = pd.read_parquet(locate(city, "status.parquet")).astype({"station": str}), []
    model = Forecaster(country="US", stations=locate(city, "stations.csv"))
    trips = pd.read_parquet(locate(city, "trips.parquet"))
    model.fit(trips, locate(city, "weather.parquet"), status=status)
    for origin in (day + hour * HOUR for day in STOCK_DAYS for hour in STOCK_HOURS):
        rows = model.predict(horizon=3, as_of=origin).astype({"station": str})
        ahead = rows[rows["datetime"] == origin + AHEAD - HOUR].set_index("station")[["bikes", "p_empty", "p_full"]]
        before, then = (
            status[status["datetime"] <= time].groupby("station").last() for time in (origin, origin + AHEAD)
        )
        found.append(ahead.join(before.add_prefix("now_")).join(then.add_prefix("true_")).dropna())
    rows = pd.concat(found)
    empty, full = rows["true_bikes"] == 0, rows["true_docks"] == 0
    return {
        "Brier score of empty": ((rows["p_empty"] - empty) ** 2).mean(),
        "the same, as it is now": ((rows["now_bikes"] == 0) != empty).mean(),
        "Brier score of full": ((rows["p_full"] - full) ** 2).mean(),
        "MAE of the stock": (rows["bikes"] - rows["true_bikes"]).abs().mean(),
        "MAE, as it is now": (rows["now_bikes"] - rows["true_bikes"]).abs().mean(),
    }


def time_plan(stations: int = 2000) -> dict[str, float]:
    """A synthetic city's plan, with its stock and four weeks to calibrate on."""
    random, times = np.random.default_rng(0), pd.date_range("2024-04-01", periods=24 * 29, freq="h", unit="us")
    names = pd.Index([f"S{number}" for number in range(stations)])
    rates = random.lognormal(0.5, 1, stations) * np.tile(random.gamma(2, 0.5, (2, 24, stations)), (1, 29, 1))
    rows = pd.DataFrame({"datetime": times.repeat(stations), "station": pd.Categorical(np.tile(names, len(times)))})
    rows = rows.assign(count=rates[0].ravel(), arrivals=rates[1].ravel(), flag="", origin=times[-24])
    past, day = rows[: -24 * stations], rows[-24 * stations :]
    past = past.assign(count=random.poisson(past["count"]), arrivals=random.poisson(past["arrivals"]))
    listed = pd.DataFrame({"station": names, "capacity": random.integers(12, 120, stations)})
    status = {
        "bikes": random.integers(0, listed["capacity"]),
        "docks": np.nan,
        "is_renting": True,
        "is_returning": True,
    }
    started = time.perf_counter()
    make_plans(day, listed, day[:stations].assign(**status), lambda origin: tabulate_recent_flows(past))
    return {f"seconds for {stations:,} stations": time.perf_counter() - started}


TRIALS = {"manhattan": score_targets, "bay_area": score_targets, "jersey_city": score_stock}

if __name__ == "__main__":
    for name in sys.argv[1:] or [*TRIALS, "speed"]:
        scores = time_plan() if name == "speed" else TRIALS[name](name)
        print(f"{name}: " + "; ".join(f"{label} {value:.4g}" for label, value in scores.items()), flush=True)
