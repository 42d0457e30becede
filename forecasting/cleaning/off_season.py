"""Find the weeks in which the whole system was shut, as a seasonal one is in winter but for a few test rides."""

from dataclasses import dataclass

import numpy as np

from ..grid import find_nth_largest, mark_any

CLOSED_AFTER_DAYS = 14  # Most repairs take less; what is silent for longer seldom returns within a week.
BUSY_DAYS = 14  # The yardstick is the busiest day but so many, which a few faulty days cannot set.
IDLE_SYSTEM_SHARE = 0.03  # Of the system's busy day. An open system's worst winter weeks have about a tenth.
IDLE_STATION_SHARE, TEST_RIDES = 0.1, 3  # Most stations must be idle too: below that share, or with so few rides.
MAX_TRIAL_DAYS = 2  # So many busier days in a row do not end an off-season, if it then goes on.
MIN_IDLE_SHARE = 0.9  # Of an off-season's days. A system that is busy on one day a week has fewer.
MIN_OPEN_DAYS, MIN_BUSY_RIDES = 7, 5  # A system must have had such days before it can be called shut.
MIN_IDLE_DAYS = 3  # With fewer, a history that ends after a hole says too little.


@dataclass(frozen=True)
class OffSeason:
    days: np.ndarray  # Whether each day lies in one.
    ongoing: bool  # Whether the counts end in one.


def find_off_season(counts: np.ndarray) -> OffSeason:
    """`counts` is days by slots by stations, and NaN where unknown. Days without rows may lie between the idle ones."""
    seen = np.isfinite(counts)
    reporting, rides = mark_any(seen, 1), counts.sum(axis=1, where=seen)
    days = np.flatnonzero(reporting.any(axis=1))
    total = rides.sum(axis=1, keepdims=True)
    idle_stations = reporting & (
        rides <= np.maximum(IDLE_STATION_SHARE * find_nth_largest(rides, BUSY_DAYS), TEST_RIDES)
    )
    idle = total[:, 0] < IDLE_SYSTEM_SHARE * find_nth_largest(total, BUSY_DAYS)
    idle &= 2 * idle_stations.sum(axis=1) > reporting.sum(axis=1)
    idle &= (total >= MIN_BUSY_RIDES).sum() >= MIN_OPEN_DAYS

    places, shut, ongoing = np.flatnonzero(idle[days]), np.zeros(len(counts), bool), False
    for run in np.split(places, np.flatnonzero(np.diff(places) > MAX_TRIAL_DAYS + 1) + 1):
        if not len(run) or len(run) < MIN_IDLE_SHARE * (run[-1] - run[0] + 1):
            continue
        at_end = bool(run[-1] == len(days) - 1)
        first = days[run[0] - 1] + 1 if run[0] and not at_end else days[run[0]]
        last = days[-1] if at_end else days[run[-1] + 1] - 1
        if last - first + 1 >= CLOSED_AFTER_DAYS and (len(run) >= MIN_IDLE_DAYS or not at_end):
            shut[first : last + 1], ongoing = True, at_end
    return OffSeason(shut, ongoing)
