"""Checks of when people ride, whatever the level: a shifted clock, and counts without the usual shape.

Weather, holidays and growth change how many people ride. They seldom change when in the day they ride, and a broken
export does. Shapes are compared as square roots, on which counting noise has a variance of 1/4 at any level.
"""

from collections.abc import Iterator

import numpy as np

from ..grid import HOURS_A_DAY
from .batch import Batch, Block, Expectation, Suspicion, fold_days

MIN_HOURS = 12  # Of the clock. Fewer do not show both the quiet and the busy part of a day.
MIN_SHIFT_GAIN = 15  # By which shifting must lower the sum of squares: over twice the counting noise of a day.
# The share of the misfit that may be left after shifting: on three days or more, and on fewer, as a holiday looks late.
SHIFTED_MISFIT, SHIFTED_MISFIT_OF_FEW, FEW_DAYS = 0.55, 0.15, 3

MIN_SIGNAL = 1.0  # Variance of the expected roots: four times the counting noise, or about 120 rides.
MIN_CORRELATION = 0.4  # Shuffled days scatter around 0, by 0.2; ordinary days lie above 0.8.
MIN_ODD_DAYS = 5  # A storm or a festival is over sooner, and fewer bad days hardly move a model.
MIN_ODD_DAYS_AT_END = 3  # The newest days set the level, so they get less benefit of the doubt.
MAX_ORDINARY_DAYS_BETWEEN = 1  # Inside an odd period, since a shuffled day may look right by chance.

DAILY_WINDOW_DAYS = 28  # With a daily step, the shape is that of the latest weeks.
MIN_DAILY_CHANGES = 20  # A correlation of fewer is mostly chance.
MIN_DAILY_CORRELATION = 0.3  # Ordinary weeks lie above 0.5, and shuffled ones scatter around 0, by 0.25.
MIN_EARLIER_CORRELATION = 0.8  # A model with less on the earlier days, such as one without weather, is no judge.


def check_clock(batch: Batch) -> Iterator[Suspicion]:
    """Finds the shift, and the day from which on it fits best."""
    if batch.slots == 1 or not batch.follows_on or not (totals := batch.expectation):
        return
    actual, expected = (fold_days(each[batch.start :], batch.slots) for each in (totals.actual, totals.expected))
    whole = np.isfinite(actual).sum(axis=1) >= HOURS_A_DAY - 4
    if not len(days := np.flatnonzero(whole & (np.nansum(actual, axis=1) > 0))):
        return
    actual, expected = actual[days], np.nan_to_num(expected[days])
    misfits = np.array([_measure_misfit(actual, np.roll(expected, hours, axis=1)) for hours in range(HOURS_A_DAY)])
    left = np.cumsum(misfits[:, ::-1], axis=1)[:, ::-1]  # From each day on.
    shift, first = np.unravel_index((left[0] - left).argmax(), left.shape)
    allowed = SHIFTED_MISFIT if len(days) - first >= FEW_DAYS else SHIFTED_MISFIT_OF_FEW
    # The median keeps one day of storm from deciding.
    typical = np.median(misfits[shift, first:] / np.maximum(misfits[0, first:], 1e-9))
    if left[0, first] - left[shift, first] >= MIN_SHIFT_GAIN and typical < allowed:
        hours, start = min(shift, HOURS_A_DAY - shift), batch.start + int(days[first]) * batch.slots * bool(first > 1)
        seen = f"the counts {batch.name_days(start, batch.stop)} come about {hours} hour{'s' * int(hours > 1)} "
        seen += f"{'later' if shift == hours else 'earlier'} in the day than usual, as if the clock were shifted"
        # Riders may move by an hour, as when the clocks change. By more they do not.
        yield Suspicion("clock", seen, (Block(start, batch.stop),), change=str(shift), may_be_real=bool(hours == 1))


def check_shape(batch: Batch) -> Iterator[Suspicion]:
    if not batch.follows_on or not (totals := batch.expectation):
        return
    if batch.slots == 1:
        blocks, fault = _find_odd_weeks(batch, totals), "do not rise and fall with the weekday and the weather"
    else:
        blocks, fault = _find_odd_days(batch, totals), "lack the usual daily shape"
    if blocks:
        yield Suspicion("shape", f"the counts {batch.name_days(blocks[0].start, blocks[-1].stop)} {fault}", blocks)


def _measure_misfit(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """For each day, once the expected rides are scaled to its total."""
    scale = np.nansum(actual, axis=1) / np.maximum((expected * np.isfinite(actual)).sum(axis=1), 1e-9)
    return np.nansum((np.sqrt(actual) - np.sqrt(expected * scale[:, None])) ** 2, axis=1)


def _find_odd_days(batch: Batch, totals: Expectation) -> tuple[Block, ...]:
    groups = list(_group_days(batch, totals))
    odd = np.flatnonzero([correlation < MIN_CORRELATION for _, correlation in groups])
    blocks = []
    for run in np.split(odd, np.flatnonzero(np.diff(odd) > MAX_ORDINARY_DAYS_BETWEEN + 1) + 1):
        at_end = len(run) and run[-1] >= len(groups) - 1 - MAX_ORDINARY_DAYS_BETWEEN * (len(run) >= MIN_ODD_DAYS)
        days = sum(groups[place][0].stop - groups[place][0].start for place in run) / batch.slots
        if len(run) > 1 and days >= (MIN_ODD_DAYS_AT_END if at_end else MIN_ODD_DAYS):
            # Days at either end that were too few to judge, or right by chance, go with their neighbours.
            start = batch.start if run[0] <= MAX_ORDINARY_DAYS_BETWEEN else groups[run[0]][0].start
            blocks.append(Block(start, batch.stop if at_end else groups[run[-1]][0].stop))
    return tuple(blocks)


def _group_days(batch: Batch, totals: Expectation) -> Iterator[tuple[Block, float]]:
    """Each day, or as many in a row as it takes to show a shape, and its correlation with the expected one."""
    days = np.nan_to_num(fold_days(np.c_[totals.actual, totals.expected][batch.start :], batch.slots))
    start = 0
    for stop in range(1, len(days) + 1):
        actual, expected = days[start:stop].sum(axis=0).T
        seen = expected > 0
        if seen.sum() >= MIN_HOURS and np.sqrt(expected[seen] * actual.sum() / expected.sum()).var() >= MIN_SIGNAL:
            block = Block(batch.start + start * batch.slots, min(batch.start + stop * batch.slots, batch.stop))
            yield block, _correlate(np.sqrt(actual[seen]), np.sqrt(expected[seen]))
            start = stop


def _find_odd_weeks(batch: Batch, totals: Expectation) -> tuple[Block, ...]:
    start = max(batch.start, batch.stop - DAILY_WINDOW_DAYS)
    latest, usual = _correlate_changes(totals, slice(start, None)), _correlate_changes(totals, slice(batch.start))
    odd = latest < MIN_DAILY_CORRELATION and usual >= MIN_EARLIER_CORRELATION
    return (Block(start, batch.stop),) if odd else ()


def _correlate_changes(totals: Expectation, days: slice) -> float:
    """Changes from one day to the next follow the weekday and the weather, and a new level is only one of them."""
    known = (totals.actual[days] > 0) & totals.has_weather[days]
    actual, expected = (np.diff(np.log1p(each[days][known])) for each in (totals.actual, totals.expected))
    return _correlate(actual, expected) if len(actual) >= MIN_DAILY_CHANGES else np.nan


def _correlate(actual: np.ndarray, expected: np.ndarray) -> float:
    """Zero for counts that never change."""
    return float(np.corrcoef(actual, expected)[0, 1]) if np.ptp(actual) and np.ptp(expected) else 0.0
