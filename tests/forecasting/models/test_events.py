from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bikecast.api import Forecaster
from bikecast.forecasting.cleaning.periods import flag_periods, match_rows
from bikecast.forecasting.models.events import with_events
from bikecast.forecasting.models.recipes import build_estimator
from bikecast.schemas.settings import Event, PeriodSettings
from bikecast.schemas.tables import Forecast
from cities import hold_out, make_city, make_request

CITY = make_city(70, stations=4, rides=20)
FACTORS = {"S000": 5, "S001": 2}


def on(day, **more):
    start = pd.Timestamp("2023-03-06 10:00") + pd.Timedelta(days=day)
    return Event(name="Fair", start=start, end=start + pd.Timedelta(hours=10), stations=tuple(FACTORS), **more)


def stage(events):
    """The city with the events' rides in it."""
    factor = np.where(match_rows(CITY.counts, events, False), CITY.counts["station"].astype(str).map(FACTORS), 1)
    counts = CITY.counts.assign(count=(CITY.counts["count"] * factor).astype(int))
    return replace(CITY, counts=flag_periods(counts, PeriodSettings(events=events)), expected=CITY.expected * factor)


def forecast(events, recipe="auto"):
    city = stage(events)
    target, held = hold_out(city)
    model = build_estimator(recipe, {} if recipe == "auto" else {"n_estimators": 10})
    return with_events(model, events).fit(city.features, target).outlook(city.features, make_request(held)), held


@pytest.mark.parametrize("recipe", ["auto", "forest"])
def test_an_events_effect_is_learnt_for_each_station_and_totals_add_up(recipe):
    outlook, held = forecast([on(26), on(61), on(68)], recipe)
    inside = match_rows(held, [on(68)], False)
    rides, truth = (each[inside].groupby(held["station"]).sum() for each in (outlook.rows["count"], held["expected"]))
    assert rides.to_dict() == pytest.approx(truth.to_dict(), rel=0.15 if recipe == "auto" else 0.35)
    for table in outlook.totals.values():
        assert Forecast.validate(table)["count"].sum() == pytest.approx(outlook.rows["count"].sum())


def test_events_are_a_driver_of_their_own():
    events = [on(61), on(68)]
    city = stage(events)
    target, held = hold_out(city)
    model, request = with_events(build_estimator("auto", {}), events).fit(city.features, target), make_request(held)
    factors = model.explain(city.features, request).pivot(index="datetime", columns="driver", values="factor")
    np.testing.assert_allclose(factors.prod(axis=1), model.outlook(city.features, request).system["count"])
    assert (factors["event: Fair"] > 1.2).sum() == 10


def test_an_event_just_before_the_forecast_does_not_raise_the_level():
    assert forecast([on(62)])[0].rows["count"].sum() == pytest.approx(forecast([])[0].rows["count"].sum(), rel=0.02)


@pytest.mark.parametrize("factor", [None, 3])
def test_a_first_event_takes_its_stated_effect_and_is_flagged_and_less_sure(factor):
    (usual, held), (first, _) = forecast([]), forecast([on(68, factor=factor)])
    inside = match_rows(held, [on(68)], False)
    assert (first.rows["count"] / usual.rows["count"]).tolist() == pytest.approx(np.where(inside, factor or 1, 1))
    assert first.rows["flag"].str.contains("new_event").tolist() == inside.tolist()
    assert ((first.rows["p90"] / first.rows["p50"]) > (usual.rows["p90"] / usual.rows["p50"]))[inside].all()


def test_a_backtest_learns_an_effect_only_from_before_its_origin():
    events = [on(61), on(68)]
    rows = Forecaster(events=events, search="none").backtest(stage(events).history, origins=2, step_days=7)
    first, second = (rows[match_rows(rows, [event], False)] for event in events)
    assert first["count"].sum() < 0.5 * first["actual"].sum()
    assert second["count"].sum() == pytest.approx(second["actual"].sum(), rel=0.2)
