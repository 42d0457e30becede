"""The auto forecaster on weather that is forecast, or not known at all."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.features.table import list_readings
from bikecast.forecasting.grid import build_panel
from bikecast.forecasting.models.auto import AutoModel
from bikecast.forecasting.models.auto.conditions import read_conditions
from bikecast.forecasting.models.auto.priors import WARMTH_TRUST
from bikecast.forecasting.models.auto.scenarios import WeatherRisk, find_trust, weigh_warmth
from bikecast.forecasting.models.auto.terms import sum_terms
from bikecast.forecasting.models.auto.weather_terms import build_weather_terms, measure_day_off_effects
from bikecast.schemas.tables import Features
from cities import hold_out, make_city, make_request

READINGS = ["temp", "humidity", "windspeed", "precipitation"]


@pytest.fixture(scope="module")
def city():
    return make_city(105)


@pytest.fixture(scope="module")
def model(city):
    return AutoModel().fit(city.features, hold_out(city)[0])


def forecast(city, model, **coming):
    """The last week's forecast, with these values in its weather."""
    weather = city.weather.assign(weather_lead=np.nan)
    for name, value in coming.items():
        weather.loc[weather.index[-168:], name] = value
    return model.predict(Features.validate(replace(city, weather=weather).features), make_request(hold_out(city)[1]))


def width(rows):
    return (rows["p90"] - rows["p10"]).sum() / rows["count"].sum()


def test_observed_weather_is_taken_as_it_is(city, model):
    pd.testing.assert_frame_equal(forecast(city, model), model.predict(city.features, make_request(hold_out(city)[1])))


def test_the_lead_is_no_input_to_learn_from(city, model):
    features = replace(
        city, weather=city.weather.assign(weather_lead=np.where(city.weather.index < 9, 0, np.nan))
    ).features
    assert list_readings(features) == READINGS
    assert features["weather_lead"].count() == 9
    pd.testing.assert_frame_equal(AutoModel().fit(features, hold_out(city)[0]).importance(), model.importance())


@pytest.mark.parametrize(("name", "bad", "good"), [("precipitation", 3, 0), ("temp", 8, 25)])
def test_a_forecast_is_trusted_less_the_further_ahead_it_was_made(city, model, name, bad, good):
    losses = []
    for lead in (np.nan, 0.5, 4, 7, 20):
        worse, better = (forecast(city, model, weather_lead=lead, **{name: value}) for value in (bad, good))
        losses.append(better["count"].sum() - worse["count"].sum())
        assert set(worse["flag"]) == {""}
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] == pytest.approx(0, abs=0.001 * losses[0])


def test_intervals_widen_with_the_lead_up_to_those_without_weather(city, model):
    rows = [forecast(city, model, weather_lead=lead, precipitation=0) for lead in (np.nan, 1, 7, 20)]
    widths = [width(each) for each in rows]
    assert widths == sorted(widths)
    unknown = forecast(city, model, **dict.fromkeys(READINGS, np.nan))
    np.testing.assert_allclose(rows[-1][["count", "p10", "p90"]], unknown[["count", "p10", "p90"]], rtol=0.02, atol=1)


def test_without_weather_the_median_is_a_dry_day_and_the_mean_allows_for_rain():
    scenarios = np.where(np.arange(96) < 20, -2.0, 0)[:, None, None]
    risk = WeatherRisk.measure(scenarios, mean=np.full((1, 1), 1e6), dispersion=np.full((1, 1), 0.01))
    assert risk.lift.item() == pytest.approx(np.exp(scenarios).mean())
    low, middle, high = risk.skew.ravel()
    assert low < -0.5
    assert high < 0 < middle


def test_unsure_wet_scenarios_do_not_widen_the_dry_ones():
    scenarios = np.where(np.arange(96) < 60, -2.0, 0)[:, None, None]
    mean, dispersion = np.full((1, 1), 1e6), np.full((1, 1), 0.3)
    alike = WeatherRisk.measure(scenarios, mean, dispersion)
    dry_is_sure = WeatherRisk.measure(scenarios, mean, dispersion, widening=-0.29 * (scenarios == 0))
    assert dry_is_sure.lift.item() < alike.lift.item()
    assert dry_is_sure.skew[-1].item() < alike.skew[-1].item()


def test_a_forecast_warm_spell_is_believed_more_than_one_warm_day():
    lead, unknown = np.full((3, 1), 5.0), np.zeros((3, 1))
    trust = find_trust(lead, WARMTH_TRUST)[1, 0]
    day, spell = (weigh_warmth(np.array([[around], [1.0], [around]]), unknown, lead)[1, 0] for around in (0, 1))
    assert day < spell == pytest.approx(trust)
    lead[[0, 2]] = np.nan
    assert weigh_warmth(np.array([[3.0], [1], [2]]), unknown, lead).ravel() == pytest.approx([3, trust, 2])


def test_the_day_off_effects_are_what_the_terms_give_for_each_type_of_day(city, model):
    system = model.system_
    conditions = read_conditions(city.features, build_panel(hold_out(city)[0], 24, 99).grid, READINGS)
    work, off = (
        sum_terms(
            build_weather_terms(replace(conditions, off=0 * conditions.off + each), system.ranges), system.coefficients
        )
        for each in (0, 1)
    )
    effects = measure_day_off_effects(build_weather_terms(conditions, system.ranges), system.coefficients)
    np.testing.assert_allclose(sum(effects.values()), off - work, atol=1e-5)


def test_the_usual_weather_differs_by_the_type_of_day(city, model):
    typical = model.system_.typical
    conditions = read_conditions(city.features, build_panel(hold_out(city)[0], 24, 99).grid, [])
    work, off = (typical.find_usual(replace(conditions, off=0 * conditions.off + each)) for each in (0, 1))
    assert np.abs(off - work).max() > 0.001


def test_refresh_takes_the_usual_weather_from_the_newest_weeks():
    city = make_city(150, start="2023-02-01")
    past, held = hold_out(city)
    features = replace(city, weather=city.weather[:-168]).features
    model = AutoModel().fit(features, past[: 80 * 24]).refresh(features, past)
    assert model.predict(features, make_request(held))["count"].sum() == pytest.approx(held["expected"].sum(), rel=0.15)
