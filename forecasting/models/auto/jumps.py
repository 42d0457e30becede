"""Detect level shifts ("jumps"), such as a new tariff, and single outlier days, such as a parade.

The level's prior expects small steps, and the robust fit takes a large one for a run of outliers. Both would follow it
only over weeks, so a jump gets a term of its own. An outlier day is the opposite case: its hours' errors are
correlated, so weights for single hours would still let it pull the fit.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from ...features.target import to_log
from ...grid import Grid
from .conditions import Conditions
from .level_terms import LEVEL
from .robust import RobustFit
from .terms import Term, sum_terms

HOLIDAY_SLUMP = -0.1  # In log demand. A kind of day that is usually this far down says little of the level.
BEFORE_DAYS, AFTER_DAYS = 10, 7
MIN_AFTER_DAYS = 5  # Longer than a long weekend or a storm.
MIN_JUMP = 0.3  # On the log scale. The level follows smaller changes soon enough.
MIN_JUMP_IN_DAILY_CHANGES = 5  # Times the median change from one day to the next.
MIN_DAILY_CHANGE = 0.02  # A floor on that median change: no real city is steadier.
OUTLIER_WINDOW_DAYS = 2 * MIN_AFTER_DAYS - 1  # A rolling median this wide ignores anything too short to be a jump.
OUTLIER_IN_DAILY_CHANGES = 3  # Times the median change from one day to the next.
GROSS_MISS = 1.6  # On the log scale: five times too many rides or too few, beyond what the weather explains.
DOUBTED_WEIGHT = 0.01  # Too little to bend a term, even with the weight that a busy day gets.
RESTART_AFTER_DAYS = 28  # After so long a gap, the days before it are no yardstick for the days after it.


def find_restarts(days: np.ndarray) -> tuple[int, ...]:
    """Of the sorted days with counts, those that follow a long gap."""
    return tuple(days[1:][np.diff(days) > RESTART_AFTER_DAYS].tolist())


def doubt_last_day(total: np.ndarray) -> np.ndarray:
    """Day weights for a first fit, so that it does not explain an extreme last day by that day's own weather."""
    days, weights = np.flatnonzero(np.isfinite(total).any(axis=1)), np.ones(len(total))
    recent = to_log(np.nanmean(total[days[-OUTLIER_WINDOW_DAYS:]], axis=1))
    if abs(recent[-1] - np.median(recent)) > GROSS_MISS:
        weights[days[-1]] = DOUBTED_WEIGHT
    return weights


def measure_levels(fit: RobustFit, terms: list[Term]) -> np.ndarray:
    """Each day's log demand, less all that a fit explains by other terms than the level. NaN without counts."""
    level = sum_terms([term for term in terms if term.driver == LEVEL], fit.ridge.get_coefficients())
    weight = fit.weights.sum(axis=1)
    return ((level + fit.log - fit.centre) * fit.weights).sum(axis=1) / np.where(weight > 0, weight, np.nan)


@dataclass(frozen=True)
class DailyLevels:
    """The levels of the days that have counts, but for those of holidays."""

    grid: Grid
    days: np.ndarray  # Whether each day of the grid has a value.
    values: np.ndarray

    @classmethod
    def measure(cls, conditions: Conditions, fit: RobustFit, terms: list[Term]) -> DailyLevels:
        levels = measure_levels(fit, terms)
        # A holiday is expected to stand out, and has terms of its own.
        days = np.isfinite(levels) & (conditions.usual_change > HOLIDAY_SLUMP)
        return cls(conditions.grid, days, levels[days])

    def find_jumps(self) -> tuple[int, ...]:
        return tuple(self.grid.day_numbers[self.days][find_jumps(self.values)].tolist())

    def mark_gross_days(self) -> np.ndarray:
        """Which days of the grid are too far from those around them to learn anything from, even across a gap."""
        gross = np.zeros(self.grid.days, bool)
        if len(self.values) >= MIN_AFTER_DAYS:
            gross[self.days] = np.abs(self.values - _find_median_around(self.values)) > GROSS_MISS
        return gross

    def weigh_days(self) -> np.ndarray:
        """A weight for each day of the grid, which discounts outliers."""
        numbers, weights = self.grid.day_numbers[self.days], np.ones(self.grid.days)
        seasons = np.split(self.values, np.searchsorted(numbers, find_restarts(numbers)))
        weights[self.days] = np.concatenate([weigh_outlier_days(season) for season in seasons])
        return weights


def weigh_outlier_days(levels: np.ndarray) -> np.ndarray:
    """A weight for each daily log level: 1, or less for a day far from the rolling median.

    >>> weigh_outlier_days(np.array([0, 0.1, 0, 0.1, 2.6, 0.1, 0])).round(2).tolist()
    [1.0, 1.0, 1.0, 1.0, 0.01, 1.0, 1.0]
    """
    if len(levels) < MIN_AFTER_DAYS:
        return np.ones(len(levels))
    limit = OUTLIER_IN_DAILY_CHANGES * _measure_daily_change(levels)
    return (limit / np.maximum(np.abs(levels - _find_median_around(levels)), limit)) ** 2


def find_jumps(levels: np.ndarray) -> list[int]:
    """The indices at which a series of daily log levels steps up or down, and stays there.

    >>> find_jumps(np.r_[np.zeros(20), np.full(6, 0.7)])
    [20]
    >>> find_jumps(np.r_[np.zeros(20), np.full(3, 0.7), np.zeros(3)])
    []
    """
    if len(levels) < BEFORE_DAYS + MIN_AFTER_DAYS:
        return []
    padded = np.pad(levels, (0, AFTER_DAYS - MIN_AFTER_DAYS), mode="reflect")
    windows = sliding_window_view(padded, BEFORE_DAYS + AFTER_DAYS)
    before, after = windows[:, :BEFORE_DAYS], windows[:, BEFORE_DAYS:]
    old, new = np.median(before, axis=1, keepdims=True), np.median(after, axis=1, keepdims=True)
    smallest = max(MIN_JUMP, MIN_JUMP_IN_DAILY_CHANGES * _measure_daily_change(levels))
    stays = (np.abs(after - new) < np.abs(after - old)).all(axis=1)
    candidates = np.flatnonzero(stays & (np.abs(new - old)[:, 0] > smallest))
    sharpness = np.abs(after.mean(axis=1) - before.mean(axis=1))
    found: list[int] = []
    for place in sorted(candidates.tolist(), key=lambda place: -sharpness[place]):
        if all(abs(place - other) >= AFTER_DAYS for other in found):
            found.append(place)
    return sorted(place + BEFORE_DAYS for place in found)


def _find_median_around(levels: np.ndarray) -> np.ndarray:
    return pd.Series(levels).rolling(OUTLIER_WINDOW_DAYS, min_periods=1, center=True).median().to_numpy()


def _measure_daily_change(levels: np.ndarray) -> float:
    return max(float(np.median(np.abs(np.diff(levels)))), MIN_DAILY_CHANGE)
