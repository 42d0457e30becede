"""Which hours a source without zeros covers. A trip log has no row for a quiet hour, and nor has a `GROUP BY`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.times import midnight, steps
from ..files import limits
from ..parsing.cells import find_labels, list_labels
from ..parsing.zones import MINUTE, MINUTES_AN_HOUR, to_numbers
from .arrivals import Arrivals
from .contents import SheetContents
from .count_table import FLAGS, NONE, PARTIAL

SILENT_DAYS = 7  # No weather stops a whole system for so long: a file is missing, or the system was shut.
WHOLE_MONTH_DAYS = 28
STRAGGLER_SHARE = 0.05  # Of a usual day. So few trips, in a month of their own, belong to another month's file.
UNLIKELY_TRIPS = 6  # Where so many were to be expected, none come by chance once in 400 times.
UNLIKELY_HOURS = 0.1  # Even a large system has a few silent minutes.
OPENING_DAYS = 7  # A station first used so soon after the log starts was there from the start.
CLOSING_DAYS = 28  # A station last used so long before the log ends has gone.


class Calendar:
    """Every hour or day of the local days from `first` to `last`."""

    def __init__(self, first: pd.Timestamp, last: pd.Timestamp, daily: bool, stations: int, rows: int) -> None:
        self.times = steps(midnight(first), midnight(last, 1), daily)
        self.wall = self.times.tz_localize(None)
        self.day = (self.wall.normalize() - self.wall[0].normalize()).days.to_numpy()
        self.hour, size = self.wall.hour.to_numpy(), len(self.times) * stations
        if size > (most := min(limits.STATION_HOURS, max(limits.SPARSE_STATION_HOURS, rows * limits.STEPS_A_ROW))):
            grid = f"{stations:,} stations from {first:%Y-%m-%d} to {last:%Y-%m-%d} make {size:,} steps"
            raise InputError(f"{grid}, and the limit for {rows:,} rows is {most:,}. Give fewer years or stations.")


def count_trips(
    logs: Sequence[SheetContents], fresh: Sequence[pd.DataFrame], notes: list[str], cautions: list[str]
) -> pd.DataFrame:
    """SheetCounts by the hour of the `fresh` trips, over the days that the `logs` cover. Each gap gets a caution."""
    labels = list_labels(log.rides["station"].array for log in logs)
    ends = min(log.first for log in logs), max(log.last for log in logs)
    calendar = Calendar(*ends, False, len(labels), sum(len(log.rides) for log in logs))
    hours, day = calendar.times, calendar.day
    months = (calendar.wall.year * 12 + calendar.wall.month).to_numpy()[np.searchsorted(day, np.arange(day[-1] + 1))]

    counts, covered = np.zeros((len(hours), len(labels)), np.int32), np.zeros(day[-1] + 1, bool)
    busy = np.zeros((len(hours), MINUTES_AN_HOUR), bool)  # The minutes in which a trip starts.
    arrivals = Arrivals(labels, day)
    for log, trips in zip(logs, fresh, strict=True):
        minute = (to_numbers(pd.DatetimeIndex(log.times, copy=False)) - to_numbers(hours)[0]) // MINUTE
        busy.reshape(-1)[minute] = True
        hour = minute // MINUTES_AN_HOUR
        covered |= (days := _find_days(np.bincount(day[hour], minlength=len(covered)), months))
        rows, own = slice(None) if trips is log.rides else trips.index, trips["station"].array
        arrivals.add(trips, minute[rows], days)
        np.add.at(counts.reshape(-1), hour[rows] * len(labels) + find_labels(own, labels), np.int32(1))

    known = find_covered_hours(counts.sum(axis=1), covered, calendar, busy | ~busy[:, 1:].any())
    given = (known[:, None] & find_open_stations(counts > 0, day)) | (counts > 0)
    hour = np.arange(len(hours), dtype=np.int32).repeat(given.sum(axis=1))
    station = np.broadcast_to(np.arange(len(labels), dtype=np.int16), given.shape)[given]
    table = {
        "datetime": hours[hour],
        "station": pd.Categorical.from_codes(station, labels, validate=False),
        "count": counts[given].astype(np.int64),
        "flag": pd.Categorical.from_codes(np.where(known, NONE, PARTIAL).astype(np.int8)[hour], FLAGS),
        "minutes": np.full(len(hour), MINUTES_AN_HOUR, np.int16),
        "arrivals": arrivals.take(given, notes, cautions),
    }
    for first, stop in find_true_runs(~covered):
        if first > 0 and stop < len(covered):
            days = " to ".join(hours[np.searchsorted(day, [first, stop - 1])].strftime("%Y-%m-%d"))
            cautions.append(f"no trip file covers {days}: those days are unknown, not zero")
    return pd.DataFrame(table, copy=False)


def find_true_runs(mask: np.ndarray) -> np.ndarray:
    """The start and the end of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _find_days(trips: np.ndarray, months: np.ndarray) -> np.ndarray:
    """The days that one log covers, from its trips on each."""
    active = np.flatnonzero(trips)
    usual = np.median(np.repeat(trips[active], np.ceil(100 * trips[active] / trips.max()).astype(int)))
    months = months - months[0]
    in_month, days_in_month = np.bincount(months, trips), np.bincount(months, trips > 0)
    stragglers = (in_month <= np.maximum(STRAGGLER_SHARE * usual * days_in_month, usual > 2)) & (days_in_month <= 7)
    rate = trips.sum() / (active[-1] - active[0] + 1)
    covered = (trips > 0) & ~stragglers[months]
    for first, stop in find_true_runs(~covered):
        by_chance = stop - first < WHOLE_MONTH_DAYS and (stop - first) * rate < UNLIKELY_TRIPS
        if first > 0 and stop < len(covered) and (stop - first < SILENT_DAYS or by_chance):
            covered[first:stop] = True
    return covered


def find_covered_hours(trips: np.ndarray, covered: np.ndarray, calendar: Calendar, busy: np.ndarray) -> np.ndarray:
    """The hours that are wholly covered: those of covered days, less the rest of a day on which the export stops."""
    day_of, clock, known = calendar.day, calendar.hour, covered[calendar.day]
    profile = np.bincount(clock[known], trips[known], 24) / max(covered.sum(), 1)
    if covered.sum() < 3:  # Too few days to tell a quiet evening from a missing one.
        profile = np.full(24, trips[trips > 0].mean())
    for first, stop in find_true_runs(covered):
        for day, direction in ((first, -1), (stop - 1, 1)):
            hours = np.flatnonzero(day_of == day)[::direction]
            edge = np.flatnonzero(trips[hours])[-1]
            silent = np.r_[busy[hours[edge], ::-direction].argmax() / MINUTES_AN_HOUR, np.ones(len(hours) - edge - 1)]
            level = trips[hours].sum() / max(profile[clock[hours[: edge + 1]]].sum(), 1)
            expected = min(level, 1) * silent @ profile[clock[hours[edge:]]]
            if expected > UNLIKELY_TRIPS and silent.sum() > UNLIKELY_HOURS:
                known[hours[edge + (silent[0] <= UNLIKELY_HOURS) :]] = False
    return known


def find_open_stations(used: np.ndarray, day_of: np.ndarray) -> np.ndarray:
    """Hours by stations: from the day of each one's first use to that of its last."""
    first, last = day_of[used.argmax(axis=0)], day_of[len(used) - 1 - used[::-1].argmax(axis=0)]
    first = np.where(first < OPENING_DAYS, 0, first)
    last = np.where(day_of[-1] - last < CLOSING_DAYS, day_of[-1], last)
    return (day_of[:, None] >= first) & (day_of[:, None] <= last) & used.any(axis=0)
