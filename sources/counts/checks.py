"""Checks of the result, whatever read it: whether numbers are counts of rides, and whether rows are trips."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..parsing.zones import MINUTE, MINUTES_A_DAY, QUARTER, to_numbers

FEWEST_ROWS = 24  # Fewer show no behaviour.
MOST_ROWS = 200_000
MOST_RIDES = 5_000_000  # In a typical row. The largest systems have a million or two in a day.
STEADY_SHARE = 0.02  # Standard deviation over mean. Air pressure stays under 1%, and chance alone moves counts more.
PRESSURE_HPA = (850, 1090)
TRUSTED_ROWS = 300  # Under a header that says what they are, fewer odd rows are believed.
RESET_DAILY = 0.8  # The share of rises less that of falls, in a running total that starts anew each day.
MONDAY = np.datetime64("2024-01-01")
NIGHT_SHARE = 0.4  # Of the mean hour, for the three quietest.


class Sample(NamedTuple):
    """The known values of a column's first rows, by time, one series after another."""

    values: np.ndarray
    times: np.ndarray

    @property
    def hours(self) -> np.ndarray:
        return self.times.astype("datetime64[us]", copy=False).view(np.int64) // (60 * MINUTE) % 24


def sample_counts(columns: Sequence[np.ndarray], times: np.ndarray, series: np.ndarray | None = None) -> list[Sample]:
    """One for each column."""
    rows = np.flatnonzero(~np.isnat(times[:MOST_ROWS]))
    rows = rows[np.lexsort((times[rows].view(np.int64), *(() if series is None else (series[rows],))))]
    times, samples = times[rows], [values[rows] for values in columns]
    return [
        Sample(own, times) if (known := ~np.isnan(own)).all() else Sample(own[known], times[known]) for own in samples
    ]


def find_count_fault(values: np.ndarray, trusted: bool) -> str | None:
    """Why a Sample's values cannot be counts, as a clause. They are `trusted` if their header says that they are."""
    if not len(values):
        return None
    typical, spread, steps = np.median(values), values.std(ddof=int(len(values) > 1)), np.diff(values)
    if typical > MOST_RIDES:
        return f"its values, such as {typical:,.0f}, are as large as ids"
    pressure = spread > 0 and any(PRESSURE_HPA[0] <= typical / scale <= PRESSURE_HPA[1] for scale in (1, 10, 100))
    if len(values) >= FEWEST_ROWS and spread < STEADY_SHARE * typical and (pressure or (not trusted and typical >= 50)):
        return f"its values stay near {typical:,.0f}, as an air pressure or an id does"
    moves = np.sign(steps[steps != 0])
    one_way = (drift := abs(moves.sum())) > RESET_DAILY * len(moves)
    one_way = one_way and (drift > 0.97 * len(moves) or len(np.unique(steps[steps > 0])) > FEWEST_ROWS)
    if len(moves) >= max(0.3 * len(values), TRUSTED_ROWS if trusted else FEWEST_ROWS) and one_way:
        return "its values nearly always rise, or fall, as a running total or a row's number does"
    return None


def behaves_like_counts(sample: Sample) -> bool:
    """Whether a column may be taken for a counter without a question: whole numbers that vary as rides do."""
    values, times = sample
    if ((values >= 0) & (values == np.floor(values))).sum() <= 0.8 * len(values) or find_count_fault(values, False):
        return False
    if min(len(values), values.sum()) < FEWEST_ROWS or not np.ptp(values):
        return True
    if np.ptp(values) <= 30:  # It may number the hours or the days.
        days, months = times.astype("datetime64[D]"), times.astype("datetime64[M]")
        parts = (
            sample.hours,
            (days - months).view(np.int64),
            months.view(np.int64) % 12,
            (days - MONDAY).view(np.int64) % 7,
        )
        if not np.ptp(values - np.array(parts), axis=1).all():
            return False
    if is_quiet_at_night(sample):
        return True
    low, high = np.quantile(values, [0.05, 0.95])
    return bool((values.max() > 4 and low <= 0.35 * high) or (high > 100 and not sample.hours.any()))


def is_quiet_at_night(sample: Sample, share: float = NIGHT_SHARE) -> bool:
    rows = np.bincount(hours := sample.hours)
    by_hour = np.sort(np.bincount(hours, sample.values)[rows > 0] / rows[rows > 0])
    return len(by_hour) > 20 and bool(by_hour[:3].mean() < share * by_hour.mean())


def find_trip_fault(times: pd.DatetimeIndex, stations: np.ndarray, trusted: bool) -> str | None:
    """Why these rows cannot be trips, as a clause. They are `trusted` if a layout, an id or the user says they are."""
    clock = to_numbers(times[:MOST_ROWS].tz_localize(None))
    if len(clock) >= 5 and (clock % (MINUTES_A_DAY * MINUTE) == 0).mean() > 0.9:
        return "the trips would all start at midnight, so their time of day is not known"
    if len(clock) >= FEWEST_ROWS and not (clock % QUARTER).any():
        alone = pd.MultiIndex.from_arrays([clock, stations[:MOST_ROWS]]).is_unique
        if not trusted or (alone and len(clock) >= TRUSTED_ROWS):
            return "the rows come at round times, as counts do and trips do not"
    return None
