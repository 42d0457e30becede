import pytest
from bikecast.forecasting.cleaning.outages import flag_outages
from cities import make_city


def silence(counts, start, end, station=None):
    rows = counts["datetime"].between(start, end, inclusive="left")
    if station:
        rows &= counts["station"] == station
    return counts.assign(count=counts["count"].mask(rows, 0)), rows


@pytest.mark.parametrize("station", [None, "S001"])
@pytest.mark.parametrize("daily", [False, True])
def test_days_of_zeros_are_flagged_and_keep_their_counts(station, daily):
    counts, silent = silence(make_city(28, 3, daily=daily).counts, "2023-03-14", "2023-03-17", station)
    flagged, _ = flag_outages(counts)
    assert (flagged["flag"] == "dead").equals(silent)
    assert flagged["count"].equals(counts["count"])


def test_a_station_that_is_empty_every_weekend_has_no_outage():
    counts = make_city(42, 3).counts
    shut = (counts["station"] == "S000") & (counts["datetime"].dt.day_of_week >= 5)
    assert set(flag_outages(counts.assign(count=counts["count"].mask(shut, 0)))[0]["flag"]) == {""}


def test_a_quiet_city_has_no_outage():
    counts = make_city(42, 5, rides=0.1).counts
    assert set(flag_outages(counts)[0]["flag"]) == {""}
    assert flag_outages(counts)[1] == []


def test_other_flags_stay():
    counts, silent = silence(make_city(28).counts, "2023-03-14", "2023-03-17")
    closed = counts.assign(flag=counts["flag"].mask(silent, "closed"))
    assert flag_outages(closed)[0]["flag"].equals(closed["flag"])


def test_the_log_names_dead_closed_and_new_stations():
    counts, _ = silence(make_city(56, 4).counts, "2023-03-14", "2023-03-20", "S000")
    gone = (counts["station"] == "S001") & (counts["datetime"] >= "2023-04-01")
    unborn = (counts["station"] == "S002") & (counts["datetime"] < "2023-04-28")
    _, lines = flag_outages(counts[~gone & ~unborn])
    assert [(line.split()[0], line.split()[-1]) for line in lines] == [
        ("stations", "S000"),
        ("closed", "S001"),
        ("new", "S002"),
    ]
