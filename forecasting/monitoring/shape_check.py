"""A check of new counts: do they have the daily shape that the champion expects, whatever their level?

Weather, holidays and growth change how many people ride. They seldom change when in the day they ride, and a broken
export does. Shapes are compared as square roots, on which counting noise has a variance of 1/4 at any level.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag, ForecastFlag
from ...schemas.records import DataCheck
from ...schemas.times import DAY, is_daily, wall_clock
from ..evaluation.folds import cut_before
from ..grid import HOURS_A_DAY
from ..models.base import DemandModel

MAX_ROWS = 300_000  # Of a panel, whose busiest stations show the system's shape.
MIN_STATIONS = 20  # So that no one station's habits decide.
MIN_HOURS = 12  # Of the clock. Fewer do not show both the quiet and the busy part of a day.
MIN_SIGNAL = 1.0  # Variance of the expected roots: four times the counting noise, or about 120 rides.
MIN_CORRELATION = 0.4  # Shuffled days scatter around 0, by 0.2; ordinary days lie above 0.8.
SHIFTED_CORRELATION = 0.85  # With the expected shape, after shifting the hours. A storm never fits so well.
MIN_ANOMALOUS_DAYS = 5  # A storm or a festival is over sooner, and fewer bad days hardly move a model.
MIN_ANOMALOUS_DAYS_AT_END = 3  # The newest days set the level, so they get less benefit of the doubt.
MAX_ORDINARY_DAYS_BETWEEN = 1  # Inside an anomalous period, since a shuffled day may look right by chance.

DAILY_WINDOW_DAYS = 28  # With a daily step, the shape is that of the latest weeks.
MIN_DAILY_CHANGES = 20  # A correlation of fewer is mostly chance.
MIN_DAILY_CORRELATION = 0.3  # Ordinary weeks lie above 0.5, and shuffled ones scatter around 0, by 0.25.
EARLIER_DAYS = 112  # Before the new days: enough to hold some spells of bad weather.
MIN_EARLIER_CORRELATION = 0.8  # On those days. A champion with less, such as one without weather, is no judge.


@dataclass(frozen=True)
class _DayGroup:
    """A day, or as many days in a row as it takes to show a shape."""

    first: pd.Timestamp  # Wall-clock dates, both included.
    last: pd.Timestamp
    correlation: float
    shift_hours: int  # By which the counts come late, if that alone makes them anomalous; else 0.


def check_shape(champion: DemandModel, features: pd.DataFrame, target: pd.DataFrame, since: pd.Timestamp) -> DataCheck:
    """Judge the unflagged counts from `since` on. What cannot be judged passes."""
    seen = cut_before(target, since)
    new = target.iloc[len(seen) :]
    if not (new["flag"] == CountFlag.NONE).any():
        return DataCheck(True, "there are no new counts to check")
    totals, times = _add_up(champion, features, new), pd.DatetimeIndex(new["datetime"].unique())
    if not is_daily(features["datetime"]):
        return _judge_hours(totals, times)
    earlier = _add_up(champion, features, seen.iloc[len(cut_before(seen, since - EARLIER_DAYS * DAY)) :])
    return _judge_days(totals, earlier, times)


def _add_up(champion: DemandModel, features: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """By wall-clock step: the `actual` and `expected` rides of the same stations, and how many lack the weather."""
    wanted = rows["flag"] == CountFlag.NONE
    if "station" in rows and len(rows) > MAX_ROWS:
        rides = rows["count"].where(wanted, 0).groupby(rows["station"]).sum()
        wanted &= rows["station"].isin(rides.nlargest(max(MIN_STATIONS, len(rides) * MAX_ROWS // len(rows))).index)
    rows = rows[wanted].reset_index(drop=True)
    if rows.empty:
        return pd.DataFrame(columns=["actual", "expected", "typical"], dtype=float)
    prediction = champion.predict(features, rows.filter(["datetime", "station"]).assign(closed=False))
    columns = {
        "actual": rows["count"].where(prediction["count"] > 0, 0),  # A station taken for closed has no expected shape.
        "expected": prediction["count"],
        "typical": prediction["flag"].str.contains(ForecastFlag.TYPICAL_WEATHER.value, regex=False),
    }
    return pd.DataFrame(columns).groupby(wall_clock(rows["datetime"])).sum()


def _judge_hours(totals: pd.DataFrame, times: pd.DatetimeIndex) -> DataCheck:
    groups = list(_group_days(totals))
    if not groups:
        return DataCheck(True, "the new counts are too few to show a daily shape")
    periods = [period for period in _find_anomalous_periods(groups) if _is_unsound(period, groups[-1])]
    if not periods:
        correlation = np.median([group.correlation for group in groups])
        return DataCheck(True, f"the new counts have the daily shape that the champion expects ({_quote(correlation)})")
    dates = times.tz_localize(None).normalize()
    inside = np.zeros(len(times), bool)
    for period in periods:
        # Hours at the end that were too few to judge go with the days before them.
        inside |= (dates >= period[0].first) & ((dates <= period[-1].last) | (period[-1] is groups[-1]))
    anomalous = [group for period in periods for group in period]
    correlation = np.median([group.correlation for group in anomalous])
    reason = f"{_name_counts(times[inside])} lack the daily shape that the champion expects ({_quote(correlation)})"
    shifts = [group.shift_hours for group in anomalous if group.shift_hours]
    if len(shifts) > len(anomalous) / 2:
        hours = np.bincount(shifts).argmax()
        reason += f"; they look shifted by about {min(hours, HOURS_A_DAY - hours)} hours"
    return DataCheck(False, reason, tuple(times[inside]))


def _group_days(totals: pd.DataFrame) -> Iterator[_DayGroup]:
    clock = pd.DatetimeIndex(totals.index)
    places, dates = pd.factorize(clock.normalize(), sort=True)
    days = np.zeros((len(dates), HOURS_A_DAY, 2))
    days[places, clock.hour] = totals[["actual", "expected"]].to_numpy()
    start = 0
    for end in range(len(days)):
        actual, expected = days[start : end + 1].sum(axis=0).T
        seen = expected > 0
        if seen.sum() < MIN_HOURS or np.sqrt(expected[seen] * actual.sum() / expected.sum()).var() < MIN_SIGNAL:
            continue
        actual, expected = np.sqrt(actual), np.sqrt(expected)
        correlation, shift = _correlate(actual[seen], expected[seen]), 0
        if correlation < MIN_CORRELATION and seen.sum() >= HOURS_A_DAY - 2:  # Only a whole day can be shifted.
            shifted = [_correlate(actual[seen], np.roll(expected, hours)[seen]) for hours in range(HOURS_A_DAY)]
            shift = int(np.argmax(shifted)) if max(shifted) >= SHIFTED_CORRELATION else 0
        yield _DayGroup(dates[start], dates[end], correlation, shift)
        start = end + 1


def _find_anomalous_periods(groups: list[_DayGroup]) -> list[list[_DayGroup]]:
    places = np.flatnonzero([group.correlation < MIN_CORRELATION for group in groups])
    runs = np.split(places, np.flatnonzero(np.diff(places) > MAX_ORDINARY_DAYS_BETWEEN + 1) + 1)
    return [[groups[place] for place in run] for run in runs if len(run)]


def _is_unsound(period: list[_DayGroup], newest: _DayGroup) -> bool:
    if period[-1] is newest:
        return len(period) >= MIN_ANOMALOUS_DAYS_AT_END or newest.shift_hours > 0
    return len(period) >= MIN_ANOMALOUS_DAYS


def _judge_days(totals: pd.DataFrame, earlier: pd.DataFrame, times: pd.DatetimeIndex) -> DataCheck:
    latest = totals.tail(DAILY_WINDOW_DAYS)
    correlation, usual = _correlate_changes(latest), _correlate_changes(earlier)
    if correlation is None:
        return DataCheck(True, "the new days with counts and weather are too few to show a shape")
    if correlation >= MIN_DAILY_CORRELATION:
        return DataCheck(True, f"the new days rise and fall as the champion expects ({_quote(correlation)})")
    if usual is None or usual < MIN_EARLIER_CORRELATION:
        return DataCheck(True, "the champion follows the changes from day to day too loosely to judge the new days")
    anomalous = times[times.tz_localize(None) >= latest.index[0]]
    reason = f"{_name_counts(anomalous)} do not rise and fall as the champion expects ({_quote(correlation)})"
    return DataCheck(False, reason, tuple(anomalous))


def _correlate_changes(totals: pd.DataFrame) -> float | None:
    """Changes from one day to the next follow the weekday and the weather, and a new level is only one of them."""
    days = totals[(totals["actual"] > 0) & (totals["typical"] == 0)]
    actual, expected = np.diff(np.log1p(days[["actual", "expected"]].to_numpy()), axis=0).T
    return _correlate(actual, expected) if len(actual) >= MIN_DAILY_CHANGES else None


def _correlate(actual: np.ndarray, expected: np.ndarray) -> float:
    """Zero for counts that never change."""
    return float(np.corrcoef(actual, expected)[0, 1]) if np.ptp(actual) and np.ptp(expected) else 0.0


def _name_counts(times: pd.DatetimeIndex) -> str:
    first, last = times[0].date(), times[-1].date()
    return f"the counts of {first}" if first == last else f"the counts from {first} to {last}"


def _quote(correlation: float | np.floating) -> str:
    return f"correlation {correlation:.2f}"
