"""What the rows that a table of counts leaves out mean: quiet hours, hours in which the system is shut, or nothing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..parsing.zones import to_numbers
from .count_table import CLOSED, FLAGS, NONE
from .coverage import Calendar, find_covered_hours, find_open_stations

QUIET_RIDES = 15  # Expected in the typical absent row. With more, absent rows are gaps.
BUSY_RIDES = 50  # Expected in one step. Even a downpour leaves some of so many.
QUIETER_SHARE = 0.6  # Of the rides expected in the given rows. Gaps fall on busy and quiet hours alike.
RARE_RIDES = 3  # Where so few are expected at all hours, a table without a zero has left them out.
FEWEST_GAPS, MANY_GAPS = 5, 20
SHUT_DAYS, SHUT_WEEKS = 5, 2  # For so long an hour of the day, or of the week, must never appear.
MEND = "--absent-rows unknown overrules that"


def fill_absent_rows(
    counts: pd.DataFrame, daily: bool, setting: str | None, without_zeros: Sequence[tuple[pd.Timestamp, pd.Timestamp]]
) -> tuple[pd.DataFrame, list[str]]:
    """Counts with the zeros that are implied, and what was concluded. Only the spans `without_zeros` can imply any."""
    labels = counts["station"].cat.categories
    calendar = Calendar(counts["datetime"].iloc[0], counts["datetime"].iloc[-1], daily, len(labels), len(counts))
    times, day = calendar.times, calendar.day
    if setting == "unknown" or len(counts) == len(times) * len(labels):
        return counts, []
    step = np.searchsorted(to_numbers(times), to_numbers(pd.DatetimeIndex(counts["datetime"])))
    seen = np.bincount(step, minlength=len(times)) > 0
    covered = np.bincount(day, seen) > 0
    never, never_in_week = _find_shut_steps(calendar, seen, covered)
    eligible = np.zeros(len(times))
    for first, last in without_zeros:
        eligible[times.searchsorted(first) : times.searchsorted(last, "right")] = 1
    eligible = (np.bincount(day, eligible) > 0)[day] | (setting == "zero")
    if not (eligible.any() or never_in_week.any()):
        return counts, []

    rides, given = np.zeros((len(times), len(labels)), np.float32), np.zeros((len(times), len(labels)), bool)
    rides[step, counts["station"].cat.codes], given[step, counts["station"].cat.codes] = counts["count"], True
    absent = find_open_stations(given, day) & ~given
    known = covered[day]
    if not daily and (np.bincount(day, rides.sum(axis=1)) > 0)[covered].all():  # An export may stop within a day.
        known = find_covered_hours(rides.sum(axis=1), covered, calendar, np.ones((len(times), 1), bool))
    quiet = _find_quiet_cells(rides, given, absent & (known & eligible & ~never)[:, None], calendar, setting == "zero")
    shut = absent & (never if quiet.any() else never_in_week)[:, None]
    step, station = np.nonzero(quiet | shut)
    if not len(step):
        return counts, []
    notes = {
        f"no row has a zero, so {quiet.sum():,} absent rows are taken for zeros; {MEND}": quiet.any() and not setting,
        f"{shut.sum():,} rows of hours or weekdays that never appear are taken for closed; {MEND}": shut.any(),
    }
    zeros = pd.DataFrame({"datetime": times[step], "station": pd.Categorical.from_codes(station, labels), "count": 0})
    zeros["flag"] = pd.Categorical.from_codes(np.where(shut[step, station], CLOSED, NONE), FLAGS)
    if "arrivals" in counts:  # They are unknown where the nearest day with rows does not tell them.
        told = counts["arrivals"].notna().groupby(counts["datetime"].dt.tz_localize(None).dt.normalize()).any()
        told = told.reindex(calendar.wall.normalize(), method="nearest").to_numpy(bool)
        zeros["arrivals"] = np.where(told[step], 0, np.nan).astype(np.float32)
    filled = pd.concat([counts.assign(implied=False), zeros.assign(implied=True)])
    return filled.sort_values(["datetime", "station"], ignore_index=True), [note for note in notes if notes[note]]


def _find_shut_steps(calendar: Calendar, seen: np.ndarray, covered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps of hours of the day or weekdays that never appear; and with them, such hours of the week."""
    weekday, week = calendar.wall.day_of_week.to_numpy(), (calendar.day + calendar.wall[0].day_of_week) // 7
    in_week = (np.bincount(week, seen) > 0)[week]

    def never(slot: np.ndarray, chances: np.ndarray, fewest: int) -> np.ndarray:
        return ((np.bincount(slot, seen) == 0) & (np.bincount(slot, chances) >= fewest))[slot] & chances

    hours = never(calendar.hour, covered[calendar.day], SHUT_DAYS)
    days = never(weekday, in_week, SHUT_WEEKS * len(seen) // len(covered))
    return hours | days, hours | days | never(weekday * 24 + calendar.hour, covered[calendar.day], SHUT_WEEKS)


def _find_quiet_cells(
    rides: np.ndarray, given: np.ndarray, absent: np.ndarray, calendar: Calendar, told: bool
) -> np.ndarray:
    """The `absent` cells that are zeros. They are none, unless they fall where few rides are expected."""
    if told or not absent.any():
        return absent
    possible = pd.DataFrame(np.where(given | absent, rides, np.nan))
    expected = possible.groupby(calendar.hour).transform("mean").fillna(0).to_numpy(np.float32)
    usual = np.bincount(calendar.day, (expected * (given | absent)).sum(axis=1))
    expected = expected * (np.bincount(calendar.day, rides.sum(axis=1)) / np.maximum(usual, 1))[calendar.day, None]
    gaps, typical = (absent[1:] & ~absent[:-1]).sum(), np.median(expected[absent])
    quieter = gaps >= FEWEST_GAPS and expected[absent].mean() < QUIETER_SHARE * expected[given].mean()
    if not (typical <= QUIET_RIDES and (quieter or (gaps >= MANY_GAPS and typical <= RARE_RIDES))):
        return absent & False
    # A busy hour has a gap, and so has a busy station without a row on a day on which the others had their rides.
    found, due = (pd.DataFrame(cells).groupby(calendar.day).sum().to_numpy() for cells in (rides, expected))
    return absent & (expected <= BUSY_RIDES) & ((found > 0) | (due <= QUIET_RIDES))[calendar.day]
