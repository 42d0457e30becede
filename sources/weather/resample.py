"""Weather at any step as weather by the hour or by the day."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...schemas.columns import CALENDAR, WEATHER
from ...schemas.times import DAY, HOUR, steps
from ..layouts.catalogue import Layout
from ..parsing import zones
from ..parsing.zones import MINUTES_A_DAY, MINUTES_AN_HOUR, floor_days, rank_times, to_numbers

AMOUNTS = ["precipitation", "snowfall"]  # These add up over time; all other readings are states.
CLASSES = ["weather", *CALENDAR]
SMOOTH = [name for name in WEATHER if name not in AMOUNTS + CLASSES]
WHOLE_DAY_SHARE = 0.75  # Of a day's hours. Fewer say too little about its rain or its mean warmth.
MISSING_CODES = [99, 99.9, 99.99]  # Beside those that are too large to be rain.
KEY = ["datetime", "site"]


def choose_steps(times: pd.DatetimeIndex, step: int, daily: bool) -> pd.DatetimeIndex:
    """The hour or day to which each reading belongs. An hourly report at 10:51 is that of 11:00."""
    if daily or step >= MINUTES_A_DAY:
        return floor_days(times)
    return zones.floor_hours(times + pd.Timedelta(minutes=29) if step >= MINUTES_AN_HOUR else times)


def resample(table: pd.DataFrame, daily: bool, layout: Layout | None = None) -> pd.DataFrame:
    """`table` has one row for each time and site, sorted by time, and so has the result."""
    codes, times = rank_times(table["datetime"])
    step = zones.measure_step(times)
    one_date = layout and step == 0 and (times == floor_days(times)).all()  # A file with a single row, for a day.
    if step >= MINUTES_A_DAY or one_date:
        days = _gather(table, codes, times, floor_days(times), add=False)
        return days if daily else _by_site(days, _spread_days)
    if layout and layout.running_totals:
        step = max(step, MINUTES_AN_HOUR)
    hours = _gather(table, codes, times, choose_steps(times, step, False), add=0 < step < MINUTES_AN_HOUR)
    if step > MINUTES_AN_HOUR * 1.5:
        hours = _by_site(hours, lambda site: _fill_hours(site, round(step / MINUTES_AN_HOUR)))
    if layout and layout.totals_stamped == "end" and (amounts := list(table.columns.intersection(AMOUNTS))):
        back = pd.Timedelta(minutes=min(step, (step + MINUTES_AN_HOUR) / 2) or MINUTES_AN_HOUR)
        moved = table[[*KEY, *amounts]].assign(datetime=table["datetime"] - back)
        moved = resample(moved, False, layout.model_copy(update={"totals_stamped": "start"}))
        hours = hours.drop(columns=amounts).merge(moved, how="left")[hours.columns]
    return _gather_days(hours, partial_too=step == 0) if daily else hours


def _gather(
    table: pd.DataFrame, codes: np.ndarray, times: pd.DatetimeIndex, targets: pd.DatetimeIndex, add: bool
) -> pd.DataFrame:
    if targets.is_unique:
        return table if targets.equals(times) else table.assign(datetime=targets[codes])
    groups = table.assign(datetime=targets[codes]).groupby(KEY, observed=True)
    gathered = groups.mean()
    for name in gathered.columns.intersection(AMOUNTS + CLASSES):
        gathered[name] = groups[name].max()
        # An hour's rain that is copied onto each of its quarters must not be added up.
        if add and name in AMOUNTS and (gathered[name] > groups[name].min()).any():
            gathered[name] = groups[name].sum(min_count=1)
    return gathered.reset_index()


def _gather_days(hours: pd.DataFrame, partial_too: bool) -> pd.DataFrame:
    codes, times = rank_times(hours["datetime"])
    groups = hours.assign(datetime=floor_days(times)[codes]).groupby(KEY, observed=True)
    days, known = groups.mean(), groups.count()
    for name in days.columns:
        if name in AMOUNTS:
            days[name] = groups[name].sum(min_count=1)
        elif name in CLASSES:
            days[name] = days[name].round()
        if name in WEATHER and not partial_too:
            days[name] = days[name].where(known[name] >= WHOLE_DAY_SHARE * 24)
    return days.reset_index()


def _by_site(table: pd.DataFrame, change: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    groups = table.set_index("datetime").groupby("site", observed=True)
    sites = [change(rows.drop(columns="site")).assign(site=site).reset_index() for site, rows in groups]
    changed = pd.concat(sites).astype({"site": table["site"].dtype})
    return changed[table.columns].sort_values(KEY, ignore_index=True)


def _drop_missing_codes(readings: pd.DataFrame) -> pd.DataFrame:
    """Once 999.9 mm is shared among the hours, repair can no longer tell it from a downpour."""
    amounts = readings[readings.columns.intersection(AMOUNTS)]
    coded = (amounts > WEATHER["precipitation"].highest) | amounts.isin(MISSING_CODES)
    return readings.assign(**{str(name): amounts[name].mask(coded[name]) for name in amounts})


def _spread_days(days: pd.DataFrame) -> pd.DataFrame:
    hours = steps(days.index[0], days.index[-1] + DAY + HOUR, False)
    hours = hours[floor_days(hours).isin(days.index)]
    spread = _drop_missing_codes(days).reindex(floor_days(hours)).set_axis(hours)
    return spread.assign(**{name: spread[name] / 24 for name in AMOUNTS if name in spread})


def _fill_hours(readings: pd.DataFrame, every: int) -> pd.DataFrame:
    """States lie on a line between two readings; an amount is shared among the hours nearest to its reading."""
    hours = steps(readings.index[0], readings.index[-1] + (every // 2 + 1) * HOUR, False)
    nearest = readings.index.get_indexer(hours, method="nearest", tolerance=every * HOUR / 2)
    hours, nearest = hours[nearest >= 0], nearest[nearest >= 0]
    filled = _drop_missing_codes(readings).iloc[nearest].set_axis(hours)
    for name in readings.columns.intersection(AMOUNTS):
        filled[name] /= np.bincount(nearest)[nearest]
    for name in readings.columns.intersection(SMOOTH):
        if len(known := readings[name].dropna()):
            line = np.interp(to_numbers(hours), to_numbers(pd.DatetimeIndex(known.index)), known)
            filled[name] = np.where(filled[name].isna(), np.nan, line)
    return filled
