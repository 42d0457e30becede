"""From trips to hourly counts. A log has no row for a quiet hour, so it takes care to tell zero from unknown."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.times import HOUR, midnight
from ..files import limits
from ..parsing.zones import MINUTES_AN_HOUR, to_numbers
from .count_table import FLAGS, NONE, PARTIAL

SILENT_DAYS = 7  # No weather stops a whole system for so long: a file is missing, or the system was shut.
WHOLE_MONTH_DAYS = 28
STRAGGLER_SHARE = 0.05  # Of a usual day. So few trips, in a month of their own, belong to another month's file.
UNLIKELY_TRIPS = 6  # Where so many were to be expected, none come by chance once in 400 times.
UNLIKELY_HOURS = 0.1  # Even a large system has a few silent minutes.
OPENING_DAYS = 7  # A station first used so soon after the log starts was there from the start.
CLOSING_DAYS = 28  # A station last used so long before the log ends has gone.
_MINUTE = 60_000_000  # Microseconds.


def count_trips(logs: Sequence[pd.DataFrame]) -> tuple[pd.DataFrame, int, list[str]]:
    """SheetCounts by the hour for the trips of all logs, how many trips were repeats, and notes."""
    labels = pd.Index(sorted(set().union(*(log["station"].cat.categories for log in logs))), dtype="str")
    start = midnight(min(log["datetime"].min() for log in logs))
    end = midnight(max(log["datetime"].max() for log in logs), 1)
    hours = pd.date_range(start, end - HOUR, freq="h", unit="us")
    if len(hours) * len(labels) > limits.STATION_HOURS:
        raise InputError(
            f"{len(labels):,} stations from {start:%Y-%m-%d} to {end:%Y-%m-%d} make {len(hours) * len(labels):,} "
            f"hours, and the limit is {limits.STATION_HOURS:,}. Give fewer years."
        )
    wall = hours.tz_localize(None)
    day_of = (wall.normalize() - wall[0].normalize()).days.to_numpy()
    months = (wall.year * 12 + wall.month).to_numpy()[np.searchsorted(day_of, np.arange(day_of[-1] + 1))]

    counts = np.zeros((len(hours), len(labels)), np.int32)
    covered = np.zeros(day_of[-1] + 1, bool)
    busy = np.zeros((len(hours), MINUTES_AN_HOUR), bool)  # The minutes in which a trip starts.
    repeats = 0
    for log, fresh in zip(logs, _find_fresh(logs), strict=True):
        minute = (to_numbers(pd.DatetimeIndex(log["datetime"])) - to_numbers(hours[:1])[0]) // _MINUTE
        busy.reshape(-1)[minute] = True
        hour = minute // MINUTES_AN_HOUR
        covered |= _find_days(np.bincount(day_of, np.bincount(hour, minlength=len(hours))), months)
        cells = hour * len(labels) + labels.get_indexer(log["station"].cat.categories)[log["station"].cat.codes]
        np.add.at(counts.reshape(-1), cells if fresh.all() else cells[fresh], np.int32(1))
        repeats += len(log) - int(fresh.sum())

    known = _find_hours(counts.sum(axis=1), covered, day_of, wall.hour.to_numpy(), busy)
    present = (known[:, None] & _find_open(counts, day_of)) | (counts > 0)
    hour, station = np.nonzero(present)
    table = {
        "datetime": hours[hour],
        "station": pd.Categorical.from_codes(station, labels, validate=False),
        "count": counts[present].astype(np.int64),
        "flag": pd.Categorical.from_codes(np.where(known, NONE, PARTIAL).astype(np.int8)[hour], FLAGS),
        "minutes": np.full(len(hour), MINUTES_AN_HOUR, np.int16),
    }
    days = wall.normalize().unique()
    notes = [
        f"no trip file covers {days[first]:%Y-%m-%d} to {days[stop - 1]:%Y-%m-%d}: those days are unknown, not zero"
        for first, stop in _list_runs(~covered)
        if first > 0 and stop < len(covered)
    ]
    return pd.DataFrame(table, copy=False), repeats, notes


def _find_fresh(logs: Sequence[pd.DataFrame]) -> list[np.ndarray]:
    """For each log, the trips that neither an earlier row nor an earlier log has. Only shared minutes are compared."""
    minutes = [to_numbers(pd.DatetimeIndex(log["datetime"])) for log in logs]
    spans = [(times.min() - _MINUTE, times.max() + _MINUTE) for times in minutes]
    prints = [log["fingerprint"].to_numpy() for log in logs]
    found = []
    for place, (own, (first, last)) in enumerate(zip(prints, spans, strict=True)):
        ordered = np.sort(own)
        fresh = (
            ~pd.Series(own).duplicated().to_numpy() if (ordered[1:] == ordered[:-1]).any() else np.ones(len(own), bool)
        )
        for other, (start, end) in enumerate(spans[:place]):
            if start <= last and first <= end:
                shared = np.flatnonzero((minutes[place] >= start) & (minutes[place] <= end))
                theirs = prints[other][(minutes[other] >= first) & (minutes[other] <= last)]
                fresh[shared] &= ~pd.Series(own[shared]).isin(theirs).to_numpy()
        found.append(fresh)
    return found


def _list_runs(mask: np.ndarray) -> np.ndarray:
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
    for first, stop in _list_runs(~covered):
        by_chance = stop - first < WHOLE_MONTH_DAYS and (stop - first) * rate < UNLIKELY_TRIPS
        if first > 0 and stop < len(covered) and (stop - first < SILENT_DAYS or by_chance):
            covered[first:stop] = True
    return covered


def _find_hours(
    trips: np.ndarray, covered: np.ndarray, day_of: np.ndarray, clock: np.ndarray, busy: np.ndarray
) -> np.ndarray:
    """The hours that are wholly covered: those of covered days, less the rest of a day on which the export stops."""
    known = covered[day_of]
    profile = np.bincount(clock[known], trips[known], 24) / max(covered.sum(), 1)
    if covered.sum() < 3:  # Too few days to tell a quiet evening from a missing one.
        profile = np.full(24, trips[trips > 0].mean())
    for first, stop in _list_runs(covered):
        for day, direction in ((first, -1), (stop - 1, 1)):
            hours = np.flatnonzero(day_of == day)[::direction]
            edge = np.flatnonzero(trips[hours])[-1]
            silent = np.r_[busy[hours[edge], ::-direction].argmax() / MINUTES_AN_HOUR, np.ones(len(hours) - edge - 1)]
            level = trips[hours].sum() / max(profile[clock[hours[: edge + 1]]].sum(), 1)
            expected = min(level, 1) * silent @ profile[clock[hours[edge:]]]
            if expected > UNLIKELY_TRIPS and silent.sum() > UNLIKELY_HOURS:
                known[hours[edge + (silent[0] <= UNLIKELY_HOURS) :]] = False
    return known


def _find_open(counts: np.ndarray, day_of: np.ndarray) -> np.ndarray:
    """Hours by stations: from the day of each one's first trip to that of its last."""
    used = counts > 0
    first, last = day_of[used.argmax(axis=0)], day_of[len(used) - 1 - used[::-1].argmax(axis=0)]
    first = np.where(first < OPENING_DAYS, 0, first)
    last = np.where(day_of[-1] - last < CLOSING_DAYS, day_of[-1], last)
    return (day_of[:, None] >= first) & (day_of[:, None] <= last) & used.any(axis=0)
