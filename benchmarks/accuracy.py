"""Backtest bikecast and the installed peers on public counts, and print a table. docs/method.md has the protocol.

PUBLIC_DATA_DIR=... python benchmarks/accuracy.py [TABLE ...] [--peers-python PATH]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from bikecast.forecasting.cleaning.weather import repair_weather
from bikecast.forecasting.evaluation.folds import Split, backtest_splits, cut_before
from bikecast.forecasting.evaluation.metrics import score_table
from bikecast.forecasting.evaluation.replay import replay
from bikecast.forecasting.evaluation.tuning import tune
from bikecast.forecasting.features.table import build_features, list_readings
from bikecast.forecasting.features.target import build_target, to_log
from bikecast.forecasting.models.auto.scenarios import WARMTH
from bikecast.forecasting.models.base import DemandModel
from bikecast.forecasting.models.baseline import LastWeek
from bikecast.forecasting.models.recipes import build_estimator
from bikecast.schemas.columns import PARTS, WEATHER, WEATHER_LEAD, CountFlag
from bikecast.schemas.settings import CalendarSettings, ModelSettings
from bikecast.schemas.times import DAY, WEEK, measure_span
from threadpoolctl import threadpool_limits

TABLES = ("washington", "seoul", "oslo", "pittsburgh", "bay_area", "manhattan", "jersey_city", "baden_wuerttemberg")
# The number of origins, and the days between them. Neither step is a multiple of 7, so origins vary in their weekday.
SYSTEM_ORIGINS, PANEL_ORIGINS = (24, 8), (6, 15)
HORIZON_HOURS = 168
METRICS = ["mae", "rmsle", "rmse", "bias", "pinball", "below_p10", "above_p90"]
INTERVAL_METRICS = METRICS[-3:]
PEERS_SCRIPT = Path(__file__).with_name("peers.py")
# The simulated weather forecast's errors by lead in days, of the size that weather_forecasts.py finds in real ones.
TEMP_ERRORS = {1: 1.5, 3: 2.0, 7: 3.7}  # Standard deviations in °C.
SKY_CHANCES = {1: 0.62, 3: 0.62, 7: 0.16}  # That a day's sky is foreseen. Otherwise it gets an earlier day's.
EARLIER_DAYS, MAX_HOURS_OFF = 21, 4

ComingWeather = Callable[[pd.DataFrame, pd.Timestamp], pd.DataFrame]  # The Features as they were known at an origin.


def list_weather(features: pd.DataFrame) -> list[str]:
    return [name for name in WEATHER if name in features]


def hide_weather(features: pd.DataFrame, origin: pd.Timestamp) -> pd.DataFrame:
    return features.assign(
        **{name: features[name].where(features["datetime"] < origin) for name in list_weather(features)}
    )


def simulate_forecast(features: pd.DataFrame, origin: pd.Timestamp) -> pd.DataFrame:
    """The observed weather of the week after `origin`, with a forecast's errors. All sites share them."""
    random, leads = np.random.default_rng(origin.toordinal()), np.arange(7) + 0.5
    temp_errors = random.normal(0, np.interp(leads, list(TEMP_ERRORS), list(TEMP_ERRORS.values())))
    missed = random.random(7) > np.interp(leads, list(SKY_CHANCES), list(SKY_CHANCES.values()))
    hours_back = 24 * missed * random.integers(1, EARLIER_DAYS + 1, 7)
    hours_back += random.integers(-MAX_HOURS_OFF, MAX_HOURS_OFF + 1, 7)

    lead = (features["datetime"] - origin) / DAY
    lead = lead.where(lead.between(0, 7, inclusive="left"))
    rows, days = np.flatnonzero(lead.notna()), lead.dropna().to_numpy(int)
    sites = len(rows) // HORIZON_HOURS
    sources = np.clip(rows - sites * hours_back[days], rows % sites, len(features) - sites + rows % sites)
    columns = {name: features[name].to_numpy(copy=True) for name in list_weather(features)}
    for name, values in columns.items():
        values[rows] = values[rows] + temp_errors[days] if name in WARMTH else values[sources]
    return features.assign(**columns, **{WEATHER_LEAD: lead})


@dataclass(frozen=True)
class Trial:
    """One table, prepared as a training run prepares it."""

    features: pd.DataFrame
    target: pd.DataFrame

    @classmethod
    def prepare(cls, history: pd.DataFrame, future: pd.DataFrame | None = None) -> Trial:
        keys = [name for name in ("datetime", "station") if name in history]
        table = pd.concat([history, future]).sort_values(keys, ignore_index=True)
        table = table.astype({"datetime": "datetime64[us]"} | dict.fromkeys(keys[1:], "category"))
        counts = table[[*keys, "count"]].dropna().astype({"count": int}).reset_index(drop=True)
        counts["flag"] = pd.Series(CountFlag.NONE.value, counts.index, "category")
        readings = table.drop(columns=[*keys, "count", *PARTS], errors="ignore").astype(float)
        weather = table[keys].rename(columns={"station": "site"}).join(readings)
        shared = weather.drop(columns="site", errors="ignore").drop_duplicates(ignore_index=True)
        weather = repair_weather(shared if shared["datetime"].is_unique else weather).weather
        return cls(build_features(weather, measure_span(table["datetime"]), CalendarSettings()), build_target(counts))

    @property
    def splits(self) -> list[Split]:
        origins, step_days = PANEL_ORIGINS if "station" in self.target else SYSTEM_ORIGINS
        return backtest_splits(self.target, origins, step_days, HORIZON_HOURS, gap_days=0)

    def tune(self, end: pd.Timestamp) -> DemandModel:
        return build_estimator("auto", tune(ModelSettings(), self.features, cut_before(self.target, end)).params)

    def backtest(self, weather: ComingWeather | None = None) -> pd.DataFrame:
        """As `bikecast backtest` does it, with default settings. Without `weather`, the observed one is known."""
        model = self.tune(self.splits[0].cutoff)
        if weather is None:
            return replay(model, self.features, self.target, self.splits)
        return pd.concat(
            replay(model, weather(self.features, each.origin), self.target, [each]) for each in self.splits
        )

    def drop_weather(self) -> Trial:
        return Trial(self.features.drop(columns=list_readings(self.features)), self.target)

    def score(self, forecasts: pd.DataFrame) -> dict[str, float]:
        """Metrics over each true hour in the week after an origin, at the stations that reported in the week before."""
        weeks = []
        for split in self.splits:
            held = split.select_held(self.target)
            if "station" in held:
                lately = Split(split.origin, split.origin - WEEK, split.origin).select_held(self.target)
                held = held[held["station"].isin(lately["station"].unique())]
            weeks.append(held.filter(["datetime", "station"]).assign(origin=split.origin, actual=held["count"]))
        wanted = pd.concat(weeks)
        keys = wanted.columns.drop("actual").tolist()
        values = forecasts.filter([*keys, "count", "p10", "p50", "p90"])
        rows = wanted.merge(values, on=keys, how="left", validate="1:1")
        if rows["count"].isna().any():
            raise ValueError(f"{rows['count'].isna().sum()} of {len(rows)} hours have no forecast.")
        scored = METRICS if "p10" in rows else [name for name in METRICS if name not in INTERVAL_METRICS]
        rows = rows.assign(**{name: rows["count"] for name in ("p10", "p50", "p90") if name not in rows})
        scores = score_table({"": rows}).set_index("by")
        return {name: float(scores.loc["all", name]) for name in scored}


def compare(path: Path, python: str) -> Iterator[dict[str, float | str]]:
    """A row for each model on one table."""
    trial = Trial.prepare(pd.read_parquet(path))
    own = {
        "bikecast": trial.backtest,
        "bikecast, weather as forecast": lambda: trial.backtest(simulate_forecast),
        "bikecast, none for the week": lambda: trial.backtest(hide_weather),
        "bikecast, no weather": trial.drop_weather().backtest,
        "same hour last week": lambda: replay(LastWeek(), trial.features, trial.target, trial.splits).drop(
            columns=["p10", "p90"]
        ),
    }
    for name, backtest in own.items():
        started = time.process_time()
        forecasts = backtest()
        seconds = time.process_time() - started
        yield {"model": name, **trial.score(forecasts), "cpu_s": seconds}
    for peer in json.loads(run_peers(python)):
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder) / "forecasts.parquet"
            seconds = float(run_peers(python, peer, path, out, *(split.origin for split in trial.splits)))
            yield {"model": peer, **trial.score(pd.read_parquet(out)), "cpu_s": seconds}


def run_peers(python: str, *arguments: object) -> str:
    one_thread = os.environ | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    return subprocess.check_output([python, PEERS_SCRIPT, *map(str, arguments)], env=one_thread, text=True)


def score_kaggle(data: Path) -> dict[str, float]:
    """The RMSLE on Kaggle's test hours: from all of train.csv, and with each month forecast from its past alone."""
    train, test = (pd.read_csv(data / f"kaggle/{name}.csv", parse_dates=["datetime"]) for name in ("train", "test"))
    trial, request = Trial.prepare(train, test), test[["datetime"]].assign(closed=False)

    def forecast(rows: pd.DataFrame, end: pd.Timestamp) -> pd.Series:
        model = trial.tune(end).fit(trial.features, cut_before(trial.target, end))
        return model.predict(trial.features, rows).set_index("datetime")["geometric"]

    months = [rows for _, rows in request.groupby(request["datetime"].dt.to_period("M"))]
    forecasts = {
        "all of train.csv": forecast(request, request["datetime"].max()),
        "each month's past only": pd.concat(forecast(rows, rows["datetime"].min()) for rows in months),
    }
    truth = pd.read_parquet(data / "bench/washington.parquet").set_index("datetime")["count"]
    return {
        name: float(np.sqrt(np.mean((to_log(values) - to_log(truth[values.index])) ** 2)))
        for name, values in forecasts.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", default=[*TABLES, "kaggle"], help=f"{', '.join(TABLES)} or kaggle")
    parser.add_argument("--peers-python", default=sys.executable, help="the interpreter that has the peers installed")
    arguments = parser.parse_args()
    if not os.environ.get("PUBLIC_DATA_DIR"):
        parser.error("set PUBLIC_DATA_DIR to the folder that holds bench/ and kaggle/")
    data = Path(os.environ["PUBLIC_DATA_DIR"])
    for name in arguments.tables:
        path = data / "kaggle/train.csv" if name == "kaggle" else data / f"bench/{name}.parquet"
        if not path.exists():
            parser.error(f"there is no {path}")
        if name == "kaggle":
            scores = pd.Series(score_kaggle(data)).to_frame("rmsle")
        else:
            scores = pd.DataFrame(compare(path, arguments.peers_python)).set_index("model").rename_axis(None)
            scores["cpu_ratio"] = scores["cpu_s"] / scores["cpu_s"]["bikecast"]
        print(f"\n{name}\n{scores.to_string(na_rep='', float_format='{:.4f}'.format)}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
