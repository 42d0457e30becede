"""A backtest on past forecasts of the weather: what each origin has, and what it must not have."""

import logging

import numpy as np
import pandas as pd
import pytest
from bikecast.api import Forecaster
from bikecast.forecasting.evaluation.as_forecast import WeatherAsForecast
from bikecast.forecasting.features.table import list_readings
from bikecast.forecasting.scenario import lay_scenario
from bikecast.schemas.settings import TrainingSettings
from bikecast.schemas.tables import Features, Ledger, empty
from bikecast.schemas.times import DAY, HOUR, measure_span
from bikecast.sources.weather.forecasts import pick_for_origins
from cities import make_city, make_forecasts
from commands import QUICK
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

CITY = make_city(28)
FORECASTS = make_forecasts(CITY)
ORIGIN = pd.Timestamp("2023-03-27")
READINGS = ["temp", "humidity", "windspeed", "precipitation"]


def build(observed, forecasts):
    span, picked = measure_span(CITY.counts["datetime"]), pick_for_origins(forecasts, [ORIGIN])
    weather = WeatherAsForecast(observed, empty(Ledger), picked, span, TrainingSettings())
    return Features.validate(weather.build_features(ORIGIN)).set_index("datetime")


def test_an_origin_has_the_past_as_observed_and_the_rest_as_forecast():
    observed = CITY.weather.assign(event=np.arange(28 * 24) % 2.0, holiday=1.0)
    features = build(observed, FORECASTS.drop(columns="humidity"))
    before, covered, beyond = features[: ORIGIN - HOUR], features[ORIGIN:][: 6 * 24], features[ORIGIN:][6 * 24 :]
    assert before["temp"].tolist() == observed["temp"][: len(before)].tolist()
    assert covered["temp"].tolist() == FORECASTS.loc[FORECASTS["issued"] == ORIGIN - DAY, "temp"][24:].tolist()
    assert covered["weather_lead"].tolist() == pytest.approx(1 + np.arange(6 * 24) / 24)
    assert before["weather_lead"].isna().all() and covered["humidity"].isna().all()
    assert beyond[[*READINGS, "weather_lead"]].isna().all(axis=None)
    assert features["event"].tolist() == observed["event"].tolist() and features["holiday"].all()
    assert "weather_lead" not in list_readings(features)


def test_a_short_gap_in_the_forecasts_is_not_filled():
    gap = FORECASTS["datetime"] == ORIGIN + 5 * HOUR
    assert build(CITY.weather.assign(holiday=0.0), FORECASTS[~gap]).loc[ORIGIN + 5 * HOUR, READINGS].isna().all()


def test_a_scenarios_weather_has_no_lead():
    features = build(CITY.weather, FORECASTS)[ORIGIN:].reset_index()
    laid, _ = lay_scenario(features, pd.DataFrame({"datetime": [ORIGIN], "temp": 30.0}), features, "warm.csv")
    assert laid["weather_lead"][:2].isna().tolist() == [True, False]


@settings(max_examples=8, phases=[Phase.generate])
@given(seed=st.integers(0, 999), stations=st.sampled_from([0, 2]), recipe=st.sampled_from(["auto", "forest"]))
def test_nothing_that_came_after_an_origin_changes_its_rows(seed, stations, recipe):
    random = np.random.default_rng(seed)
    city = make_city(24, stations, zone=[None, "Europe/Berlin"][seed % 2], seed=seed)
    history, forecasts = city.history, make_forecasts(city, 1 + seed % 3, seed).sample(frac=0.9, random_state=seed)
    origin = history["datetime"].iloc[-1].normalize() - 2 * DAY
    history["temp"] += random.normal(0, 0.3, len(history)).round(1)  # Each station has its own.
    # Faults just before the origin, which a repair would fill from both sides.
    history.loc[history["datetime"].between(origin - 3 * HOUR, origin - HOUR), ["temp", "humidity"]] = np.nan, 0

    def spoil(table, rows):
        step = pd.factorize(table["datetime"])[0]  # A reading that the stations share stays shared.
        factors = np.where(random.random((len(table), 4)) < 0.1, np.nan, random.uniform(0.7, 1, (len(table), 4)))
        changed = table[READINGS] * factors[step] + [0, 0, 0, 1]
        return table.assign(**{name: table[name].mask(rows, changed[name].round(1)) for name in READINGS})

    def replay(history, forecasts):
        params = {"n_estimators": 5} if recipe == "forest" else {}
        model = Forecaster(recipe=recipe, params=params, origins=2, step_days=2, horizon=24, workers=1, **QUICK)
        rows = model.backtest(history, weather_forecasts=forecasts)
        return rows[rows["origin"] == origin], rows[rows["origin"] > origin]

    first, second = replay(history, forecasts)
    same, other = replay(spoil(history, history["datetime"] >= origin), spoil(forecasts, forecasts["issued"] > origin))
    pd.testing.assert_frame_equal(same, first, check_exact=True)
    assert len(first) and not other.equals(second)


def test_an_origins_rows_are_the_forecast_that_was_possible_then():
    model = Forecaster(**QUICK).fit(CITY.history, weather=FORECASTS)
    week = make_forecasts(CITY, every_days=7)
    replayed = model.backtest(origins=1, weather_forecasts=week)
    live = Forecaster(**QUICK).fit(CITY.history, weather=week).predict(as_of=ORIGIN)
    assert replayed["count"].tolist() == pytest.approx(live["count"].tolist(), rel=1e-4)


def test_forecasts_that_cover_no_origin_leave_no_weather_and_say_so(caplog):
    late = CITY.weather.assign(issued=ORIGIN + HOUR)
    with caplog.at_level(logging.INFO, "bikecast"):
        rows = Forecaster(origins=1, **QUICK).backtest(CITY.history, weather_forecasts=late)
    assert rows["flag"].str.contains("typical_weather").all()
    assert "cover 0 of the 168 steps" in caplog.text and "had no weather" in caplog.text
