import pandas as pd
from bikecast.forecasting.cleaning.periods import close_periods, flag_periods
from bikecast.forecasting.cleaning.repair import repair_history
from bikecast.schemas.settings import Period, PeriodSettings
from bikecast.schemas.tables import Counts, Request
from cities import make_city, make_request


def test_periods_flag_their_local_hours_and_stations_and_change_no_count():
    counts = make_city(10, 3, zone="America/New_York").counts
    periods = PeriodSettings(
        exclude=[Period(start="2023-03-12", end="2023-03-13")],
        closures=[Period(start="2023-03-12T20:00", end="2023-03-13T02:00", stations=["S001", "gone"])],
    )
    flagged = Counts.validate(flag_periods(counts, periods))
    assert flagged["count"].equals(counts["count"])
    assert flagged.loc[flagged["flag"] == "closed", "station"].tolist() == ["S001"] * 6
    assert (flagged["flag"] == "excluded").sum() == 3 * 23 - 4  # The clocks skip an hour of that day.


def test_a_day_that_is_shut_in_part_is_excluded_and_not_forecast_as_zero():
    counts = make_city(4, daily=True).counts
    periods = PeriodSettings(closures=[Period(start="2023-03-07T12:00", end="2023-03-09")])
    assert flag_periods(counts, periods)["flag"].tolist() == ["", "excluded", "closed", ""]
    request = Request.validate(close_periods(make_request(counts), periods))
    assert request["closed"].tolist() == [False, False, True, False]


def test_what_the_file_closed_stays_closed():
    counts = make_city(1).counts
    counts.loc[3, "flag"] = "closed"
    periods = PeriodSettings(exclude=[Period(start="2023-03-06T02:00", end="2023-03-06T04:00")])
    assert flag_periods(counts, periods)["flag"][1:5].tolist() == ["", "excluded", "closed", ""]


def test_a_period_for_a_station_that_is_not_there_is_named():
    city = make_city(4, stations=2)
    periods = PeriodSettings(exclude=[Period(start="2023-03-07", end="2023-03-08", stations=["S001", "old id"])])
    notes = repair_history(city.counts, city.weather[["datetime"]], pd.DataFrame(), periods).notes
    assert any(note.endswith("stations that these counts lack: old id") for note in notes)
