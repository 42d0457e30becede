import numpy as np
import pandas as pd
import pytest
from bikecast.schemas.errors import InputError
from hypothesis import given
from hypothesis import strategies as st

LAYOUTS = {
    "Lyft": ["ride_id", "started_at", "ended_at", "start_station_id", "end_station_id"],
    "old Citi Bike": ["bikeid", "starttime", "stoptime", "start station id", "end station id"],
    "old Capital Bikeshare": ["Bike number", "Start date", "End date", "Start station number", "End station number"],
    "old Divvy": ["trip_id", "start_time", "end_time", "from_station_id", "to_station_id"],
    "no id": ["note", "Departure", "Return", "Departure station id", "Return station id"],
}


def log(start="2024-01-01", end="2024-01-04", every="433s"):
    times = pd.date_range(start, end, freq=every, inclusive="left")
    return pd.DataFrame(
        {
            "ride_id": times.strftime("R%m%d%H%M%S"),
            "started_at": times,
            "ended_at": times + pd.Timedelta(minutes=1),
            "start_station_id": np.resize(["007", "5379.10", "5379.1"], len(times)),
            "end_station_id": "dock",
        }
    )


def total(history):
    return history.counts["count"].sum()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_overlapping_files(read, layout):
    trips = log().set_axis(LAYOUTS[layout], axis=1)
    history = read(trips[:400], trips[250:], timezone="America/Chicago", stored=True)
    expected = log().groupby([log()["started_at"].dt.floor("h"), "start_station_id"]).size()
    assert history.counts["count"].tolist() == expected.tolist()
    assert set(history.counts["flag"]) == {""}
    assert f"{len(trips)} used, 150 merged" in history.notes[-2]


@given(st.lists(st.sets(st.integers(0, 59), min_size=1), min_size=1, max_size=3))
def test_every_trip_counts_once_however_files_share_them(read, shares):
    trips = log(every="20s")[:60]
    assert total(read(*(trips.iloc[list(share)] for share in shares))) == len(set().union(*shares))


def test_alike_rows_without_an_id_are_several_trips(read):
    trips = pd.concat([log(), log()[:40]]).drop(columns="ride_id")
    assert total(read(trips)) == total(read(trips, trips)) == len(trips)
    assert total(read(pd.concat([log(), log()]))) == len(log())


def test_copy_from_a_spreadsheet_is_the_same_trips(read):
    saved = log().assign(started_at=log()["started_at"].dt.strftime("%m/%d/%Y %H:%M"))
    assert total(read(log(), saved, day_first=False)) == len(log())
    assert total(read(log(every="20s").assign(ride_id="1.23E+15"))) == len(log(every="20s"))


def test_quiet_hour_is_zero_and_missing_month_unknown(read):
    january = log(end="2024-02-01")
    history = read(january[january["started_at"].dt.hour != 3], log("2024-03-01", "2024-04-01"))
    by_time = history.counts.groupby("datetime")["count"].sum()
    assert by_time["2024-01-10 03:00"] == 0
    assert by_time.index.month.value_counts().to_dict() == {1: 744, 3: 744}
    assert any("2024-02-01 to 2024-02-29" in note for note in history.cautions)
    assert set(read(pd.concat([january, log("2024-03-01", "2024-04-01")])).counts["datetime"].dt.month) == {1, 3}


def test_trip_listed_in_the_next_months_file(read):
    february = pd.concat([log("2024-01-31 23:50:01", "2024-01-31 23:51"), log("2024-02-01", "2024-02-04")])
    alone = read(february).counts
    assert alone[alone["datetime"] < "2024-02"][["count", "flag"]].to_numpy().tolist() == [[1, "partial"]]
    both = read(log("2024-01-29", "2024-02-01"), february)
    assert total(both) == len(february) + len(log("2024-01-29", "2024-02-01"))
    assert set(both.counts["flag"]) == {""}


def test_export_that_stops_at_14_20(read):
    counts = read(log(end="2024-01-05 14:20")).counts
    assert counts["datetime"].max() == pd.Timestamp("2024-01-05 14:00")
    assert counts.loc[counts["flag"] == "partial", "datetime"].unique().tolist() == [counts["datetime"].max()]


def test_station_has_no_zeros_before_it_opens_or_after_it_goes(read):
    trips = log(end="2024-03-01", every="37min")
    trips.loc[trips["started_at"].between("2024-01-15", "2024-01-17", inclusive="left"), "start_station_id"] = "pop-up"
    assert (read(trips).counts["station"] == "pop-up").sum() == 48


def test_trips_without_a_station(read):
    trips = log()[:4].assign(
        start_station_id=["1", None, None, None], start_station_name=["Pier", "Pier", "Park", None]
    )
    history = read(trips, stored=True)
    assert history.counts.groupby("station")["count"].sum().to_dict() == {"(no station)": 1, "1": 2, "Park": 1}
    assert history.stations.set_index("station")["name"]["1"] == "Pier"
    assert read(log().assign(start_station_id=None)).stations["station"].tolist() == ["(no station)"]


def test_arrivals_and_the_whole_system(read):
    arrivals = read(log(), columns={"start": "ended_at"})
    assert arrivals.stations["station"].tolist() == ["dock"]
    assert read(log(), **arrivals.understood.model_dump()).counts.equals(arrivals.counts)
    system = read(log(), columns={"station": ""})
    assert "station" not in system.counts and total(system) == len(log())
    with pytest.raises(InputError, match="no column `ended`"):
        read(log(), columns={"start": "ended"})


def test_counts_with_a_start_and_an_end_are_not_trips(read):
    hours = log(every="h")[["started_at", "ended_at"]].assign(Pier=7)
    assert set(read(hours).counts["count"]) == {7}


@pytest.mark.parametrize("day", ["2024-03-10", "2024-11-03"])
def test_many_trips_across_a_clock_change(read, day):
    times = pd.date_range(day, periods=60_000, freq="1300ms")
    trips = pd.DataFrame({"ride_id": np.arange(len(times)), "started_at": times.where(times != times[7])})
    instants = times.delete(7).tz_localize("America/New_York", ambiguous=True, nonexistent=pd.Timedelta(hours=1))
    counts = read(trips, timezone="America/New_York").counts.set_index("datetime")["count"]
    assert counts[counts > 0].to_dict() == instants.tz_convert("UTC").floor("h").value_counts().to_dict()
