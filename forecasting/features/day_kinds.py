"""Classify the days on which demand differs from an ordinary working day or day off, such as holidays."""

from enum import IntEnum

import numpy as np
import pandas as pd


class DayKind(IntEnum):
    """The values of the `day_kind` column."""

    ORDINARY = 0
    HOLIDAY = 1
    MINOR_HOLIDAY = 2  # Public offices close and most businesses stay open.
    BEFORE_HOLIDAY = 3
    AFTER_HOLIDAY = 4
    BRIDGE = 5  # A working day between two days off.
    LONG_WEEKEND = 6  # A weekend day that joins a holiday.
    THANKSGIVING = 7
    AFTER_THANKSGIVING = 8
    BEFORE_CHRISTMAS = 9
    CHRISTMAS_EVE_EVE = 10
    CHRISTMAS_EVE = 11
    CHRISTMAS = 12
    BOXING_DAY = 13
    BETWEEN_THE_YEARS = 14
    NEW_YEARS_EVE = 15
    NEW_YEAR = 16
    EARLY_JANUARY = 17


# The first and last date of each kind, as month * 100 + day.
YEAR_END = {
    DayKind.BEFORE_CHRISTMAS: (1220, 1222),
    DayKind.CHRISTMAS_EVE_EVE: (1223, 1223),
    DayKind.CHRISTMAS_EVE: (1224, 1224),
    DayKind.CHRISTMAS: (1225, 1225),
    DayKind.BOXING_DAY: (1226, 1226),
    DayKind.BETWEEN_THE_YEARS: (1227, 1230),
    DayKind.NEW_YEARS_EVE: (1231, 1231),
    DayKind.NEW_YEAR: (101, 101),
    DayKind.EARLY_JANUARY: (102, 104),
}
# Countries where Christmas Day is a holiday, but the days around it are ordinary working days.
NO_YEAR_END_BREAK = ("KR", "TW", "IN", "ID", "MY", "SG")
US_MINOR_HOLIDAY_MONTHS = (1, 2, 4, 6, 10, 11)  # All but Memorial Day, 4 July, Labor Day and Christmas.
THURSDAY = 3


def classify_days(days: pd.DataFrame, country: str | None, keeps_christmas: bool) -> np.ndarray:
    """The DayKind of each row of `days`: consecutive dates with `holiday` and `workingday`. Later rules override."""
    dates, nation = pd.DatetimeIndex(days.index), (country or "").upper()[:2]
    working = days["workingday"].to_numpy() >= 0.5
    holiday = (days["holiday"].to_numpy() >= 0.5) & ~working
    date = np.asarray(dates.month * 100 + dates.day)
    # The fourth Thursday of November is a holiday nowhere else, so it needs no country.
    thanksgiving = holiday & (dates.day_of_week == THURSDAY) & (date >= 1122) & (date <= 1128)
    minor = holiday & dates.month.isin(US_MINOR_HOLIDAY_MONTHS) & (nation == "US")
    major = holiday & (~minor | thanksgiving)

    kinds = np.full(len(days), DayKind.ORDINARY.value)
    kinds[working & _shift(major, -1)] = DayKind.BEFORE_HOLIDAY
    kinds[working & _shift(major, 1)] = DayKind.AFTER_HOLIDAY
    kinds[working & _shift(~working, 1) & _shift(~working, -1)] = DayKind.BRIDGE
    kinds[~working & np.any([_shift(major, later) for later in (-2, -1, 1, 2)], axis=0)] = DayKind.LONG_WEEKEND
    kinds[holiday] = DayKind.HOLIDAY
    kinds[minor] = DayKind.MINOR_HOLIDAY
    kinds[thanksgiving] = DayKind.THANKSGIVING
    kinds[_shift(thanksgiving, 1)] = DayKind.AFTER_THANKSGIVING
    if keeps_christmas and nation not in NO_YEAR_END_BREAK:
        for kind, (first, last) in YEAR_END.items():
            kinds[(date >= first) & (date <= last)] = kind
    return kinds


def _shift(marks: np.ndarray, days_later: int) -> np.ndarray:
    return pd.Series(marks).shift(days_later, fill_value=False).to_numpy()
