"""Localise naive timestamps, across clock changes, and round them to local hours and days."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.times import HOUR, find_step_starts, localize
from .cells import FEW
from .dates import Clock

MINUTES_AN_HOUR, MINUTES_A_DAY = 60, 1440
MINUTE = 60_000_000  # Microseconds.
QUARTER = 15 * MINUTE
NAT = np.iinfo(np.int64).min  # No time, as a number.


@dataclass(frozen=True)
class Stamps:
    """Row `i` is at `times[codes[i]]`. Times carry a zone if one is known, and may repeat."""

    codes: np.ndarray
    times: pd.DatetimeIndex
    # For each time: it was moved onto another, from which it is still distinct. So their counts add up.
    moved: np.ndarray
    # For each time: the clock showed it twice, and nothing says which is meant. It stands for the first.
    repeated: np.ndarray


def place_clock(clock: Clock, zone: str | None, written_in: str | None = None) -> Stamps:
    """Instants in `zone`; without one, the clock as it is. Times that state no offset are `written_in` a zone."""
    wall = pd.DatetimeIndex(clock.wall, copy=False)
    nowhere = np.zeros(len(wall), bool)
    offsets = np.broadcast_to(np.nan, len(wall)) if clock.offsets is None else clock.offsets
    if zone is None:
        known = pd.Series(offsets).groupby(clock.wall).transform("max") if clock.offsets is not None else offsets
        return Stamps(clock.codes, wall, offsets < np.asarray(known), nowhere)

    # Clocks change on the quarter hour, and a million trips start in a few thousand of those.
    places, quarters = pd.factorize(to_numbers(wall) // QUARTER, size_hint=FEW)
    shown = pd.DatetimeIndex(np.where(quarters == NAT // QUARTER, NAT, quarters * QUARTER).view("datetime64[us]"))
    times = shown.tz_localize(written_in or zone, ambiguous="NaT", nonexistent="NaT")
    instants = clock.wall + (times.to_numpy("datetime64[us]") - shown.to_numpy())[places]
    moved, repeated = nowhere.copy(), nowhere.copy()
    if len(odd := np.flatnonzero(np.logical_and(times.isna(), shown.notna())[places] & np.isnan(offsets))):
        first = wall[odd].tz_localize(written_in or zone, ambiguous=np.ones(len(odd), bool), nonexistent=HOUR)
        instants[odd] = first.to_numpy("datetime64[us]")
        moved[odd] = first.tz_localize(None) != wall[odd]
        repeated[odd] = ~moved[odd]
    stated = np.flatnonzero(~np.isnan(offsets))
    instants[stated] = clock.wall[stated] - offsets[stated].astype("timedelta64[s]")
    return Stamps(clock.codes, from_numbers(instants.view(np.int64), zone), moved, repeated)


def split_repeated_hour(stamps: Stamps, series: np.ndarray, read_values: Callable[[np.ndarray], np.ndarray]) -> Stamps:
    """Where a series has two rows for a time of the repeated autumn hour, the later is an hour after the earlier.

    `read_values` gives what some rows say. Rows that say the same may be copies, as they are if the hours on both sides
    have as many.
    """
    if not stamps.repeated.any() or not len(rows := np.flatnonzero(stamps.repeated[stamps.codes])):
        return stamps
    twice = stamps.times[stamps.repeated]
    beside = np.flatnonzero(stamps.times.isin((twice - HOUR).append(twice + 2 * HOUR))[stamps.codes])
    copies = Counter(zip(series[beside], stamps.times[stamps.codes[beside]], strict=True))
    sample = stamps.times[stamps.codes[:: max(1, len(stamps.codes) // 1000)]].dropna()
    rows = rows[::-1] if np.sign(np.diff(to_numbers(sample))).sum() < 0 else rows  # The newest may come first.
    table = pd.DataFrame({"series": series[rows], "time": stamps.times[stamps.codes[rows]], "says": read_values(rows)})
    later: list[int] = []
    for _, own in table.set_axis(rows).groupby(["series", "time"]):
        one, time, says = own.iloc[0]
        usual = min(filter(None, (copies[one, time - HOUR], copies[one, time + 2 * HOUR])), default=1)
        later += own.index[own["says"] != says].tolist() or own.index[usual:][-1:].tolist()
    codes = stamps.codes.copy()
    codes[later] = len(stamps.times) + np.arange(len(later))
    times = pd.DatetimeIndex(stamps.times.append(stamps.times[stamps.codes[later]] + HOUR))
    return Stamps(codes, times, *(np.pad(mask, (0, len(later))) for mask in (stamps.moved, stamps.repeated)))


def floor_hours(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The start of each local hour, which in India is half past in UTC."""
    wall = times.tz_localize(None)
    return pd.DatetimeIndex(times - (wall - wall.floor("h")))


def floor_days(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    return localize(times.tz_localize(None).normalize(), times.tz)


def to_numbers(times: pd.DatetimeIndex) -> np.ndarray:
    """Microseconds since 1970."""
    return np.asarray((times if times.unit == "us" else times.as_unit("us")).array.view(np.int64))


def from_numbers(numbers: np.ndarray, zone: object) -> pd.DatetimeIndex:
    kind = "datetime64[us]" if zone is None else pd.DatetimeTZDtype("us", zone)  # pyright: ignore[reportArgumentType]
    return pd.DatetimeIndex(numbers.astype(np.int64, copy=False), dtype=kind, copy=False)


def rank_times(times: pd.DatetimeIndex | pd.Series) -> tuple[np.ndarray, pd.DatetimeIndex]:
    """Each time's place among the distinct times, and those, in order."""
    index = pd.DatetimeIndex(times, copy=False)
    starts = find_step_starts(index)
    codes, distinct = pd.factorize(to_numbers(index)[starts], sort=True, size_hint=FEW)
    return codes.astype(np.int32).repeat(np.diff(starts, append=len(index))), from_numbers(distinct, index.tz)


def measure_step(times: pd.DatetimeIndex) -> int:
    """The commonest gap between distinct times, in minutes. It is 0 if there is only one time."""
    gaps = np.round(np.diff(_list_distinct(times)) / MINUTE)
    distinct, counts = np.unique(gaps[gaps > 0], return_counts=True)
    step = int(distinct[counts.argmax()]) if len(distinct) else 0
    return MINUTES_A_DAY if abs(step - MINUTES_A_DAY) <= MINUTES_AN_HOUR else step


def is_on_grid(times: pd.DatetimeIndex) -> bool:
    """Whether the times are those of readings, which come at round or evenly spaced minutes, unlike those of trips."""
    minutes = np.round(_list_distinct(times) / MINUTE)
    gaps = np.diff(minutes, append=minutes[-1:] + 1)
    return bool(
        (minutes % 5 == 0).mean() >= 0.8 or (gaps == 1).all() or (gaps == max(np.median(gaps), 30)).mean() > 0.5
    )


def is_hourly(times: pd.DatetimeIndex) -> bool:
    """Whether the times are whole local hours, most of them one after another."""
    hour = MINUTES_AN_HOUR * MINUTE
    return measure_step(times) == MINUTES_AN_HOUR and not (to_numbers(times.tz_localize(None)) % hour).any()


def _list_distinct(times: pd.DatetimeIndex) -> np.ndarray:
    numbers = np.sort(pd.unique(to_numbers(times)))
    return numbers[numbers != NAT]
