"""A country's calendar has the days that people there really have off, also where its regions or custom set them."""

import pandas as pd
import pytest
from bikecast.forecasting.features.table import build_features
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import CalendarSettings
from bikecast.schemas.times import measure_span


def build_days(country, first="2024", last="2024"):
    days = pd.DataFrame({"datetime": pd.date_range(f"{first}-01-01", f"{last}-12-31", unit="us")})
    return build_features(days, measure_span(days["datetime"]), CalendarSettings(country=country)).set_index("datetime")


@pytest.mark.parametrize(
    ("country", "day"),
    [
        pytest.param("GB", "2024-04-01", id="GB Easter Monday"),
        pytest.param("GB", "2024-08-26", id="GB late summer bank holiday"),
        pytest.param("GB-SCT", "2024-01-02", id="Scotland's second of January"),
        pytest.param("CH", "2024-03-29", id="CH Good Friday"),
        pytest.param("CH", "2024-05-20", id="CH Whit Monday"),
        pytest.param("CH", "2024-12-26", id="CH Saint Stephen's Day"),
        pytest.param("CA", "2024-05-20", id="CA Victoria Day"),
        pytest.param("CA", "2024-10-14", id="CA Thanksgiving"),
        pytest.param("SE", "2024-06-21", id="SE Midsummer Eve"),
        pytest.param("SE", "2024-12-24", id="SE Christmas Eve"),
        pytest.param("CN", "2024-10-07", id="CN end of Golden Week"),
    ],
)
def test_a_weekday_that_most_people_have_off_is_a_holiday(country, day):
    assert build_days(country).loc[day, ["holiday", "workingday"]].tolist() == [1, 0]


def test_a_named_region_does_not_get_the_holidays_of_the_usual_one():
    assert build_days("GB-SCT").loc["2024-08-26", "workingday"] == 1


def test_swedens_ordinary_sundays_are_no_holidays():
    assert build_days("SE").loc["2024-09-15", ["holiday", "workingday"]].tolist() == [0, 0]


def test_the_weekend_days_that_china_works_in_exchange_are_working_days():
    assert build_days("CN").loc[["2024-09-29", "2024-10-12", "2024-10-13"], "workingday"].tolist() == [1, 1, 0]


def test_an_unknown_region_is_refused_with_the_regions_that_there_are():
    with pytest.raises(InputError, match=r"Give FR alone, or one of its regions: .*57"):
        build_days("FR-IDF")


def test_school_holidays_are_unknown_in_a_year_that_the_calendar_does_not_list():
    school = build_days("DE-BW", "2024", "2045")["school_holiday"]
    assert school[["2024-08-15", "2024-10-15"]].tolist() == [1, 0]
    assert school["2045":].isna().all()
