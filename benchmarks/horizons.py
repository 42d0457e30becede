"""How often true totals fall outside their intervals: for weeks and months ahead, and for each station's days.

PUBLIC_DATA_DIR=... python benchmarks/horizons.py
"""

import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from accuracy import Trial, hide_weather
from bikecast.forecasting.evaluation.folds import Split, split_at
from bikecast.forecasting.models.auto import AutoModel
from bikecast.schemas.columns import ForecastFlag
from threadpoolctl import threadpool_limits

SYSTEMS = ("washington", "seoul", "oslo", "pittsburgh", "bay_area")
PANELS = ("manhattan", "jersey_city", "baden_wuerttemberg")
HORIZON_HOURS, ORIGINS_APART = 26 * 168, "2MS"
HISTORIES = {"4 months": 122, "all": 9999}  # In days.
MIN_HISTORY_DAYS = 90
PERIODS = {"daily": "D", "weekly": "W", "monthly": "M", "station_daily": "D"}


def compare_totals(trial: Trial, features: pd.DataFrame, split: Split, history_days: int) -> Iterator[pd.DataFrame]:
    """Each kind of total with its `actual`, unless the history is too short."""
    past, held = split.select_training(trial.target), split.select_held(trial.target).reset_index(drop=True)
    past = past[past["datetime"] >= split.origin - pd.Timedelta(days=history_days)]
    if held.empty or past["datetime"].dt.normalize().nunique() < MIN_HISTORY_DAYS:
        return
    request = held.filter(["datetime", "station"]).assign(closed=False)
    outlook = AutoModel().fit(features, past).outlook(features, request)
    for grain, period in PERIODS.items():
        totals = getattr(outlook, grain)
        keys = totals.filter(["datetime", "station"]).columns.tolist()
        actual = held.assign(datetime=held["datetime"].dt.to_period(period).dt.start_time).groupby(keys)["count"].sum()
        yield totals.join(actual.rename("actual"), on=keys).assign(grain=grain)


def replay_totals(data: Path) -> Iterator[pd.DataFrame]:
    for city in SYSTEMS:
        trial = Trial.prepare(pd.read_parquet(data / f"bench/{city}.parquet"))
        times = trial.target["datetime"]
        for origin in pd.date_range(times.min(), times.max(), freq=ORIGINS_APART, normalize=True):
            features, split = hide_weather(trial.features, origin), split_at(origin, HORIZON_HOURS)
            for label, days in HISTORIES.items():
                for totals in compare_totals(trial, features, split, days):
                    if totals["grain"].iloc[0] != "station_daily":
                        yield totals.assign(case=f"26 weeks from {label}")
    for city in PANELS:
        trial = Trial.prepare(pd.read_parquet(data / f"bench/{city}.parquet"))
        for split in trial.splits:
            *_, station_days = compare_totals(trial, trial.features, split, HISTORIES["all"])
            yield station_days.assign(case=f"a week in {city}")


def main() -> None:
    totals = pd.concat(replay_totals(Path(os.environ["PUBLIC_DATA_DIR"])), ignore_index=True)
    totals = totals.assign(
        unseen=totals["flag"].str.contains(ForecastFlag.UNSEEN_SEASON.value),
        below_p10=totals["actual"] < totals["p10"],
        above_p90=totals["actual"] > totals["p90"],
    )
    groups = totals.groupby(["case", "unseen", "grain"])
    print(groups[["below_p10", "above_p90"]].mean().round(2).assign(totals=groups.size()).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
