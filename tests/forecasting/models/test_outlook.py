"""A forecast's totals over long periods, and its drivers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.features.table import build_features
from bikecast.forecasting.models.auto import AutoModel
from bikecast.forecasting.models.baseline import LastWeek
from bikecast.forecasting.models.forests import Forest
from bikecast.schemas.settings import CalendarSettings
from bikecast.schemas.tables import Forecast
from bikecast.schemas.times import measure_span
from cities import hold_out, make_city, make_request


def width(rows):
    return (rows["p90"] - rows["p10"]).sum() / rows["count"].sum()


def list_factors(model, features, request):
    return model.explain(features, request).pivot(index="datetime", columns="driver", values="factor")


@pytest.mark.parametrize("model", [AutoModel(), Forest(n_estimators=3), LastWeek()], ids=type)
@pytest.mark.parametrize(("stations", "daily"), [(0, False), (3, False), (3, True)])
def test_every_recipes_totals_add_up_and_its_factors_multiply(model, stations, daily):
    city = make_city(61, stations, start="2023-02-01", zone="Europe/Berlin", daily=daily)
    past, held = hold_out(city, 20)
    request = make_request(held).assign(closed=held.index < 2).sample(frac=1, random_state=0)
    outlook = model.fit(city.features, past).outlook(city.features, request)
    assert outlook.weekly["datetime"].dt.strftime("%a %d %H").tolist() == ["Mon 13 00", "Mon 20 00", "Mon 27 00"]
    assert outlook.monthly["datetime"].dt.strftime("%m-%d %H").tolist() == ["03-01 00", "04-01 00"]
    for table, period in ((outlook.weekly, "W"), (outlook.monthly, "MS")):
        sums = outlook.rows.resample(period, on="datetime")["count"].sum()
        np.testing.assert_allclose(Forecast.validate(table)["count"], sums)
    keys = [outlook.rows["datetime"].dt.normalize(), *(["station"] if stations else [])]
    sums = outlook.rows.groupby(keys)["count"].sum().reset_index()
    pd.testing.assert_frame_equal(Forecast.validate(outlook.station_daily)[sums.columns], sums)
    np.testing.assert_allclose(list_factors(model, city.features, request).prod(axis=1), outlook.system["count"])


def test_longer_totals_have_narrower_intervals_than_their_parts():
    city = make_city(98, 4, rides=10)
    past, held = hold_out(city, 14)
    features = replace(city, weather=city.weather[: -14 * 24]).features
    outlook = AutoModel().fit(features, past).outlook(features, make_request(held))
    widths = [width(table) for table in (outlook.rows, outlook.station_daily, outlook.daily, outlook.weekly)]
    assert widths == sorted(widths, reverse=True)
    assert widths[-1] > 0.4 * widths[-2]


def test_a_season_that_the_history_lacks_is_flagged_and_its_intervals_hold():
    city = make_city(245, start="2023-05-01")
    past, held = hold_out(city, 122)
    features = replace(city, weather=city.weather[: len(past)]).features
    daily = AutoModel().fit(features, past).outlook(features, make_request(held)).daily.set_index("datetime")
    unseen = daily["flag"].str.contains("unseen_season")
    assert not unseen[:"2023-09-29"].any()
    assert unseen["2023-10-02":].all()
    actual = held.resample("D", on="datetime")["count"].sum()
    assert actual.between(daily["p10"], daily["p90"])["2023-12-01":].mean() > 0.8


def test_a_season_that_was_seen_last_year_is_not_flagged():
    city = make_city(500, daily=True)
    past, held = hold_out(city, 120)
    assert set(AutoModel().fit(city.features, past).predict(city.features, make_request(held))["flag"]) == {""}


def test_drivers_name_the_rain_the_holiday_the_event_and_the_closure():
    city = make_city(84, 3, start="2023-03-13")  # The last week starts with Whit Monday.
    times = city.weather["datetime"]
    event = (times.dt.day_of_year % 10 == 3).astype(float)
    rain = city.weather["precipitation"].mask(times >= "2023-05-29", 3.0 * (times.dt.day == 30))
    weather = city.weather.assign(precipitation=rain, event=event)
    counts = city.counts.assign(count=city.counts["count"] * (1 + event.to_numpy(int).repeat(3)))
    past, held = hold_out(replace(city, counts=counts))
    features = build_features(weather, measure_span(times), CalendarSettings(country="DE"))
    request = make_request(held).assign(closed=(held["station"] == "S001") & (held["datetime"] >= "2023-06-04"))
    factors = list_factors(AutoModel().fit(features, past), features, request).at_time("08:00")
    factors.index = factors.index.day_name()
    assert factors.loc["Monday", "holidays"] < 0.5
    assert factors.loc["Monday", "usual"] == pytest.approx(factors.loc["Thursday", "usual"], rel=0.15)
    assert factors.loc["Tuesday", "precipitation"] < 0.5
    assert factors.loc["Friday", "event"] == pytest.approx(2, rel=0.15)
    assert factors.loc["Sunday", "closures"] < 0.9
    np.testing.assert_allclose(factors.loc["Thursday"].drop(["usual", "temp"]), 1, atol=0.07)
    np.testing.assert_allclose(factors["weather_risk"], 1, atol=1e-4)
