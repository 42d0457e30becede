"""Arrivals and the net flow, beside the departures."""

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.models.recipes import build_estimator, build_model
from bikecast.forecasting.outputs import make_forecast
from bikecast.schemas.settings import Event, Period, PeriodSettings
from bikecast.schemas.tables import Stations, empty
from cities import hold_out, make_city, make_request

CITY = make_city(42, stations=6, rides=8)
TARGET, HELD = hold_out(CITY)
FEATURES, REQUEST = CITY.features, make_request(HELD)
# Each station gets back what the next one is expected to lose.
COMING = np.roll(CITY.expected.reshape(-1, 6), 1, axis=1).ravel()
ARRIVALS = np.random.default_rng(1).poisson(COMING).astype(np.float32)
BOTH = TARGET.assign(arrivals=ARRIVALS[: len(TARGET)])


def test_arrivals_leave_the_departures_alone_and_the_net_flow_is_covered():
    outlook = build_model("auto", {}).fit(FEATURES, BOTH).outlook(FEATURES, REQUEST)
    rows, plain = outlook.rows, build_estimator("auto", {}).fit(FEATURES, TARGET).predict(FEATURES, REQUEST)
    pd.testing.assert_frame_equal(rows[plain.columns], plain)
    assert np.abs(rows["arrivals"] - COMING[len(TARGET) :]).mean() < 0.15 * COMING.mean()
    net = ARRIVALS[len(TARGET) :] - HELD["count"]
    assert 0.04 < (net < rows["net_p10"]).mean() < 0.13 and 0.04 < (net > rows["net_p90"]).mean() < 0.13
    for total in outlook.totals.values():
        assert total["net"].sum() == pytest.approx(rows["net"].sum())


@pytest.mark.parametrize("known", [slice(None, -6 * 24 * 10), slice(-6 * 24, None), slice(0)])
def test_arrivals_that_have_stopped_or_only_just_begun_are_not_forecast(known):
    model = build_model("auto", {}).fit(FEATURES, TARGET.assign(arrivals=BOTH["arrivals"][known]))
    assert "arrivals" not in model.predict(FEATURES, REQUEST)
    assert "arrivals" in model.refresh(FEATURES, BOTH).predict(FEATURES, REQUEST)


def test_the_first_day_is_whole_with_its_events_and_closures_when_three_hours_are_asked_for():
    start, model = HELD["datetime"].min(), build_model("auto", {}).fit(FEATURES, BOTH)
    usual = model.predict(FEATURES, REQUEST[: 6 * 24])
    day = {"start": start, "end": start + pd.Timedelta(days=1)}
    closure = Period(start=start + pd.Timedelta(hours=12), end=day["end"], stations=["S001"])
    periods = PeriodSettings(events=[Event(name="Fair", factor=2, **day)], closures=[closure])
    first = make_forecast(model, FEATURES, BOTH, REQUEST[:18], empty(Stations), periods=periods, plan_start=start)
    is_open = (usual["station"] != "S001") | (usual["datetime"] < closure.start)
    for name in ("count", "arrivals"):
        assert first.first_day[name][2 * 6 :].tolist() == pytest.approx((2 * usual[name] * is_open).tolist(), rel=1e-4)
