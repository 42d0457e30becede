"""The check of arrivals. A hold of this kind sets only the arrivals aside, and the departures are learnt as ever."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..grid import HOURS_A_DAY, mark_any
from .batch import Batch, Block, Suspicion, fold_days, sum_days
from .counters import check_impossible, check_stuck
from .holds import ARRIVALS
from .network import MIN_SILENT_DAYS, USUAL_DAYS, check_network, check_shares

PAST_DAYS = 56  # For the usual ratio of a day's arrivals to its departures.
MIN_STEP = 0.22  # Of that ratio's log: a factor of 1.25. Nearly every bike that leaves comes back within the hour.
STEP_SDS = 5  # Of earlier days and of counting noise, which matter where the stations are a few of a larger system.
LONE_DAY_FACTOR = 2  # Of that step. People who ride to work before a storm leave the bikes there.
MAX_RATIO = 4  # Either way. Not even one hill's stations have more, so no past makes it usual.
FEW_RIDES = 5  # Added to both sides of the ratio.
MIN_SHIFT_HOURS = 2  # Rides end later than they start, so one hour's lag proves nothing.
MIN_CORRELATION = 0.9  # Of hourly arrivals with departures, for one to be the other on a shifted clock.
SHIFT_GAIN = 4  # The factor by which the shift must lessen the misfit.


def check_arrivals(batch: Batch) -> Iterator[Suspicion]:
    """Arrivals that stop, that no longer match the departures, or that have a fault which the departures have not."""
    if batch.arrivals is None:
        return
    arrived = np.where(np.isfinite(batch.counts), batch.arrivals, np.nan)
    both = np.isfinite(arrived)
    came, left = (np.where(both.any(axis=1), each.sum(axis=1, where=both), np.nan) for each in (arrived, batch.counts))
    found = [*_check_balance(batch, came, left), *_check_lag(batch, came, left)]
    ends = replace(batch, counts=arrived, with_bike=batch.with_dock)
    for check in (check_stuck, check_impossible, check_network, check_shares) if np.nansum(ends.new) else ():
        own = list(check(ends))
        departures = {each.kind for each in check(batch)} if own else ()  # A person has been asked about those.
        found += [replace(each, seen=f"in the arrivals, {each.seen}") for each in own if each.kind not in departures]
    if found:
        blocks = tuple(block for each in found for block in each.blocks)
        yield Suspicion(ARRIVALS, found[0].seen, blocks, change=found[0].change, may_be_real=found[0].may_be_real)
    yield from _check_presence(batch, came)


def _check_presence(batch: Batch, came: np.ndarray) -> Iterator[Suspicion]:
    if not len(told := np.flatnonzero(np.isfinite(came))):
        return
    start = int(told[-1]) + 1
    lacking = mark_any(np.isfinite(batch.counts[start:]), 1).sum()
    if lacking >= MIN_SILENT_DAYS * batch.slots and start > batch.start - USUAL_DAYS * batch.slots:
        seen = f"there are departures but no arrivals {batch.name_days(start, batch.stop)}"
        yield Suspicion("no_arrivals", seen, (Block(max(start, batch.start), batch.stop),), held=False, change="gone")


def _check_balance(batch: Batch, came: np.ndarray, left: np.ndarray) -> Iterator[Suspicion]:
    """`came` and `left` are each step's arrivals and departures, at the stations that tell both."""

    def sum_each_day(steps: slice, backwards: bool) -> list[np.ndarray]:
        return [sum_days(each[steps], batch.slots, backwards) + FEW_RIDES for each in (came, left)]

    past = np.log(np.divide(*sum_each_day(slice(max(0, batch.start - PAST_DAYS * batch.slots), batch.start), True)))
    past, usual, limit = past[np.isfinite(past)], 0, np.log(MAX_RATIO)
    if len(past) >= USUAL_DAYS and abs(np.median(past)) < limit:
        usual = np.median(past)
        limit = max(MIN_STEP, STEP_SDS * 1.48 * np.median(np.abs(past - usual)))
    ended, started = sum_each_day(slice(batch.start, None), False)
    steps = np.log(ended / started) - usual
    limits = np.maximum(limit / (1 + batch.lenient), STEP_SDS / np.sqrt(np.maximum(ended, started)))
    days = np.flatnonzero(np.abs(steps) > limits).tolist()
    if len(days) > 1 or (np.abs(steps) > LONE_DAY_FACTOR * limits).any():
        start, stop = batch.start + days[0] * batch.slots, min(batch.start + (days[-1] + 1) * batch.slots, batch.stop)
        ratio = (ended[days] - FEW_RIDES).sum() / max((started[days] - FEW_RIDES).sum(), 1)
        seen = f"{100 * ratio:,.0f} rides end for every 100 that start {batch.name_days(start, stop)}"
        seen += f", where {100 * np.exp(usual):,.0f} are usual"
        change, possible = "more" if steps[days].sum() > 0 else "fewer", 1 / MAX_RATIO < ratio < MAX_RATIO
        yield Suspicion(ARRIVALS, seen, (Block(int(start), int(stop)),), change=change, may_be_real=bool(possible))


def _check_lag(batch: Batch, came: np.ndarray, left: np.ndarray) -> Iterator[Suspicion]:
    if batch.slots == 1 or not batch.follows_on:
        return
    past = slice(max(0, batch.start - USUAL_DAYS * batch.slots), batch.start)
    before, lag = (_find_lag(came[at], left[at]) for at in (past, slice(batch.start, None)))
    if abs(before) < MIN_SHIFT_HOURS <= abs(lag):
        seen = f"rides end {abs(lag)} hours {'after' if lag > 0 else 'before'} they start "
        seen += f"{batch.name_days(batch.start, batch.stop)}, as if the clock of their ends were shifted"
        yield Suspicion(ARRIVALS, seen, (Block(batch.start, batch.stop),), change=str(lag), may_be_real=False)


def _find_lag(came: np.ndarray, left: np.ndarray) -> int:
    """The hours by which the day's arrivals follow its departures, or 0 unless a lag fits far better than none."""
    came, left = (np.nansum(fold_days(each, HOURS_A_DAY), axis=0) for each in (came, left))
    if not (np.ptp(came) and np.ptp(left)):
        return 0
    lags = range(1 - HOURS_A_DAY // 2, HOURS_A_DAY // 2 + 1)
    fits = {lag: np.corrcoef(came, np.roll(left, lag))[0, 1] for lag in lags}
    best = max(lags, key=fits.__getitem__)
    return best if fits[best] >= MIN_CORRELATION and 1 - fits[0] > SHIFT_GAIN * (1 - fits[best]) else 0
