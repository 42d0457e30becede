"""The auto forecaster on a panel of stations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.models.auto import AutoModel
from bikecast.schemas.tables import Forecast, Prediction
from cities import hold_out, make_city, make_request


@pytest.fixture(scope="module")
def city():
    return make_city(105, 8, rides=20)


@pytest.fixture(scope="module")
def past(city):
    return hold_out(city)[0]


def forecast(city, past, model=None):
    held = hold_out(city)[1]
    model = model or AutoModel().fit(city.features, past)
    return Prediction.validate(model.predict(city.features, make_request(held))).assign(expected=held["expected"])


def ratios(rows):
    """Each station's forecast over its true demand."""
    sums = rows.groupby("station")[["count", "expected"]].sum()
    return sums["count"] / sums["expected"]


def flags(rows):
    return rows[rows["flag"] != ""].groupby("station")["flag"].agg(lambda each: "|".join(each.unique())).to_dict()


def in_last(past, days, *stations):
    recent = past["datetime"] > past["datetime"].max() - pd.Timedelta(days=days)
    return recent & past["station"].isin(stations)


def test_each_station_gets_its_own_size_and_pattern(city, past):
    rows = forecast(city, past)
    assert (rows["count"] - rows["expected"]).abs().sum() / rows["expected"].sum() < 0.08
    assert ratios(rows).between(0.93, 1.07).all()
    assert flags(rows) == {}


def test_the_system_is_the_sum_of_the_stations_with_a_narrower_interval(city, past):
    outlook = AutoModel().fit(city.features, past).outlook(city.features, make_request(hold_out(city)[1]))
    system = Forecast.validate(outlook.system)
    summed = outlook.rows.groupby("datetime")[["count", "p10", "p90"]].sum()
    np.testing.assert_allclose(system["count"], summed["count"])
    assert (system["p90"] - system["p10"]).sum() < 0.7 * (summed["p90"] - summed["p10"]).sum()
    actual = hold_out(city)[1].groupby("datetime")["count"].sum().to_numpy()
    assert 0.7 < ((system["p10"] <= actual) & (actual <= system["p90"])).mean() < 0.97


def test_a_station_with_mostly_zeros_has_ordered_quantiles_and_no_outage(city, past):
    rare = (np.random.default_rng(0).random(len(past)) < 0.05).astype(int)
    rows = forecast(city, past.assign(count=past["count"].mask(past["station"] == "S001", rare)))
    quiet = rows[rows["station"] == "S001"]
    assert quiet["count"].mean() == pytest.approx(0.05, abs=0.025)
    assert set(quiet["p50"]) == {0}
    assert flags(rows) == {}


def test_weeks_of_zeros_are_not_learnt_as_demand(city, past):
    outage = in_last(past, 30, "S002") & ~in_last(past, 3, "S002")
    broken = past.assign(count=past["count"].mask(outage, 0))
    np.testing.assert_allclose(ratios(forecast(city, broken)), ratios(forecast(city, past)), rtol=0.07)


@pytest.mark.parametrize(("days", "flag"), [(3, "dead_feed"), (21, "closed")])
def test_a_counter_that_is_still_dead_is_flagged_and_drags_no_other_down(city, past, days, flag):
    rows = forecast(city, past.assign(count=past["count"].mask(in_last(past, days, "S002"), 0)))
    assert flags(rows) == {"S002": flag}
    assert ratios(rows).drop("S002").between(0.93, 1.07).all()


def test_a_dead_feed_closes_no_station(city, past):
    rows = forecast(city, past.assign(count=past["count"].mask(in_last(past, 1, *past["station"].unique()), 0)))
    assert set(rows["flag"]) == {"dead_feed"}
    assert ratios(rows).between(0.92, 1.08).all()


def test_a_new_station_borrows_and_a_closed_one_is_zero(city, past):
    unborn = (past["station"] == "S003") & ~in_last(past, 2, "S003")
    rows = forecast(city, past[~unborn & ~in_last(past, 60, "S004")])
    assert flags(rows) == {"S003": "new_station", "S004": "closed"}
    new = rows[rows["station"] == "S003"]  # It has seen one weekend, and no commuter.
    assert 0.5 < ratios(rows)["S003"] < 2
    assert new["count"].corr(new["expected"]) > 0.85
    assert not rows.loc[rows["station"] == "S004", ["count", "p90"]].to_numpy().any()


def test_a_reopened_station_is_forecast_again(city, past):
    rows = forecast(city, past[~in_last(past, 60, "S004") | in_last(past, 2, "S004")])
    assert flags(rows) == {"S004": "new_station"}
    assert ratios(rows)["S004"] == pytest.approx(1, abs=0.1)


def test_a_closed_station_was_open_in_the_gaps_before_it_closed(city, past):
    gap = past["datetime"].dt.date.astype(str) == "2023-03-20"
    model = AutoModel().fit(city.features, past[~gap & ~in_last(past, 60, "S004")])
    assert (model.predict(city.features, make_request(past[gap]))["count"] > 0).all()


def test_a_station_never_seen_gets_a_typical_ones_forecast_until_its_counts_arrive(city, past):
    model = AutoModel().fit(city.features, past[past["station"] != "S005"])
    rows = forecast(city, past, model)
    sums = rows.groupby("station")[["count", "p10", "p90"]].sum()
    assert flags(rows) == {"S005": "new_station"}
    assert sums["count"]["S005"] == pytest.approx(sums["count"].drop("S005").median(), rel=0.15)
    assert ((sums["p90"] - sums["p10"]) / sums["count"]).idxmax() == "S005"

    model.refresh(city.features, past[(past["station"] != "S005") | in_last(past, 7, "S005")])
    rows = forecast(city, past, model)
    assert flags(rows) == {"S005": "new_station"}
    assert ratios(rows)["S005"] == pytest.approx(1, abs=0.1)


def test_more_stations_are_not_more_demand_at_each(city, past):
    late = ["S000", "S001", "S002", "S003"]
    assert ratios(forecast(city, past[~past["station"].isin(late) | in_last(past, 10, *late)])).between(0.9, 1.1).all()


@pytest.mark.parametrize("factor", [2, 0.5])
def test_one_stations_lasting_change_is_followed_within_a_week(city, past, factor):
    changed = past["count"].mask(in_last(past, 7, "S006"), (past["count"] * factor).round())
    found = ratios(forecast(city, past.assign(count=changed)))
    assert found["S006"] == pytest.approx(factor, rel=0.2)
    assert found.drop("S006").between(0.92, 1.08).all()


def test_rain_at_one_station_lowers_that_station(city):
    sites = city.history.drop(columns="count").rename(columns={"station": "site"})
    day = sites["datetime"].dt.day_of_year
    shower = ((day + sites["site"].cat.codes) % 8 == 0).to_numpy() & (sites["precipitation"] == 0)
    factor = np.where(shower, 0.5, 1)
    city = replace(
        city,
        weather=sites.assign(precipitation=sites["precipitation"] + shower),
        counts=city.counts.assign(count=np.random.default_rng(0).binomial(city.counts["count"], factor)),
        expected=city.expected * factor,
    )
    rows = forecast(city, hold_out(city)[0])
    wet = rows[shower[-len(rows) :].to_numpy()]
    assert wet["count"].sum() == pytest.approx(wet["expected"].sum(), rel=0.2)


def test_a_station_whose_last_weeks_are_excluded_is_not_closed(city, past):
    rows = forecast(city, past.assign(flag=past["flag"].mask(in_last(past, 21, "S002"), "excluded")))
    assert flags(rows) == {}
    assert ratios(rows).between(0.9, 1.1).all()
