"""Status is read and reduced a week at a time, since a year of a large system does not fit in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.status import RECENT, StatusWeek
from ...schemas.times import HOUR, WEEK, align, convert_times
from ..parsing.cells import join_tables
from ..parsing.zones import floor_hours, rank_times

Measure = Callable[[pd.DataFrame, bool], pd.DataFrame]  # From Status, and whether steps are days, to Availability.
MARGIN = RECENT + HOUR  # A week's first and last hours depend on the reports beside them, also across a clock change.
INSTANT = pd.Timedelta(microseconds=1)


def place_reports(reports: pd.DataFrame, zone: str | None, history_zone: str | None) -> pd.DataFrame:
    """The reports with times of the history's kind. `zone` is the system's, which a history need not state."""
    times = reports["datetime"]
    if not zone and str(times.dt.tz) == "UTC":
        raise InputError(
            "The status is stamped in UTC, and the history has no time zone. Name the system's zone with --timezone, "
            "or put the feed's system_information.json beside the status."
        )
    return reports.assign(datetime=convert_times(convert_times(times, zone or times.dt.tz), history_zone))


def list_weeks(first: datetime, last: datetime) -> list[date]:
    """The Mondays of the weeks that need the reports between two local times."""
    start, end = (time.replace(tzinfo=None) for time in (first, last))
    monday = (start - MARGIN).date() - timedelta((start - MARGIN).weekday())
    return [monday + timedelta(days) for days in range(0, ((end + MARGIN).date() - monday).days + 1, 7)]


def bound_week(monday: date, zone: str | None) -> tuple[pd.Timestamp, pd.Timestamp]:
    return align(pd.Timestamp(monday), zone), align(pd.Timestamp(monday) + WEEK, zone)


def split_weeks(reports: pd.DataFrame, zone: str | None) -> Iterator[tuple[date, pd.DataFrame]]:
    """Each week's Status, with its margins."""
    times = (reports := sort_reports(reports))["datetime"]
    for monday in list_weeks(times.iloc[0], times.iloc[-1]) if len(times) else ():
        start, end = bound_week(monday, zone)
        if len(rows := reports.iloc[times.searchsorted(start - MARGIN) : times.searchsorted(end + MARGIN)]):
            yield monday, rows.reset_index(drop=True)


def group_by_week[T](parts: Iterable[tuple[date, T]]) -> dict[date, list[T]]:
    weeks: dict[date, list[T]] = {}
    for monday, part in parts:
        weeks.setdefault(monday, []).append(part)
    return dict(sorted(weeks.items()))


def reduce_week(
    parts: Sequence[pd.DataFrame], monday: date, zone: str | None, daily: bool, until: datetime | None, measure: Measure
) -> StatusWeek[pd.DataFrame] | None:
    """What a week's reports up to `until` say, or None if it has none. Of two at one time, the later part's wins."""
    start, end = bound_week(monday, zone)
    last = min(end + MARGIN, align(until or end + MARGIN, zone))
    status = sort_reports(
        join_tables([part[part["datetime"].between(start - MARGIN, last)] for part in parts], "station")
    )
    status["station"] = status["station"].cat.remove_unused_categories()
    own = status[status["datetime"].between(start, end, inclusive="left")]
    if own.empty:
        return None
    availability = measure(status, daily)
    availability = availability[availability["datetime"].between(start, end, inclusive="left")].reset_index(drop=True)
    codes, times = rank_times(own["datetime"])
    hours = rank_times(floor_hours(times - INSTANT))[0][codes]  # A report on the hour ends the hour before.
    reports = own[~pd.Series(_make_keys(hours, own)).duplicated(keep="last").to_numpy()].reset_index(drop=True)
    ids = tuple(status["station"].cat.categories)
    return StatusWeek(
        times[0].to_pydatetime(warn=False), times[-1].to_pydatetime(warn=False), ids, reports, availability
    )


def sort_reports(reports: pd.DataFrame) -> pd.DataFrame:
    """By time and station, with the last of the rows that share both."""
    keys = _make_keys(rank_times(reports["datetime"])[0], reports)
    if (np.diff(keys) > 0).all():
        return reports.reset_index(drop=True)
    order = np.argsort(keys, kind="stable")
    return reports.take(order[np.diff(keys[order], append=-1) != 0]).reset_index(drop=True)


def _make_keys(ranks: np.ndarray, reports: pd.DataFrame) -> np.ndarray:
    return ranks.astype(np.int64) * len(reports["station"].cat.categories) + reports["station"].cat.codes.to_numpy()
