"""A forecast's totals and reasons, as users get them."""

import re

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.models.recipes import build_model
from bikecast.forecasting.outputs import make_forecast
from bikecast.forecasting.reasons import explain_days
from bikecast.schemas.settings import Event, PeriodSettings
from bikecast.schemas.tables import Drivers, Stations, empty
from cities import hold_out, make_city, make_request

CITY = make_city(70, stations=3, rides=30)
TARGET, HELD = hold_out(CITY, 10)  # From Friday 5 May.
FAIR = Event(name="Fair", start="2023-05-11", end="2023-05-12", factor=3)


@pytest.fixture(scope="module")
def wet_tuesday():
    features = CITY.features
    coming, tuesday = features["datetime"] >= HELD["datetime"].min(), features["datetime"].dt.day == 9
    features["precipitation"] = features["precipitation"].mask(coming, np.where(tuesday, 23 / 24, 0))
    model, periods = build_model("auto", {}).fit(features, TARGET), PeriodSettings(events=[FAIR])
    return make_forecast(model, features, TARGET, make_request(HELD), empty(Stations), periods=periods), features


def test_the_drivers_multiply_to_the_systems_count_with_events_too(wet_tuesday):
    outlook, _ = wet_tuesday
    products = Drivers.validate(outlook.drivers).groupby("datetime")["factor"].prod()
    assert products.to_numpy() == pytest.approx(outlook.system["count"].to_numpy())


def test_an_unusual_day_gets_its_size_and_its_cause(wet_tuesday):
    outlook, features = wet_tuesday
    week = outlook.drivers[outlook.drivers["datetime"] >= pd.Timestamp("2023-05-08")]
    said = {sentence.split()[0]: sentence for sentence in explain_days(week, features)}
    assert re.fullmatch(r"Tuesday is [3-7]\d% below a usual Tuesday: 23 mm of rain", said["Tuesday"])
    assert re.fullmatch(r"Thursday is \d{3}% above a usual Thursday: Fair", said["Thursday"])
    assert any(each.startswith("Tuesday 9 May is") for each in explain_days(outlook.drivers, features))


def test_periods_that_are_covered_in_part_are_flagged(wet_tuesday):
    outlook, _ = wet_tuesday
    flags = {name: table["flag"].str.contains("partial").tolist() for name, table in outlook.totals.items()}
    assert (flags["weekly"], flags["monthly"], any(flags["daily"])) == ([True, False], [True], False)
