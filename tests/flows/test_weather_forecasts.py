"""Weather as a forecast, through the flows."""

from pathlib import Path

import pandas as pd
import pytest
from bikecast.api import Forecaster
from bikecast.flows import backtest, predict, run
from bikecast.schemas.times import DAY, find_today
from bikecast.store.runs import read_lines
from bikecast.tasks import weather
from cities import make_city, make_forecasts
from commands import QUICK, ask, bikecast, list_states, open_workspace, write_days

CITY = make_city(42)
FORECASTS = make_forecasts(CITY)


def read(record, name):
    return pd.read_parquet(record.outputs[name])


def tell(record):
    log = "\n".join(line.message for line in read_lines(open_workspace(), record))
    return log, Path(record.outputs["report"]).read_text("utf-8")


def test_a_backtest_replays_on_past_forecasts_and_says_which_weather_it_had():
    options = {"origins": 2, **QUICK}
    plain = backtest(write_days(CITY, 42), **options)
    record = backtest("rides.csv", weather_forecasts=FORECASTS, **options)
    assert all("backtest had the observed weather" in text for text in tell(plain))
    assert all("backtest had the weather as it was forecast" in text for text in tell(record))
    assert record.metrics.mae > plain.metrics.mae
    in_memory = Forecaster(**options).backtest("rides.csv", weather_forecasts=FORECASTS)
    assert in_memory["count"].tolist() == read(record, "backtest")["count"].tolist()
    assert set(list_states(backtest("rides.csv", weather_forecasts=FORECASTS, **options)).values()) == {"Cached"}

    FORECASTS.to_csv("forecasts.csv", index=False)
    command = ["backtest", "rides.csv", "--origins", 2, "--search", "none", "--weather-forecasts"]
    assert ask(*command, "forecasts.csv")["metrics"]["mae"] == record.metrics.mae
    assert "needs a column `issued`" in bikecast(*command, "rides.csv", code=2).stderr


def test_a_run_takes_the_forecast_of_its_start_and_archives_the_lead():
    record = run(write_days(CITY, 35), weather=FORECASTS, as_of="2023-04-06", **QUICK)
    used = read(record, "forecast_weather")
    assert used["temp"].dropna().tolist() == FORECASTS.loc[FORECASTS["issued"] == "2023-04-05", "temp"][24:].tolist()
    assert used["weather_lead"].iloc[[0, 24]].tolist() == [1, 2]
    assert not any("weather_lead" in text for text in tell(record))
    assert read(predict(), "forecast_weather")["weather_lead"].iloc[[0, 24]].tolist() == [1, 2]
    assert read(predict(as_of="2023-04-04", publish=False), "forecast_weather")["temp"][48:].isna().all()


@pytest.mark.parametrize("in_history", [False, True])
def test_the_present_holds_for_a_day_and_is_not_frozen_by_the_cache(monkeypatch, in_history):
    today = pd.Timestamp(find_today(None))
    monkeypatch.setattr(weather, "find_today", lambda zone: today)
    table = make_city(28, start=today - 21 * DAY).history
    table.assign(count=table["count"][: 21 * 24]).head(None if in_history else 21 * 24).to_csv("rides.csv", index=False)
    options = QUICK if in_history else {"weather": table.drop(columns="count").tail(168), **QUICK}
    first = run("rides.csv", **options)
    assert read(first, "forecast_weather")["weather_lead"][::24].tolist() == list(range(7))
    assert set(list_states(run("rides.csv", **options)).values()) == {"Cached"}

    today += 2 * DAY
    assert read(predict(), "forecast_weather")["weather_lead"][::24].tolist() == list(range(7))
    again = read(run("rides.csv", **options), "forecast_weather")
    assert again["weather_lead"][::24].fillna(-1).tolist() == [-1, -1, 0, 1, 2, 3, 4]
