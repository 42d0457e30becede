"""The `expose` stage: put the Availability on the Counts, unless the rides contradict it.

Status on another clock or under other ids would pass for hidden demand. It gives itself away by the rides that start
at stations which it calls empty. Arrays are days by slots by stations, and NaN where unknown.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..schemas.findings import Finding
from ..schemas.times import convert_times, is_daily
from .grid import EMPTY_SHARE, HOURS_A_DAY, Grid, find_cells, find_stations, locate_counts, mark_usable
from .models.auto.exposure import RIDES_BY_SHARE, estimate_rates

# Of the rides that a station has with bikes. Between hourly reports, a busy one's returns can serve half of them.
MAX_SHARE_WHILE_EMPTY = 0.6
SPARE_RIDES = 20  # On top of that, for chance.
MOSTLY_WRONG = 0.25  # Of the rides. If the stations in doubt have more, the fault is the feed's and none is trusted.
WORTH_A_FINDING = 0.1  # Of the rides in the steps with status. Less is a valet station or a bad day of the feed.
SHUT_SHARE = 0.15  # An hour of the day with less, over all stations and days, is one in which the system is shut.
MAX_SHIFT_HOURS, SHIFT_GAIN = 12, 1.5  # Status is on another clock if moving it cuts such rides by this factor.
SHIFT_SAMPLE = 200_000  # Cells, which show a shift as well as millions do.
NAMES_SHOWN = 3


@dataclass(frozen=True)
class Exposed:
    counts: pd.DataFrame  # Counts
    notes: tuple[str, ...]
    findings: tuple[Finding, ...] = ()


def expose_counts(counts: pd.DataFrame, availability: pd.DataFrame) -> Exposed:
    """Counts with `with_bike`, and `with_dock` if they have arrivals. Their old shares stay where none is new."""
    if counts.empty or availability.empty or "station" not in counts:
        return Exposed(counts, ("the status covers no station's counts, so the model learns rides as they were",))
    slots = 1 if is_daily(counts["datetime"]) else HOURS_A_DAY
    cells, places, stations = locate_counts(counts, slots)
    status_cells = find_cells(convert_times(availability["datetime"], counts["datetime"].dt.tz), slots)
    status_places, grid = find_stations(availability["station"], stations), Grid.around(status_cells, slots)
    rows = slice(*np.searchsorted(cells, [grid.first_cell, grid.first_cell + grid.days * slots]))
    cells, places, usable = cells[rows], places[rows], mark_usable(counts[rows])
    notes, findings = [], []
    for name, column in RIDES_BY_SHARE.items():
        if column not in counts:
            continue
        rides = grid.lay_out(cells, places, len(stations), np.where(usable, counts[column][rows], np.nan))
        shares = grid.lay_out(status_cells, status_places, len(stations), availability[name].to_numpy())
        shares, doubt, lost = _judge(rides, _drop_shut_hours(_carry_forward(rides, shares)), stations, name)
        notes += [f"{doubt}; that status is not learnt from"] * bool(doubt)
        if lost >= WORTH_A_FINDING and not findings:
            findings.append(_describe_contradiction(doubt))
        given = shares.reshape(-1, len(stations))[cells - grid.first_cell, places]
        if np.isfinite(given).any():
            values = counts[name].to_numpy(copy=True) if name in counts else np.full(len(counts), np.nan, np.float32)
            values[rows] = np.where(np.isfinite(given), given, values[rows])
            counts = counts.assign(**{name: values})
        if name in counts:
            known, lacking = counts[name].notna().mean(), 1 - counts[name].mean()
            thing = name.removeprefix("with_")
            notes.append(
                f"status for {known:.0%} of the counts; estimated share of that time without a {thing}: {lacking:.1%}"
            )
    return Exposed(counts, tuple(notes) or ("the status covers none of the counts yet",), tuple(findings))


def _carry_forward(rides: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A station that was empty or stocked stays so while it has no ride and only the others report.

    Status that comes only on change has no row for it then.
    """
    steps, state = shares.reshape(-1, shares.shape[2]).copy(), np.full(shares.shape[2], np.nan, np.float32)
    for step, riding in zip(steps, rides.reshape(steps.shape) > 0, strict=True):
        silent = np.isnan(step)
        state = np.where(silent, state, step)
        state[(silent & riding) | ((state > 0) & (state < 1))] = np.nan
        if not silent.all():
            step[silent] = state[silent]
    return steps.reshape(shares.shape)


def _drop_shut_hours(shares: np.ndarray) -> np.ndarray:
    """A system that does not rent at night hides no demand that bikes could meet."""
    known = np.isfinite(shares)
    shut = shares.sum(axis=(0, 2), where=known) < SHUT_SHARE * known.sum(axis=(0, 2))
    return np.where(shut[:, None] & ~shut.all(), np.nan, shares)


def _judge(rides: np.ndarray, shares: np.ndarray, stations: list[str], name: str) -> tuple[np.ndarray, str, float]:
    """The shares that the rides bear out, what is wrong with the others, and the part of the rides in those."""
    known = np.isfinite(rides) & np.isfinite(shares)
    empty, counted = known & (shares < EMPTY_SHARE), np.where(known, rides, 0)
    if not (seen := counted * empty).any():
        return shares, "", 0
    rates = estimate_rates(rides, shares, ~empty)
    fault = f"by the status, too many rides {'start at empty' if name == 'with_bike' else 'end at full'} stations"
    if hours := _find_shift(counted, rates, shares):
        way = f"{abs(hours)} hour{'s' * (abs(hours) > 1)} {'later' if hours > 0 else 'earlier'}"
        return shares * np.nan, f"{fault}, and it would fit better if it were {way}", 1
    by_day = (seen - MAX_SHARE_WHILE_EMPTY * rates * empty).sum(axis=1)
    wrong_days = by_day.sum(axis=1) > SPARE_RIDES
    wrong_stations = by_day[~wrong_days].sum(axis=0) > SPARE_RIDES
    wrong, daily_rides = wrong_days[:, None] | wrong_stations, counted.sum(axis=1)
    if (
        daily_rides[:, wrong_stations].sum() > MOSTLY_WRONG * daily_rides.sum()
        or daily_rides[wrong_days].sum() > daily_rides.sum() / 2
    ):
        return shares * np.nan, f"{fault}, all over the system", 1
    names = [stations[place] for place in np.flatnonzero(wrong_stations)]
    more = f" and {len(names) - NAMES_SHOWN:,} more" * (len(names) > NAMES_SHOWN)
    days = f"on {wrong_days.sum():,} of its {np.count_nonzero(daily_rides.sum(axis=1)):,} days"
    where = [days] * bool(wrong_days.any()) + [f"at {', '.join(names[:NAMES_SHOWN])}{more}"] * bool(names)
    doubt = f"{fault}, {' and '.join(where)}" if where else ""
    return np.where(wrong[:, None], np.nan, shares), doubt, float(daily_rides[wrong].sum() / daily_rides.sum())


def _find_shift(rides: np.ndarray, rates: np.ndarray, shares: np.ndarray) -> int:
    """The hours by which the status must move to fit the rides far better, or 0."""
    if rides.shape[1] == 1:
        return 0
    stride = 1 + rides.size // SHIFT_SAMPLE
    rides, rates, shares = (
        each[:, :, ::stride].reshape(len(each) * HOURS_A_DAY, -1) for each in (rides, rates, shares)
    )
    shifts = np.arange(-MAX_SHIFT_HOURS, MAX_SHIFT_HOURS + 1)
    empties = (np.roll(shares < EMPTY_SHARE, shift, axis=0) for shift in shifts)
    misfits = np.array([(rides[at].sum() + SPARE_RIDES) / (rates[at].sum() + SPARE_RIDES) for at in empties])
    return int(shifts[misfits.argmin()]) if SHIFT_GAIN * misfits.min() < misfits[MAX_SHIFT_HOURS] else 0


def _describe_contradiction(doubt: str) -> Finding:
    return Finding(
        id="status_mismatch",
        kind="status_mismatch",
        seen=f"The status does not match the counts: {doubt}.",
        done="That status is not learnt from, so the forecast may lack the demand that an empty station hides.",
        mend="Check that the status has the time zone and the station ids of the counts.",
    )
