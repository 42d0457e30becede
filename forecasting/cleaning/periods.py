"""The periods that the settings name: exclusions, closures and events, on the local clock."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.settings import Period, PeriodSettings
from ...schemas.times import DAY, HOUR, is_daily, wall_clock
from .off_season import CLOSED_AFTER_DAYS


def flag_periods(counts: pd.DataFrame, periods: PeriodSettings) -> pd.DataFrame:
    """Counts with their periods flagged. No count changes, and a closed row stays closed.

    A step that a closure covers only in part is excluded: it is neither normal nor shut.
    """
    if not (periods.exclude or periods.closures or periods.events):
        return counts
    flag = counts["flag"].cat.set_categories([flag.value for flag in CountFlag])
    flag = flag.mask(match_rows(counts, periods.events, whole=False) & (flag == CountFlag.NONE), CountFlag.EVENT.value)
    touched = match_rows(counts, periods.exclude + periods.closures, whole=False)
    closed = match_rows(counts, periods.closures, whole=True) | (flag == CountFlag.CLOSED)
    return counts.assign(flag=flag.mask(touched, CountFlag.EXCLUDED.value).mask(closed, CountFlag.CLOSED.value))


def close_periods(request: pd.DataFrame, periods: PeriodSettings) -> pd.DataFrame:
    """A Request in which each step that lies wholly in a closure is closed."""
    if not periods.closures:
        return request
    return request.assign(closed=request["closed"] | match_rows(request, periods.closures, whole=True))


def close_usual_hours(request: pd.DataFrame, counts: pd.DataFrame) -> pd.DataFrame:
    """A Request in which the hours of the week are closed that always were, for two weeks or more."""
    if not (closed := counts["flag"] == CountFlag.CLOSED).any():
        return request
    shut = closed.groupby(counts["datetime"]).all()
    past, coming = (wall_clock(times) for times in (shut.index.to_series(), request["datetime"]))
    always = shut.groupby(24 * past.dt.day_of_week + past.dt.hour).agg(lambda weeks: weeks.all() and len(weeks) > 1)
    usually_closed = (24 * coming.dt.day_of_week + coming.dt.hour).isin(always.index[always])
    return request.assign(closed=request["closed"] | usually_closed)


def mark_reopened(request: pd.DataFrame, periods: PeriodSettings, counts_end: pd.Timestamp) -> pd.DataFrame:
    """A Request that says which rows follow a closure whose end is too recent for the counts to show it."""
    recent = counts_end.tz_localize(None) - CLOSED_AFTER_DAYS * DAY
    ended = [closure for closure in periods.closures if closure.end > recent]
    after = [closure.model_copy(update={"start": closure.end, "end": datetime.max}) for closure in ended]
    return request.assign(reopened=match_rows(request, after, whole=True)) if after else request


def match_rows(table: pd.DataFrame, periods: Sequence[Period], whole: bool) -> np.ndarray:
    """Which rows lie in a period, wholly or at all. One system is concerned only by periods that name no station."""
    codes, times = pd.factorize(table["datetime"])
    start = wall_clock(pd.Series(times))
    end = start + (DAY if is_daily(pd.Series(times)) else HOUR)
    matched = np.zeros(len(table), bool)
    for period in periods:
        inside = (start >= period.start) & (end <= period.end) if whole else (end > period.start) & (start < period.end)
        rows = np.flatnonzero(inside.to_numpy()[codes])
        if not period.stations:
            matched[rows] = True
        elif "station" in table:
            matched[rows[table["station"].iloc[rows].isin(period.stations).to_numpy()]] = True
    return matched
