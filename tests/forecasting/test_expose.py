"""Status becomes exposure, the model learns the true demand from it, and wrong status inflates nothing."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.cleaning.outages import flag_outages
from bikecast.forecasting.expose import expose_counts
from bikecast.forecasting.models.auto import AutoModel
from bikecast.forecasting.monitoring.history_match import extend_counts, match_history
from bikecast.schemas.tables import Counts, Target
from cities import hold_out, make_city, make_request
from docked import make_docked_city

START, DAY = pd.Timestamp("2023-03-06"), pd.Timedelta(days=1)


def forecast(city):
    target, held = hold_out(city)
    return AutoModel().fit(city.features, Target.validate(target)).predict(city.features, make_request(held)), held


def compare_with_demand(city):
    """The forecast over the true demand: in all, and by station."""
    rows, held = forecast(city)
    ours, true = rows.groupby("station")["count"].sum(), held.groupby("station")["expected"].sum()
    return ours.sum() / true.sum(), ours / true


def leave_empty(days, share=0.0, history=49):
    """A city whose first station has no bike and no ride on the last `days` before its held-out week."""
    city = make_city(history, 6, rides=3)
    counts = city.counts
    empty = (counts["station"] == "S000") & (counts["datetime"] >= START + (history - 7 - days) * DAY)
    with_bike = np.where(empty, share, 1).astype(np.float32)
    return replace(city, counts=counts.assign(count=counts["count"].mask(empty, 0), with_bike=with_bike))


def test_without_status_the_forecast_lacks_the_hidden_demand():
    total, by_station = compare_with_demand(make_docked_city().city)
    assert total < 0.75
    assert by_station.min() < 0.3


@pytest.mark.parametrize("every_minutes", [1, 18, 60])
def test_with_status_the_forecast_is_of_the_true_demand(every_minutes):
    docked = make_docked_city()
    exposed = docked.expose(docked.report(every_minutes))
    total, by_station = compare_with_demand(replace(docked.city, counts=Counts.validate(exposed.counts)))
    assert not exposed.findings
    assert total == pytest.approx(1, abs=0.08)
    assert by_station.between(0.75, 1.2).all()


def test_a_station_that_reports_only_on_change_stays_empty_for_as_long_as_it_is_silent():
    docked = make_docked_city()
    status = docked.report()
    changes = status[status.groupby("station")["bikes"].diff() != 0]
    full, sparse = (docked.expose(each).counts["with_bike"] for each in (status, changes))
    assert sparse[full < 0.01].notna().mean() > 0.95
    assert (full - sparse).abs().mean() < 0.01


def test_ten_days_of_status_correct_the_weeks_before_them_too():
    docked = make_docked_city()
    status = docked.report()
    total, by_station = compare_with_demand(docked.see(status[status["datetime"] >= START + 32 * DAY]))
    assert total == pytest.approx(1, abs=0.08)
    assert by_station.between(0.7, 1.2).all()


def test_stations_without_status_are_forecast_as_their_rides_were():
    docked = make_docked_city()
    status = docked.report()
    _, some = compare_with_demand(docked.see(status[status["station"].cat.codes % 2 == 0]))
    _, plain = compare_with_demand(docked.city)
    assert some[::2].between(0.75, 1.2).all()
    assert (some / plain)[1::2].between(0.85, 1.15).all()


def test_a_station_that_is_empty_in_all_of_a_short_status_is_not_taken_to_have_been_so_before():
    city = leave_empty(5, share=0.1)
    with_bike = city.counts["with_bike"].where(city.counts["datetime"] >= START + 37 * DAY)
    _, by_station = compare_with_demand(replace(city, counts=city.counts.assign(with_bike=with_bike)))
    assert by_station["S000"] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("share", [0, 0.1])
def test_zeros_while_empty_are_no_dead_counter_and_no_closure(share):
    city = leave_empty(16, share)
    assert (flag_outages(city.counts)[0]["flag"] == "").all()
    assert (flag_outages(city.counts.drop(columns="with_bike"))[0]["flag"] == "dead").any()
    assert compare_with_demand(city)[1]["S000"] == pytest.approx(1, abs=0.15)


def test_a_station_that_a_feed_lists_as_empty_for_over_four_weeks_is_closed():
    rows, _ = forecast(leave_empty(30, history=63))
    assert (rows["flag"][rows["station"] == "S000"] == "closed").all()


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda status: status.assign(datetime=status["datetime"] - DAY / 12), "2 hours later"),
        (lambda status: status.assign(bikes=status["bikes"].to_numpy().reshape(-1, 16)[:, ::-1].ravel()), "all over"),
        (lambda status: status.assign(bikes=0), "all over"),
    ],
)
def test_status_that_the_rides_contradict_is_a_finding_and_is_not_learnt_from(spoil, told):
    docked = make_docked_city()
    exposed = docked.expose(spoil(docked.report()))
    [finding] = exposed.findings
    assert told in finding.seen
    assert "with_bike" not in exposed.counts


def test_one_wrong_station_and_one_wrong_day_cost_only_their_own_status():
    docked = make_docked_city()
    status, counts = docked.report(), docked.city.counts
    wrong = [(each["station"] == "S009") | (each["datetime"].dt.day_of_year == 80) for each in (status, counts)]
    exposed = docked.expose(status.assign(bikes=status["bikes"].mask(wrong[0], 0)))
    assert exposed.counts["with_bike"].isna().equals(wrong[1])
    assert "on 1 of its 49 days and at S009" in exposed.notes[0]


def test_a_system_that_is_shut_at_night_has_no_demand_then():
    city = make_city(28, 6, rides=3)
    night = city.counts["datetime"].dt.hour.between(1, 4)
    counts = city.counts.assign(count=city.counts["count"].mask(night, 0))
    shares = np.where(night, 0, 1).astype(np.float32)
    exposed = expose_counts(counts, counts[["datetime", "station"]].assign(with_bike=shares, with_dock=shares))
    rows, _ = forecast(replace(city, counts=exposed.counts))
    assert rows["count"][rows["datetime"].dt.hour.between(1, 4)].mean() < 0.03


@pytest.mark.parametrize("kind", [{"daily": True}, {"zone": "Europe/Oslo", "start": "2023-10-02"}])
def test_days_and_clock_changes_get_their_shares(kind):
    counts = make_city(35, 3, rides=3, **kind).counts
    shares = np.random.default_rng(0).uniform(0.5, 1, len(counts)).astype(np.float32)
    availability = counts[["datetime", "station"]].assign(with_bike=shares, with_dock=shares)[30:-30]
    found = Counts.validate(expose_counts(counts, availability).counts)["with_bike"]
    assert found.count() == len(availability)
    assert (found[30:-30] != shares[30:-30]).sum() <= 3  # Both passes of a repeated hour share a value.


def test_status_that_is_wholly_unknown_changes_no_number():
    city = make_city(21, 3, rides=3)
    unknown = replace(city, counts=city.counts.assign(with_bike=np.float32("nan")))
    pd.testing.assert_frame_equal(forecast(unknown)[0], forecast(city)[0], check_exact=True)


def test_a_refresh_takes_up_status_that_came_without_new_counts():
    docked = make_docked_city()
    city, request = docked.see(docked.report()), make_request(hold_out(docked.city)[1])
    model = AutoModel().fit(city.features, hold_out(docked.city)[0])
    before = model.predict(city.features, request)["count"].sum()
    assert model.refresh(city.features, hold_out(city)[0]).predict(city.features, request)["count"].sum() > 1.3 * before


def test_status_rewrites_no_history_and_outlasts_files_without_it():
    docked = make_docked_city()
    plain, exposed = docked.city.counts, docked.expose(docked.report()).counts
    assert match_history(plain, exposed) == match_history(plain, plain)
    known, new = exposed[: len(plain) // 2], plain[len(plain) // 4 :].drop(columns="arrivals")
    merged = Counts.validate(extend_counts(known, new))
    pd.testing.assert_frame_equal(merged[: len(known)], known)
    assert merged[len(known) :][["arrivals", "with_bike", "with_dock"]].isna().all(axis=None)
    status = docked.report()
    later = replace(docked, city=replace(docked.city, counts=merged)).expose(status[-len(status) // 2 :]).counts
    assert (later["with_bike"] - exposed["with_bike"]).abs().fillna(1).mean() < 0.001
