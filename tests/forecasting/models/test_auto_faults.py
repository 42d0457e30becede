"""The auto forecaster on faulty counts, on counts that are held back, and on systems that shut."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.models.auto import AutoModel
from cities import hold_out, make_city, make_request

STATION = "S003"


@cache
def prepare(days, stations, daily=False):
    """A city's features, its Target but for the last week, and that week's counts."""
    city = make_city(days + 7, stations, rides=20 if stations else 100, daily=daily)
    return city.features, *hold_out(city)


def forecast(shape, past=None, model=None):
    features, whole, held = prepare(*shape)
    past = whole if past is None else past
    model = model.refresh(features, past) if model else AutoModel().fit(features, past)
    return model.predict(features, make_request(held)).assign(expected=held["expected"])


def hours_ago(past):
    return (past["datetime"].max() - past["datetime"]) // pd.Timedelta(hours=1)


def assert_alike(rows, clean):
    parts = [rows.index, *([rows["station"] == STATION] if "station" in rows else [])]
    for part in parts:
        found, wanted = (each.loc[part, ["count", "p10", "p90"]].sum() for each in (rows, clean))
        assert found["count"] == pytest.approx(wanted["count"], rel=0.15)
        assert found["p90"] - found["p10"] < 1.3 * (wanted["p90"] - wanted["p10"])
    assert rows["flag"].equals(clean["flag"])


@pytest.mark.parametrize("shape", [(14, 12), (70, 12), (70, 4), (70, 0)])
@pytest.mark.parametrize(("hours", "ago"), [(1, 0), (1, 8), (24, 0), (48, 0), (48, 100)])
def test_a_stuck_counter_does_not_carry_the_level(shape, hours, ago):
    past = prepare(*shape)[1]
    stuck = hours_ago(past).between(ago, ago + hours - 1) & (past.get("station", STATION) == STATION)
    assert_alike(forecast(shape, past.assign(count=past["count"].mask(stuck, 60_000))), forecast(shape))


def test_a_counter_that_is_stuck_for_two_weeks_does_not_either():
    past = prepare(70, 12)[1]
    stuck = (hours_ago(past) < 14 * 24) & (past["station"] == STATION)
    assert_alike(forecast((70, 12), past.assign(count=past["count"].mask(stuck, 60_000))), forecast((70, 12)))


@pytest.mark.parametrize("shape", [(14, 0), (70, 0), (70, 12), (70, 0, True)])
@pytest.mark.parametrize("factor", [20, 1 / 20])
@pytest.mark.parametrize("refreshed", [False, True])
def test_a_wrong_last_day_does_not_carry_the_level(shape, factor, refreshed):
    features, past, _ = prepare(*shape)
    wrong = past.assign(count=past["count"].mask(hours_ago(past) < 24, (past["count"] * factor).round()))
    model = AutoModel().fit(features, past[hours_ago(past) >= 72]) if refreshed else None
    assert_alike(forecast(shape, wrong, model), forecast(shape))


@pytest.mark.parametrize("held_stations", [1, 4, 11, 12])
def test_stations_whose_last_weeks_are_suspect_are_forecast_from_the_weeks_before(held_stations):
    past = prepare(105, 12)[1]
    held = (hours_ago(past) < 49 * 24) & (past["station"].cat.codes < held_stations)
    rows = forecast((105, 12), past.assign(count=past["count"].mask(held, 0), flag=past["flag"].mask(held, "suspect")))
    sums = rows.groupby("station")[["count", "expected"]].sum()
    np.testing.assert_allclose(sums["count"], sums["expected"], rtol=0.2)
    # With all stations held, the last count that is learnt from lies seven weeks back, in another season.
    assert set(rows["flag"]) == {"unseen_season" if held_stations == 12 else ""}


def test_suspect_rows_do_not_reopen_a_closed_station():
    past = prepare(105, 12)[1]
    closed = (hours_ago(past) < 40 * 24) & (past["station"] == STATION)
    past = past.assign(count=past["count"].mask(closed, 0), flag=past["flag"].mask(hours_ago(past) < 168, "suspect"))
    rows = forecast((105, 12), past)
    assert (rows["flag"] == "closed").equals(rows["station"] == STATION)


def shut(past, first_days_ago, last_days_ago, test_rides_a_day):
    """The Target with only a few test rides in those days, and which rows lie in them."""
    winter = hours_ago(past).between(24 * last_days_ago, 24 * first_days_ago - 1)
    rate = test_rides_a_day * (first_days_ago - last_days_ago) / winter.sum()
    return past.assign(count=past["count"].mask(winter, np.random.default_rng(0).poisson(rate, len(past)))), winter


@pytest.mark.parametrize("shape", [(266, 0), (266, 6), (266, 0, True)])
@pytest.mark.parametrize("absent", [False, True])
@pytest.mark.parametrize(("test_rides", "growth"), [(0.3, 1), (8, 1), (2, 1.7), (2, 0.5)])
def test_a_seasonal_system_is_followed_two_days_after_it_reopens(shape, absent, test_rides, growth):
    past, winter = shut(prepare(*shape)[1], 122, 2, test_rides)
    past = past.assign(count=past["count"].mask(hours_ago(past) < 48, (past["count"] * growth).round()))
    rows = forecast(shape, past[~(winter & (past["count"] == 0) & absent)])
    assert rows["count"].sum() == pytest.approx(growth * rows["expected"].sum(), rel=0.2)
    assert set(rows["flag"]) == {""}


@pytest.mark.parametrize("shape", [(105, 0), (105, 12), (105, 0, True)])
@pytest.mark.parametrize("test_rides", [0, 2])
def test_a_system_that_has_been_shut_for_weeks_is_closed(shape, test_rides):
    rows = forecast(shape, shut(prepare(*shape)[1], 61, 0, test_rides)[0])
    assert set(rows["flag"]) == {"closed"}
    assert not rows["p90"].any()


@pytest.mark.parametrize("shape", [(105, 0), (105, 12)])
def test_a_feed_that_died_days_ago_is_still_open(shape):
    rows = forecast(shape, shut(prepare(*shape)[1], 9, 0, 0)[0])
    assert set(rows["flag"]) == {"dead_feed"}
    assert rows["count"].sum() == pytest.approx(rows["expected"].sum(), rel=0.15)


def test_a_shut_system_opens_when_its_planned_closure_ends():
    features, past, held = prepare(105, 0)
    model = AutoModel().fit(features, shut(past, 61, 0, 0)[0])
    rows = model.predict(features, make_request(held).assign(reopened=True))
    assert rows["count"].sum() == pytest.approx(held["expected"].sum(), rel=0.3)
