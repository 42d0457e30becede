import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.availability import measure_availability
from bikecast.schemas.tables import Availability, Status


def report(bikes: np.ndarray, every: str, start: str = "2024-03-30", zone: str | None = None) -> pd.DataFrame:
    """Status from an array of reports by stations, with ten docks at each."""
    times = pd.date_range(start, periods=len(bikes), freq=every, tz=zone, unit="us")
    names = pd.Categorical(np.tile([f"s{n}" for n in range(bikes.shape[1])], len(bikes)))
    table = pd.DataFrame({"datetime": times.repeat(bikes.shape[1]), "station": names, "bikes": bikes.ravel()})
    table = table.assign(docks=10 - table["bikes"], is_renting=True, is_returning=True)
    return Status.validate(table.astype({"bikes": np.int16, "docks": np.float32}))


def measure(status: pd.DataFrame, daily: bool = False) -> pd.DataFrame:
    return Availability.validate(measure_availability(status, daily))


def wander(reports: int, stations: int) -> np.ndarray:
    moves = np.random.default_rng(0).choice([-1, 0, 1], (reports, stations), p=[0.03, 0.94, 0.03])
    return np.abs(moves.cumsum(axis=0)).clip(0, 10)


def test_frequent_reports_give_the_minutes_with_a_bike_and_with_a_dock():
    bikes = np.repeat([0, 1, 10, 9], [15, 45, 30, 31])[:, None]
    found = measure(report(bikes, "min"))
    assert found["with_bike"].tolist() == pytest.approx([0.75, 1], abs=0.01)
    assert found["with_dock"].tolist() == pytest.approx([1, 0.5], abs=0.01)


def test_between_hourly_reports_a_station_that_ends_empty_mostly_had_bikes_and_an_empty_one_had_some():
    drained, empty, refilled, ample = measure(report(np.array([[6, 0, 0, 6], [0, 0, 1, 7]]), "h"))["with_bike"]
    assert 0 < empty < 0.2 < refilled < 0.5 < drained < 0.9 < ample


def test_a_station_that_is_not_renting_has_no_bike_and_unknown_docks_stay_unknown():
    found = measure(report(np.full((61, 1), 5), "min").assign(is_renting=False, docks=np.float32("nan")))
    assert found["with_bike"].item() < 0.01
    assert found["with_dock"].isna().all()


def test_a_gap_in_the_feed_is_unknown():
    status = report(np.zeros((10, 2), int), "h")
    found = measure(status[~status["datetime"].dt.hour.between(3, 6)])
    assert found["datetime"].dt.hour.unique().tolist() == [0, 1, 7, 8]
    assert measure(status[:0]).empty


def test_rows_only_on_change_give_what_all_rows_give():
    status = report(wander(600, 60), "min")
    changed = status[status.groupby("station")["bikes"].diff() != 0]
    both = measure(status).merge(measure(changed), on=["datetime", "station"])
    assert len(both) > 0.95 * 600
    assert (both["with_bike_x"] - both["with_bike_y"]).abs().mean() < 0.01


@pytest.mark.parametrize("daily", [False, True])
def test_a_day_needs_only_two_hours_of_reports_on_each_side_even_across_a_clock_change(daily):
    status = report(wander(3 * 80, 9), "18min", zone="Europe/Oslo").sample(frac=0.4, random_state=0).sort_index()
    start, end = (pd.Timestamp(day, tz="Europe/Oslo") for day in ("2024-03-31", "2024-04-01"))
    margin = pd.Timedelta(hours=2)
    whole, piece = (
        measure(each, daily).query("@start <= datetime < @end", local_dict={"start": start, "end": end})
        for each in (status, status[status["datetime"].between(start - margin, end + margin)])
    )
    assert whole["datetime"].nunique() == (1 if daily else 23)
    pd.testing.assert_frame_equal(whole.reset_index(drop=True), piece.reset_index(drop=True), atol=0.002)


def test_an_empty_night_costs_a_day_less_than_an_empty_morning():
    bikes = np.full((24 * 12, 2), 5)
    bikes[: 5 * 12, 0] = bikes[7 * 12 : 12 * 12, 1] = 0
    night, morning = measure(report(bikes, "5min"), daily=True)["with_bike"]
    assert morning < 0.75 < 0.9 < night
