"""The auto forecaster on one system."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skops.io
from bikecast.forecasting.evaluation.folds import split_at
from bikecast.forecasting.evaluation.replay import replay
from bikecast.forecasting.features.table import build_features
from bikecast.forecasting.models.auto import AutoModel
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import CalendarSettings
from bikecast.schemas.tables import Forecast, Importance, Prediction
from bikecast.schemas.times import measure_span
from cities import hold_out, make_city, make_request
from hypothesis import given, settings
from hypothesis import strategies as st

READINGS = ["temp", "humidity", "windspeed", "precipitation"]


def forecast(city, past=None, days=7):
    """The held-out rows, with their forecast; `actual` is their count."""
    whole, held = hold_out(city, days)
    model = AutoModel().fit(city.features, whole if past is None else past)
    rows = Prediction.validate(model.predict(city.features, make_request(held)))
    return rows.assign(expected=held["expected"], actual=held["count"])


def error(rows):
    return (rows["count"] - rows["expected"]).abs().sum() / rows["expected"].sum()


def bias(rows):
    return rows["count"].sum() / rows["expected"].sum() - 1


def width(rows):
    return (rows["p90"] - rows["p10"]).sum() / rows["count"].sum()


def scale(city, factor):
    counts = city.counts.assign(count=(city.counts["count"] * factor).round().astype(int))
    return replace(city, counts=counts, expected=city.expected * np.asarray(factor))


@pytest.fixture(scope="module")
def city():
    return make_city(84)


@pytest.fixture(scope="module")
def model(city):
    return AutoModel().fit(city.features, hold_out(city)[0])


def test_it_finds_the_true_demand(city):
    rows = forecast(city)
    assert error(rows) < 0.07
    assert rows["actual"].between(rows["p10"], rows["p90"]).mean() > 0.75
    assert set(rows["flag"]) == {""}


def test_counts_after_the_origin_and_their_parts_change_nothing(city):
    origin = hold_out(city)[1]["datetime"].min()
    changed = scale(city, np.where(city.counts["datetime"] >= origin, 10, 1))
    changed = replace(changed, counts=changed.counts.assign(casual=city.counts["count"] * 10.0))
    plain, other = (
        replay(AutoModel(), each.features, each.target, [split_at(origin, 168)]) for each in (city, changed)
    )
    pd.testing.assert_frame_equal(plain.drop(columns="actual"), other.drop(columns="actual"), check_exact=True)


@pytest.mark.parametrize("known_hours", [0, 120])
def test_unknown_weather_is_typical_flagged_and_less_certain(city, model, known_hours):
    request = make_request(hold_out(city)[1])
    partial = replace(city, weather=city.weather.iloc[: len(city.weather) - 168 + known_hours])
    full, rows = (model.predict(each.features, request) for each in (city, partial))
    assert rows["flag"].tolist() == [""] * known_hours + ["typical_weather"] * (168 - known_hours)
    assert width(rows[known_hours:]) > 1.2 * width(full[known_hours:])
    assert rows["count"].sum() == pytest.approx(full["count"].sum(), rel=0.2)


def test_a_reading_that_hardly_matters_may_be_missing_unflagged(city, model):
    rows = model.predict(city.features.drop(columns="windspeed"), make_request(hold_out(city)[1]))
    assert set(rows["flag"]) == {""}


@pytest.mark.parametrize("readings", [(), *itertools.combinations(READINGS, 1), ("humidity", "precipitation")])
@pytest.mark.parametrize("daily", [False, True])
def test_any_subset_of_the_weather_will_do(readings, daily):
    city = make_city(42, daily=daily)
    rows = forecast(replace(city, weather=city.weather[["datetime", *readings]]))
    assert error(rows) < 0.3
    assert set(rows["flag"]) == {""}


def test_weather_that_covers_only_part_of_the_history_is_still_learnt(city):
    assert error(forecast(replace(city, weather=city.weather.iloc[40 * 24 :]))) < 0.08


@pytest.mark.parametrize(("values", "chance"), [(2, 0.5), (1, 0.05), (20, 0.05)])
def test_count_is_the_mean_of_small_counts(city, values, chance):
    counts = city.counts.assign(count=values * (np.random.default_rng(1).random(len(city.counts)) < chance))
    rows = forecast(replace(city, counts=counts, weather=city.weather[["datetime"]]))
    assert rows["count"].mean() == pytest.approx(values * chance, rel=0.12 if chance == 0.5 else 0.5)


def test_a_last_day_of_zeros_is_a_dead_feed(city):
    past = hold_out(city)[0]
    dead = past.assign(count=past["count"].mask(past.index >= len(past) - 24, 0))
    rows = forecast(city, dead)
    assert set(rows["flag"]) == {"dead_feed"}
    assert abs(bias(rows)) < 0.05


@pytest.mark.parametrize("flag", ["partial", "closed", "excluded", "suspect"])
def test_flagged_counts_are_not_learnt_from(city, flag):
    past = hold_out(city)[0]
    last = past.index >= len(past) - 100
    flagged = past.assign(count=past["count"].mask(last, 3), flag=past["flag"].mask(last, flag))
    pd.testing.assert_frame_equal(forecast(city, flagged), forecast(city, past[~last]))


def test_a_hole_is_not_learnt_as_zero(city):
    past = hold_out(city)[0]
    assert error(forecast(city, past.drop(past.index[-60:-24]))) < 0.07


@pytest.mark.parametrize("factor", [2, 0.5])
@pytest.mark.parametrize("days_ago", [7, 20])
@pytest.mark.parametrize("daily", [False, True])
def test_a_lasting_change_is_followed_within_a_week(factor, days_ago, daily):
    city = make_city(98, daily=daily)
    start = hold_out(city, 7 + days_ago)[1]["datetime"].min()
    assert abs(bias(forecast(scale(city, np.where(city.counts["datetime"] >= start, factor, 1))))) < 0.08


def test_one_odd_day_does_not_move_the_level(city):
    assert (
        abs(bias(forecast(scale(city, np.where(city.counts["datetime"].dt.date.astype(str) == "2023-05-19", 4, 1)))))
        < 0.08
    )


@pytest.mark.parametrize(("days", "worst"), [(2, 0.6), (10, 0.15)])
def test_a_short_history_gets_a_flagged_forecast(days, worst):
    rows = forecast(make_city(days + 7))
    assert set(rows["flag"]) == {"short_history"}
    assert error(rows) < worst


@pytest.mark.parametrize("hours", [0, 10])
def test_too_short_a_history_says_how_much_is_needed(city, hours):
    with pytest.raises(InputError, match=f"has {hours} hours .* at least 48 hours"):
        AutoModel().fit(city.features, city.target[:hours])


def test_intervals_keep_widening_with_the_time_since_the_last_count():
    city = make_city(140)
    widths = [width(forecast(city, hold_out(city, 7 + gap)[0])) for gap in (0, 21, 56)]
    assert widths == sorted(widths)
    assert widths[2] > 1.3 * widths[0]


def test_gaps_inside_the_history_are_filled_in_the_order_asked(city):
    gap = (city.counts["datetime"].dt.day >= 20).to_numpy()
    held = city.counts.assign(expected=city.expected)[gap].sample(frac=1, random_state=0).reset_index(drop=True)
    rows = AutoModel().fit(city.features, city.target[~gap]).predict(city.features, make_request(held))
    assert rows["datetime"].equals(held["datetime"])
    assert error(rows.assign(expected=held["expected"])) < 0.08


@pytest.mark.parametrize(
    ("zone", "start", "hours"),
    [
        ("America/New_York", "2023-02-01", 23),
        ("America/New_York", "2023-09-27", 25),
        ("Asia/Kolkata", "2023-02-01", 24),
    ],
)
def test_the_morning_peak_stays_at_eight_across_a_clock_change(zone, start, hours):
    city = make_city(44, start=start, zone=zone)
    past, held = hold_out(city)
    outlook = AutoModel().fit(city.features, past).outlook(city.features, make_request(held))
    rows, clock = outlook.rows, outlook.rows["datetime"].dt
    assert rows["datetime"].is_unique
    assert hours in set(rows.groupby(clock.date).size())
    mornings = rows[(clock.day_of_week < 5) & (clock.hour < 12)]
    assert set(clock.hour[mornings.groupby(clock.date)["count"].idxmax()]) == {8}
    assert outlook.daily["datetime"].dt.hour.tolist() == [0] * 7


def test_an_event_is_learnt_from_the_users_own_input(city):
    times = city.weather["datetime"]
    event = ((times.dt.day_of_year % 9 == 0) & times.dt.hour.between(17, 21)).astype(float)
    city = replace(scale(city, 1 + event), weather=city.weather.assign(event=event))
    during = event[-168:].to_numpy() > 0
    assert abs(bias(forecast(city)[during])) < 0.12
    untold = replace(city, weather=city.weather.assign(event=event[:-168]))
    assert bias(forecast(untold)[during]) == pytest.approx(-0.5, abs=0.06)


def test_a_first_christmas_is_expected_to_be_quiet():
    city = make_city(56, start="2023-11-06")
    times = city.counts["datetime"]
    past, held = hold_out(city, 14)
    totals = {}
    for country in ("DE", "KR"):
        features = build_features(city.weather, measure_span(times), CalendarSettings(country=country))
        daily = AutoModel().fit(features, past).outlook(features, make_request(held)).daily
        totals[country] = daily.set_index("datetime")["count"] / held.resample("D", on="datetime")["expected"].sum()
    assert totals["DE"]["2023-12-25"] < 0.5
    assert totals["DE"]["2023-12-28"] < 0.85 < totals["KR"]["2023-12-28"]


def test_a_closed_hour_is_zero(city, model):
    request = make_request(hold_out(city)[1])
    outlook = model.outlook(city.features, request.assign(closed=request.index < 30))
    for table, closed in ((outlook.rows, 30), (outlook.system, 30), (outlook.daily, 1)):
        assert not table[["count", "p10", "p50", "p90"]][:closed].to_numpy().any()
        assert (table["flag"] == "closed").tolist() == (table.index < closed).tolist()


def test_daily_totals_have_intervals_of_their_own(city, model):
    outlook = model.outlook(city.features, make_request(hold_out(city)[1]))
    daily, summed = Forecast.validate(outlook.daily), outlook.rows.resample("D", on="datetime").sum().reset_index()
    np.testing.assert_allclose(daily["count"], summed["count"])
    assert 0.2 * width(summed) < width(daily) < 0.8 * width(summed)
    pd.testing.assert_frame_equal(Forecast.validate(outlook.system), outlook.rows.drop(columns="geometric"))


def test_refresh_follows_newer_counts_and_keeps_the_weathers_effects(city):
    grown = scale(city, np.where(city.counts.index >= 63 * 24, 1.5, 1))
    past, held = hold_out(grown)
    model = AutoModel().fit(city.features, past[: 63 * 24])
    before = model.system_.coefficients["temp"].copy()
    rows = model.refresh(city.features, past).predict(city.features, make_request(held))
    assert error(rows.assign(expected=held["expected"])) < 0.08
    np.testing.assert_array_equal(model.system_.coefficients["temp"], before)


@pytest.mark.parametrize("stations", [0, 3])
def test_a_saved_model_refreshed_with_the_same_counts_gives_the_same_forecast(stations):
    city = make_city(21, stations)
    past, held = hold_out(city)
    model = AutoModel().fit(city.features, past)
    saved = skops.io.dumps(model)
    own_types = skops.io.get_untrusted_types(data=saved)
    assert all(name.startswith("bikecast.forecasting.") for name in own_types)
    loaded = skops.io.loads(saved, trusted=own_types).refresh(city.features, past)
    first, second = (each.predict(city.features, make_request(held)) for each in (model, loaded))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_importance_names_what_drives_demand(model):
    shares = Importance.validate(model.importance()).set_index("feature")["share"]
    assert shares.index[0] == "hour and weekday"
    assert shares["precipitation"] > 3 * shares["windspeed"]
    assert shares.sum() == pytest.approx(1)


def test_an_empty_request_gets_empty_tables(city, model):
    outlook = model.outlook(city.features, make_request(city.counts[:0]))
    assert Prediction.validate(outlook.rows).empty
    assert Forecast.validate(outlook.daily).empty


@settings(max_examples=40)
@given(
    days=st.integers(10, 40),
    stations=st.sampled_from([0, 1, 3]),
    daily=st.booleans(),
    rides=st.sampled_from([0, 0.02, 1, 1e5]),
    kept=st.sampled_from([0.75, 1]),
    strength=st.sampled_from([0.01, 1, 100]),
    seed=st.integers(0, 99),
)
@pytest.mark.filterwarnings("error")
def test_any_history_gives_valid_tables_that_add_up(days, stations, daily, rides, kept, strength, seed):
    city = make_city(days + 7, stations, daily=daily, rides=rides, seed=seed)
    past, held = hold_out(city)
    weather = city.weather.mask(np.random.default_rng(seed).random(city.weather.shape) > np.r_[1, [kept] * 4])
    features = replace(city, weather=weather).features
    model = AutoModel(strength, strength).fit(features, past.sample(frac=kept, random_state=seed).sort_index())
    outlook = model.outlook(features, make_request(held))
    total = Prediction.validate(outlook.rows)["count"].sum()
    for table in outlook.totals.values():
        assert Forecast.validate(table)["count"].sum() == pytest.approx(total)
    drivers = model.explain(features, make_request(held))
    assert drivers.groupby("datetime")["factor"].prod().sum() == pytest.approx(total)
