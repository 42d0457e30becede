"""The two kinds of time column, and the two steps.

With a time zone, times are instants that carry the zone. With none, they are wall-clock times. A table whose times are
all local midnights is daily; any other is hourly.
"""

from datetime import datetime

import pandas as pd

HOUR = pd.Timedelta(hours=1)
DAY = pd.Timedelta(days=1)
WEEK = pd.Timedelta(days=7)


def wall_clock(times: pd.Series) -> pd.Series:
    """What the local clock showed."""
    return times.dt.tz_localize(None)


def is_daily(times: pd.Series) -> bool:
    """Whether the times are the starts of days, which is 01:00 where a clock change skips midnight.

    >>> is_daily(pd.Series(pd.date_range("2024-01-01", periods=3, freq="D")))
    True
    """
    distinct = pd.DatetimeIndex(times.unique())
    return len(distinct) > 1 and bool((distinct == localize(distinct.tz_localize(None).normalize(), distinct.tz)).all())


def localize(clock: pd.DatetimeIndex, zone: object) -> pd.DatetimeIndex:
    """Wall-clock times as instants: a repeated hour is its first instant, a skipped one the next valid hour."""
    return clock.tz_localize(zone, ambiguous=[True] * len(clock), nonexistent="shift_forward")  # type: ignore


def align(time: datetime, zone: str | None) -> pd.Timestamp:
    """A time as the tables of a history in `zone` hold it.

    >>> align(datetime.fromisoformat("2024-07-01T06:00+00:00"), "Europe/Berlin").hour
    8
    """
    stamp = pd.Timestamp(time).as_unit("us")
    if stamp.tz is None:
        return localize(pd.DatetimeIndex([stamp]), zone)[0]
    return stamp.tz_convert(zone) if zone else stamp.tz_localize(None)


def midnight(time: pd.Timestamp, days_later: int = 0) -> pd.Timestamp:
    """The start of the local day of `time`, or of a later day."""
    return localize(pd.DatetimeIndex([time.tz_localize(None).normalize() + days_later * DAY]), time.tz)[0]


def steps(start: pd.Timestamp, end: pd.Timestamp, daily: bool) -> pd.DatetimeIndex:
    """Every hour or day from `start` up to, not including, `end`."""
    if daily:
        times = localize(pd.date_range(start.tz_localize(None).normalize(), end.tz_localize(None), freq="D"), start.tz)
    else:
        times = pd.date_range(start, end, freq="h")
    return times[(times >= start) & (times < end)].as_unit("us").rename("datetime")


def end_of(times: pd.Series) -> pd.Timestamp:
    """When the last step ends."""
    last = times.max()
    return midnight(last, 1) if is_daily(times) else last + HOUR
