"""The two kinds of time column, and the two steps.

With a time zone, times are instants that carry the zone. With none, they are wall-clock times. A table whose times are
all local midnights is daily; any other is hourly.
"""

from datetime import datetime

import numpy as np
import pandas as pd

from .errors import InputError
from .records import Span

HOUR = pd.Timedelta(hours=1)
DAY = pd.Timedelta(days=1)
WEEK = pd.Timedelta(days=7)
LIVE_WINDOW = 8 * WEEK  # Of live errors: enough spells of weather, and still this season's.
MAX_SPAN_YEARS = 50  # Of a history and its forecast. Anything longer is a mistyped date.


def parse_as_of(as_of: datetime | str | None) -> datetime | None:
    """`now` is this machine's clock, with its offset."""
    if as_of is None:
        return None
    try:
        return datetime.now().astimezone() if str(as_of).lower() == "now" else datetime.fromisoformat(str(as_of))
    except ValueError:
        raise InputError(f"--as-of {as_of} is not a time. Write `now`, 2024-05-06 or 2024-05-06T07:00.") from None


def wall_clock(times: pd.Series) -> pd.Series:
    """Local times, without their zone."""
    return times.dt.tz_localize(None)


def read_wall_clock(time: pd.Timestamp) -> datetime:
    """One local time, without its zone."""
    return time.tz_localize(None).to_pydatetime()


def find_step_starts(times: pd.Series | pd.DatetimeIndex) -> np.ndarray:
    """The first row of each run of one time. A panel repeats each time for every station.

    >>> find_step_starts(pd.Series(pd.to_datetime(["2024-01-01", "2024-01-01", "2024-01-02"]))).tolist()
    [0, 2]
    """
    instants = times.array.view(np.int64)
    return np.flatnonzero(np.r_[True, instants[1:] != instants[:-1]][: len(times)])


def is_daily(times: pd.Series) -> bool:
    """Whether the times are the starts of days, which is 01:00 where a clock change skips midnight.

    >>> is_daily(pd.Series(pd.date_range("2024-01-01", periods=3, freq="D")))
    True
    """
    distinct = pd.DatetimeIndex(times.iloc[find_step_starts(times)].unique())
    return len(distinct) > 1 and bool((distinct == localize(distinct.tz_localize(None).normalize(), distinct.tz)).all())


def localize(clock: pd.DatetimeIndex, zone: object) -> pd.DatetimeIndex:
    """Wall-clock times as instants: a repeated hour is its first instant, a skipped one the next valid hour."""
    return clock.tz_localize(zone, ambiguous=[True] * len(clock), nonexistent="shift_forward")  # type: ignore


def align(time: datetime, zone: str | None) -> pd.Timestamp:
    """A time as the tables of a history in `zone` hold it.

    >>> align(datetime.fromisoformat("2024-07-01T06:00+00:00"), "Europe/Berlin").hour
    8
    """
    return convert_times(pd.Series([pd.Timestamp(time).as_unit("us")]), zone).iloc[0]


def midnight(time: pd.Timestamp, days_later: int = 0) -> pd.Timestamp:
    """The start of the local day of `time`, or of a later day."""
    return localize(pd.DatetimeIndex([time.tz_localize(None).normalize() + days_later * DAY]), time.tz)[0]


def find_today(zone: str | None) -> datetime:
    """The start of the present day in `zone`, or on this machine's clock."""
    return midnight(align(datetime.now().astimezone(), zone)).to_pydatetime()


def steps(start: pd.Timestamp, end: pd.Timestamp, daily: bool) -> pd.DatetimeIndex:
    """Every hour or day from `start` up to, not including, `end`."""
    if daily:
        times = localize(pd.date_range(start.tz_localize(None).normalize(), end.tz_localize(None), freq="D"), start.tz)
    else:
        times = pd.date_range(start, end, freq="h")
    return times[(times >= start) & (times < end)].as_unit("us").rename("datetime")


def end_of(times: pd.Series, daily: bool | None = None) -> pd.Timestamp:
    """When the last step ends. One time alone cannot show whether it is a day, so `daily` can say."""
    last = times.max()
    return midnight(last, 1) if (is_daily(times) if daily is None else daily) else last + HOUR


def measure_span(times: pd.Series, daily: bool | None = None) -> Span:
    times = times.iloc[find_step_starts(times)]
    zone, daily = times.dt.tz, is_daily(times) if daily is None else daily
    return Span(times.min().to_pydatetime(), end_of(times, daily).to_pydatetime(), str(zone) if zone else None, daily)


def convert_times(times: pd.Series, zone: object) -> pd.Series:
    """The times in `zone`, or as wall-clock times for None. Between the two kinds, the local clock is what stays."""
    if times.dt.tz is not None and zone is not None:
        return times.dt.tz_convert(zone)  # type: ignore
    codes, distinct = pd.factorize(times)
    return pd.Series(localize(pd.DatetimeIndex(distinct).tz_localize(None), zone).take(codes), times.index)
