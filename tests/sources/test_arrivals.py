from collections import Counter

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.cleaning.clean_table import join_clean_table
from hypothesis import given, settings
from hypothesis import strategies as st

MINUTE = pd.Timedelta(minutes=1)


def log(start="2024-01-01", end="2024-01-04", every="433s", ids=("66", "7", "5379.10")):
    times = pd.date_range(start, end, freq=every, inclusive="left")
    columns = {"ride_id": times.strftime("R%m%d%H%M%S"), "started_at": times, "ended_at": times + 20 * MINUTE}
    stations = np.resize(ids, len(times))
    return pd.DataFrame(columns | {"start_station_id": stations, "end_station_id": np.roll(stations, 1)})


def found(history):
    rows = history.counts[history.counts["arrivals"] > 0]
    return {(row.datetime, getattr(row, "station", "")): row.arrivals for row in rows.itertuples()}


def expected(trips):
    """Up to the end of the last day on which a trip starts."""
    trips = trips[trips["ended_at"] < trips["started_at"].max().ceil("D")]
    return Counter(zip(trips["ended_at"].dt.floor("h"), trips["end_station_id"], strict=True))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(100, 500), st.integers(0, 90))
def test_each_trip_arrives_once_and_no_end_changes_a_departure(read, seed, cut, overlap):
    trips, random = log(), np.random.default_rng(seed)
    trips["ended_at"] = trips["started_at"] + pd.to_timedelta(random.lognormal(7, 2.5, len(trips)).astype(int), "s")
    faults = random.choice(["", "soon", "1970-01-01 00:00:00", "9999-12-31 00:00:00", "2023-12-31 08:00:00"], 30)
    written = trips.astype({"ended_at": "str"})
    written.loc[spoilt := random.choice(len(trips), len(faults), replace=False), "ended_at"] = faults
    history = read(written[: cut + overlap], written[cut:])
    assert found(history) == expected(trips.drop(spoilt))
    departures = read(trips.drop(columns=["ended_at", "end_station_id"])).counts
    pd.testing.assert_frame_equal(history.counts.drop(columns="arrivals"), departures)


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.replace({"end_station_id": {"66": "66.0", "7": "007", "5379.10": "5379.1"}}),
        lambda t: t.drop(columns="ended_at").assign(duration=1200),
        lambda t: t.drop(columns="ended_at").assign(duration=20),
        lambda t: t.drop(columns="ended_at").assign(ride_length="0:20:00"),
        lambda t: t.drop(columns="ended_at").assign(end_date=t["ended_at"].dt.date, end_time=t["ended_at"].dt.time),
        lambda t: t.drop(columns="end_station_id").assign(
            start_station_name="Pier " + t["start_station_id"], end_station_name="Pier " + t["end_station_id"]
        ),
    ],
)
def test_ends_as_exports_write_them(read, change):
    assert found(read(change(log()), stored=True)) == expected(log())


def test_named_end_columns_and_a_system_without_stations(read):
    trips = log().rename(columns={"ended_at": "Terug", "end_station_id": "Naar"})
    assert found(read(trips, columns={"end": "Terug", "end_station": "Naar"})) == expected(log())
    assert found(read(log(), columns={"station": ""})) == expected(log().assign(end_station_id=""))
    assert "arrivals" not in read(log(), columns={"start": "ended_at", "end": "ended_at"}).counts


def test_an_end_where_no_trip_starts_is_no_station_and_is_told(read):
    trips = log()
    trips.loc[:1, "end_station_id"], trips.loc[100:199, "end_station_id"] = "New York", "Workshop"
    history = read(trips)
    assert list(history.stations["station"]) == ["5379.10", "66", "7"]
    assert "102 where no trip starts (Workshop, New York)" in " ".join(history.notes)
    assert history.cautions == ["many trips end at Workshop, but none starts there, so there is no forecast"]


def test_arrivals_follow_a_renamed_station_into_the_next_file(read):
    old, new = log(), log("2024-01-04", "2024-01-07", ids=("67", "7", "5379.10"))
    history = read(old, new, stations="station,replaces\n67,66\n")
    assert found(history) == expected(pd.concat([old.replace("66", "67"), new]))


@pytest.mark.parametrize("lack", [lambda t: t.drop(columns="ended_at"), lambda t: t.assign(end_station_id="")])
def test_days_without_ends_are_unknown(read, lack):
    counts = read(log(), lack(log("2024-01-04", "2024-01-07")), stored=True).counts
    assert counts["arrivals"].isna().equals(counts["datetime"] >= "2024-01-04")
    assert "arrivals" not in read(lack(log())).counts


def test_a_ride_across_the_autumn_change_ends_in_the_second_hour(read):
    trips = log("2024-11-02", "2024-11-05").query("not '2024-11-03 00:30' < started_at < '2024-11-03 02:00'")
    trips.loc[-1] = ["late", pd.Timestamp("2024-11-03 01:55"), pd.Timestamp("2024-11-03 01:05"), "7", "66"]
    counts = read(trips, timezone="America/New_York").counts
    assert counts.loc[counts["datetime"] == pd.Timestamp("2024-11-03 01:00-05:00"), "arrivals"].tolist() == [0, 1, 0]


def test_a_table_s_arrivals_are_summed_to_hours_and_read_back(read):
    table = pd.DataFrame({"datetime": pd.date_range("2024-01-01", periods=12, freq="15min"), "count": 2})
    table["arrivals"] = ["1", "2", "3", "4", "1", "", "1", "1", "1", "1", "-1", "1"]
    history = read(table, stored=True)
    assert history.counts["count"].tolist() == [8, 8, 8]
    np.testing.assert_array_equal(history.counts["arrivals"], [10, np.nan, np.nan])
    assert "no count in 1 of its cells" in history.cautions[0]
    again = read(join_clean_table(history.counts, history.weather, history.stations))
    pd.testing.assert_frame_equal(again.counts, history.counts)
    assert "arrivals" not in read(table.assign(arrivals=range(12)), inputs=("arrivals",)).counts


def test_implied_zeros_have_no_arrivals_where_the_file_tells_arrivals(read):
    hours = pd.DataFrame({"datetime": pd.date_range("2024-01-01", periods=96, freq="h"), "count": 3}).drop([5, 70])
    counts = read(hours[:47].assign(arrivals=2), hours[47:], absent_rows="zero", stored=True).counts
    np.testing.assert_array_equal(counts["arrivals"][[4, 5, 69, 70]], [2, 0, np.nan, np.nan])
