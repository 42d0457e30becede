"""The Features table: the calendar and the weather of each hour or day. Nothing in it is fitted."""

from datetime import datetime

import numpy as np
import pandas as pd

from ...schemas.columns import AREA, CALENDAR, WEATHER, WEATHER_LEAD
from ...schemas.records import Span
from ...schemas.settings import CalendarSettings
from ...schemas.times import HOUR, align, midnight, steps
from ..grid import repeat_rows
from .workdays import complete_days

DERIVED = ("year", "month", "day", "hour", "dayofweek", "year_month_code", "day_kind", "school_holiday")


def build_features(
    weather: pd.DataFrame, span: Span, calendar: CalendarSettings, trained_from: datetime | None = None
) -> pd.DataFrame:
    """Calendar and weather for every step of the local days that `span` touches. Unknown readings stay NaN.

    `year_month_code` counts months from `trained_from`, the start of the training history, so that it carries on in
    prediction. Holidays, working days and seasons that `weather` gives are kept as given.
    """
    first, end, first_month = (align(time, span.zone) for time in (span.start, span.end, trained_from or span.start))
    # Hours that were cut in UTC start at half past in India.
    past_the_hour = pd.Timedelta(0) if span.daily else (first - midnight(first)) % HOUR
    times = steps(midnight(first) + past_the_hour, midnight(end - HOUR, 1), span.daily)
    sites = [AREA]
    if "site" in weather:
        sites += sorted(set(weather["site"].unique()) - {AREA})
    readings = _lay_out_readings(weather, times, sites)
    given = pd.DataFrame({name: readings.pop(name)[:, 0] for name in CALENDAR if name in readings}, index=times)
    table = _build_calendar(given.reindex(columns=list(CALENDAR)), calendar.country, first_month).reset_index()
    if "site" in weather:
        table = repeat_rows(table, "site", pd.Index(sites))
    return table.assign(**{name: values.ravel() for name, values in readings.items()})


def area_rows(features: pd.DataFrame) -> pd.DataFrame:
    """One row for each step, with the weather of the whole system."""
    if "site" not in features:
        return features
    return features[features["site"] == AREA].drop(columns="site").reset_index(drop=True)


def list_readings(features: pd.DataFrame) -> list[str]:
    """The weather columns and the user's own inputs."""
    return [name for name in features.columns if name not in ("datetime", "site", *DERIVED, *CALENDAR, WEATHER_LEAD)]


def _lay_out_readings(weather: pd.DataFrame, times: pd.DatetimeIndex, sites: list[str]) -> dict[str, np.ndarray]:
    """Each column as steps by sites. The first site is the area: its own reading, or else the mean of the others."""
    step = times.get_indexer(pd.Index(weather["datetime"])) if len(weather) else np.zeros(0, int)
    site = pd.Index(sites).get_indexer(pd.Index(weather["site"])) if "site" in weather else np.zeros(len(step), int)
    inside = step >= 0
    step, site = step[inside], site[inside]
    readings = {}
    for name in weather.columns.drop(["datetime", "site", *DERIVED], errors="ignore"):
        values = np.full((len(times), len(sites)), np.nan)
        values[step, site] = weather[name].to_numpy(float)[inside]
        if name not in (*WEATHER, *CALENDAR, WEATHER_LEAD) and (weather[name] == 0).sum() > weather[name].count() / 2:
            # An input that is mostly 0, such as an event, is 0 unless given.
            values[:, 0] = np.nan_to_num(values[:, 0])
        shared, own = values[:, :1], values[:, 1:]
        np.copyto(own, shared, where=np.isnan(own))
        if len(sites) > 1:
            reporting = np.isfinite(own).sum(axis=1)
            values[:, 0] = np.nansum(own, axis=1) / np.where(reporting > 0, reporting, np.nan)
        readings[name] = values
    return readings


def _build_calendar(given: pd.DataFrame, country: str | None, first_month: pd.Timestamp) -> pd.DataFrame:
    clock = pd.DatetimeIndex(given.index).tz_localize(None)
    dates = clock.normalize()
    by_date = given.groupby(dates).max()
    quarter = pd.Series(pd.DatetimeIndex(by_date.index).quarter, by_date.index)
    by_date = complete_days(by_date, country).assign(season=by_date["season"].fillna(quarter))
    by_step = by_date.reindex(dates).set_axis(given.index)
    filled = given.fillna(by_step)
    columns = {
        "year": clock.year,
        "month": clock.month,
        "day": clock.day,
        "hour": clock.hour,
        "dayofweek": clock.day_of_week,
        "year_month_code": (clock.year - first_month.year) * 12 + clock.month - first_month.month,
        "season": filled["season"].round(),
        "holiday": filled["holiday"] >= 0.5,
        "workingday": filled["workingday"] >= 0.5,
        "day_kind": by_step["day_kind"],
    }
    table = pd.DataFrame({name: np.asarray(values, np.int64) for name, values in columns.items()}, index=given.index)
    return table.assign(school_holiday=by_step["school_holiday"])
