import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.features.day_kinds import DayKind
from bikecast.forecasting.features.table import area_rows, build_features
from bikecast.forecasting.features.target import build_target
from bikecast.forecasting.features.workdays import recognise_country
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import CalendarSettings
from bikecast.schemas.tables import Features, Target
from bikecast.schemas.times import measure_span
from cities import make_city

NO_WEATHER = pd.DataFrame({"datetime": pd.Series(dtype="datetime64[us]")})


def build(first, last, weather=NO_WEATHER, *, country=None, zone=None, daily=False, first_month=None):
    first, last, first_month = (pd.Timestamp(each, tz=zone) for each in (first, last, first_month or first))
    table = build_features(
        weather, measure_span(pd.Series([first, last]), daily), CalendarSettings(country=country), first_month
    )
    return Features.validate(table).set_index("datetime")


def test_the_year_month_code_continues_the_training_codes():
    assert set(build("2013-02-01", "2013-03-01", first_month="2011-01-15")["year_month_code"]) == {25, 26}


@pytest.mark.parametrize(("day", "hours"), [("2023-03-12", 23), ("2023-11-05", 25)])
def test_a_clock_change_day_is_whole(day, hours):
    assert len(build(f"{day} 10:00", f"{day} 11:00", zone="America/New_York")) == hours


def test_hours_cut_in_utc_keep_their_half_hour_in_india():
    assert set(build("2023-05-01 05:30", "2023-05-02 05:30", zone="Asia/Kolkata").index.minute) == {30}


def test_holidays_come_from_the_country_and_its_region():
    days = {code: build("2024-01-01", "2024-12-31", country=code, daily=True) for code in ("DE-BW", "DE-BE")}
    assert days["DE-BW"].loc["2024-05-30", ["holiday", "workingday"]].tolist() == [1, 0]
    assert days["DE-BE"].loc["2024-05-30", ["holiday", "workingday"]].tolist() == [0, 1]
    assert days["DE-BW"].loc["2024-05-31", "day_kind"] == DayKind.BRIDGE


def test_the_files_own_holidays_beat_the_countrys():
    given = pd.DataFrame({"datetime": pd.to_datetime(["2024-07-04", "2024-07-09"]), "holiday": [0.0, 1.0]})
    days = build("2024-07-01", "2024-07-10", given, country="US", daily=True)
    assert days.index[days["holiday"] == 1].day.tolist() == [9]


def test_the_files_holidays_tell_the_country_for_the_days_to_come():
    given = build("2023-01-01", "2023-10-31", country="US", daily=True)["holiday"]
    assert recognise_country(given > 0).startswith("US")
    days = build("2023-01-01", "2023-11-30", given.astype(float).reset_index(), daily=True)
    assert days.loc["2023-11-23", "day_kind"] == DayKind.THANKSGIVING


def test_an_unknown_country_names_the_setting():
    with pytest.raises(InputError, match="--country"):
        build("2024-01-01", "2024-01-02", country="Atlantis")


def test_the_area_has_the_mean_of_its_sites_and_unknown_weather_stays_unknown():
    times = pd.to_datetime(["2024-01-01 08:00"] * 2)
    weather = pd.DataFrame({"datetime": times, "site": pd.Categorical(["a", "b"]), "temp": [2.0, 6.0]})
    area = area_rows(build("2024-01-01", "2024-01-01", weather).reset_index())
    np.testing.assert_array_equal(area["temp"], [np.nan] * 8 + [4] + [np.nan] * 15)


def test_the_target_leaves_the_parts_of_the_count_behind():
    target = Target.validate(build_target(make_city(2).counts.assign(casual=1.0, registered=2.0)))
    assert list(target) == ["datetime", "count", "log_count", "flag"]
