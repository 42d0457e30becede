"""Holidays and working days, for the days on which the user's files do not give them."""

from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from .day_kinds import classify_days

if TYPE_CHECKING:
    from holidays import HolidayBase

WEEKEND = (5, 6)
# Countries with many bike-share systems or counters. Trying every calendar that exists would take seconds.
LIKELY_COUNTRIES = (
    *("US", "CA", "MX", "BR", "AR", "CL", "CO", "GB", "IE", "FR", "BE", "NL", "LU", "DE", "AT", "CH", "ES"),
    *("PT", "IT", "DK", "NO", "SE", "FI", "PL", "CZ", "HU", "AU", "NZ", "KR", "JP", "TW", "CN"),
)
# Where the nation's own list is thin, since its regions set the days off: the region in which most people live.
USUAL_REGIONS = {"GB": "GB-ENG", "UK": "GB-ENG", "CH": "CH-ZH", "CA": "CA-ON", "AU": "AU-NSW"}
MIN_HOLIDAYS_TO_RECOGNISE = 3  # Fewer, such as Christmas and New Year, fit most countries.
MIN_AGREEMENT = 0.7  # The Jaccard index of the given and the official holidays. Operators add and drop a few.


def complete_days(given: pd.DataFrame, country: str | None) -> pd.DataFrame:
    """Fill the NaN in `holiday` and `workingday`, one row a date, and add `day_kind` and `school_holiday`.

    Holidays come from `country`, or else from the country whose calendar matches the given days, or else from the
    dates that were a holiday in every given year.
    """
    dates = pd.DatetimeIndex(given.index)
    known = given["holiday"].dropna() > 0
    country = choose_region(country) if country else recognise_country(known)
    school, made_up = pd.Series(0.0, dates), np.zeros(len(dates), bool)
    if country is None:
        weekend, expected = WEEKEND, _repeat_fixed_dates(known, dates)
        worked = given["workingday"][(dates.month == 12) & (dates.day == 25) & ~dates.day_of_week.isin(WEEKEND)]
        keeps_christmas = not (worked > 0).any()
    else:
        calendar = _load_calendar(country, dates)
        weekend, expected = tuple(calendar.weekend), _mark_holidays(calendar, dates)
        keeps_christmas = date(dates[0].year, 12, 25) in calendar
        made_up = dates.isin(pd.DatetimeIndex(list(calendar.weekend_workdays)))  # As China makes up for bridge days.
        if "de_facto" in calendar.supported_categories:  # Such as Sweden's Midsummer Eve.
            expected |= _mark_holidays(_load_calendar(country, dates, "de_facto"), dates)
        if "school" in calendar.supported_categories and (breaks := _load_calendar(country, dates, "school")):
            listed = dates.year.isin([day.year for day in breaks if day.month in (7, 12)])  # Other years are unknown.
            school = pd.Series(_mark_holidays(breaks, dates), dates, float).where(listed)
    holiday = given["holiday"].fillna(pd.Series(expected, dates, dtype=float))
    usual = given["workingday"].where(holiday == 0).groupby(dates.day_of_week).transform("median").round()
    usual = usual.fillna(pd.Series(~dates.day_of_week.isin(weekend), dates, dtype=float)).mask(made_up, 1)
    days = pd.DataFrame({"holiday": holiday, "workingday": given["workingday"].fillna(usual * (holiday == 0))})
    return days.assign(day_kind=classify_days(days, country, keeps_christmas), school_holiday=school)


def choose_region(country: str) -> str:
    return USUAL_REGIONS.get(country.strip().upper(), country)


def check_country(country: str | None) -> None:
    if country:
        _load_calendar(country, pd.DatetimeIndex([]))


def recognise_country(is_holiday: pd.Series) -> str | None:
    """The country or region whose holidays agree with these dates, if there is one."""
    # Files differ in whether they mark a holiday that falls on a weekend.
    is_holiday = is_holiday[~pd.DatetimeIndex(is_holiday.index).day_of_week.isin(WEEKEND)].tail(2 * 261)
    if is_holiday.sum() < MIN_HOLIDAYS_TO_RECOGNISE:
        return None
    dates, given = pd.DatetimeIndex(is_holiday.index), is_holiday.to_numpy()

    def measure_agreement(code: str) -> float:
        official = _mark_holidays(_load_calendar(code, dates), dates)
        return (official & given).sum() / (official | given).sum()

    # A region may add a third to its country's holidays, so the best region may not be in the best country.
    countries = sorted(LIKELY_COUNTRIES, key=measure_agreement, reverse=True)[:3]
    regions = [f"{code}-{region}" for code in countries for region in _load_calendar(code, dates).subdivisions]
    best = max([*countries, *regions], key=measure_agreement)
    return best if measure_agreement(best) >= MIN_AGREEMENT else None


def _load_calendar(code: str, dates: pd.DatetimeIndex, category: str | None = None) -> HolidayBase:
    import holidays  # Slow to import, and not every run needs it.

    country, _, region = code.strip().partition("-")
    country, region = country.upper(), region.upper() if len(region) <= 3 else region
    try:
        return holidays.country_holidays(country, region, years=dates.year.unique().tolist(), categories=category)
    except NotImplementedError:
        regions = holidays.list_supported_countries().get(country)
        mend = "Set `country` (--country) to an ISO code such as US or FR, or with its region, such as DE-BW."
        if regions is not None:
            mend = f"Give {country} alone" + f", or one of its regions: {', '.join(regions)}" * bool(regions) + "."
        raise InputError(f"No holidays are known for {code!r}. {mend}") from None


def _mark_holidays(calendar: HolidayBase, dates: pd.DatetimeIndex) -> np.ndarray:
    return np.isin(dates.to_numpy().astype("datetime64[D]"), np.array(list(calendar), "datetime64[D]"))


def _repeat_fixed_dates(is_holiday: pd.Series, dates: pd.DatetimeIndex) -> np.ndarray:
    years = is_holiday.groupby(pd.DatetimeIndex(is_holiday.index).strftime("%m-%d")).agg(["all", "size"])
    # One year of data cannot tell a fixed date from a movable feast, except for New Year's Day and Christmas.
    fixed = years["all"] & ((years["size"] > 1) | years.index.isin(["01-01", "12-25"]))
    return dates.strftime("%m-%d").isin(years.index[fixed])
