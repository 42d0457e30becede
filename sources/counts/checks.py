"""Checks of the result, whatever read it: whether numbers are counts of rides, and whether rows are trips."""

import numpy as np
import pandas as pd

FEWEST_ROWS = 24  # Fewer show no behaviour.
MOST_ROWS = 200_000
MOST_RIDES = 5_000_000  # In a typical row. The largest systems have a million or two in a day.
STEADY_SHARE = 0.02  # Standard deviation over mean. Air pressure stays under 1%, and chance alone moves counts more.
PRESSURE_HPA = (850, 1090)
TRUSTED_RISING_ROWS = 300  # Under a header that says so, a shorter rise is believed.
NIGHT_SHARE = 0.4  # Of the mean hour, for the three quietest.


def find_count_fault(
    values: np.ndarray, times: np.ndarray, trusted: bool, series: np.ndarray | None = None
) -> str | None:
    """Why these numbers cannot be counts, as a clause. They are `trusted` if their header says that they are."""
    rows = np.flatnonzero(~np.isnan(values[:MOST_ROWS]) & ~np.isnat(times[:MOST_ROWS]))
    if not len(rows):
        return None
    rows = rows[np.lexsort((times[rows], *(() if series is None else (series[rows],))))]
    known, typical = values[rows], float(np.median(values[rows]))
    if typical > MOST_RIDES:
        return f"its values, such as {typical:,.0f}, are as large as ids"
    if len(known) < FEWEST_ROWS:
        return None
    pressure = known.std() > 0 and any(PRESSURE_HPA[0] <= typical / scale <= PRESSURE_HPA[1] for scale in (1, 10, 100))
    if known.std() < STEADY_SHARE * typical and (pressure or (not trusted and typical >= 50)):
        return f"its values stay near {typical:,.0f}, as an air pressure or an id does"
    steps = np.diff(known)
    if (
        max((steps >= 0).mean(), (steps <= 0).mean()) > 0.98
        and steps.astype(bool).mean() > 0.3
        and len(known) >= TRUSTED_RISING_ROWS * trusted
    ):
        return "its values only ever rise or fall, as a running total or a row's number does"
    return None


def behaves_like_counts(values: np.ndarray, times: np.ndarray) -> bool:
    """Whether a column may be taken for a counter without a question: whole numbers that vary as rides do."""
    rows = np.flatnonzero(~np.isnan(values[:MOST_ROWS]) & ~np.isnat(times[:MOST_ROWS]))
    known, clock = values[rows], pd.DatetimeIndex(times[rows])
    if not ((known >= 0) & (known % 1 == 0)).mean() > 0.8 or find_count_fault(values, times, trusted=False):
        return False
    if len(known) < FEWEST_ROWS or known.sum() < FEWEST_ROWS or not np.ptp(known):
        return True
    if any(
        len(set(known - part)) == 1 for part in (clock.hour, clock.day, clock.month, clock.day_of_week) if np.ptp(known)
    ):
        return False
    low, high = np.quantile(known, [0.05, 0.95])
    daily = not clock.hour.any()
    return is_quiet_at_night(values, times) or (known.max() > 4 and low <= 0.35 * high) or (daily and high > 100)


def is_quiet_at_night(values: np.ndarray, times: np.ndarray, share: float = NIGHT_SHARE) -> bool:
    by_hour = pd.Series(values[:MOST_ROWS]).groupby(pd.DatetimeIndex(times[:MOST_ROWS]).hour).mean().dropna()
    return len(by_hour) > 20 and by_hour.nsmallest(3).mean() < share * by_hour.mean()


def find_trip_fault(times: pd.DatetimeIndex, stations: np.ndarray, trusted: bool) -> str | None:
    """Why these rows cannot be trips, as a clause. They are `trusted` if a layout, an id or the user says they are."""
    clock = times[:MOST_ROWS].tz_localize(None)
    if len(clock) >= 5 and (clock == clock.normalize()).mean() > 0.9:
        return "the trips would all start at midnight, so their time of day is not known"
    if len(clock) >= FEWEST_ROWS and (clock == clock.floor("15min")).all():
        alone = not pd.DataFrame({"time": clock, "station": stations[:MOST_ROWS]}).duplicated().any()
        if not trusted or (alone and len(clock) >= TRUSTED_RISING_ROWS):
            return "the rows come at round times, as counts do and trips do not"
    return None
