"""Detect level shifts ("jumps"), such as a new tariff, and single outlier days, such as a parade.

The level's prior expects small steps, and the robust fit takes a large one for a run of outliers. Both would follow it
only over weeks, so a jump gets a term of its own. An outlier day is the opposite case: its hours' errors are
correlated, so weights for single hours would still let it pull the fit.
"""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

BEFORE_DAYS, AFTER_DAYS = 10, 7
MIN_AFTER_DAYS = 5  # Longer than a long weekend or a storm.
MIN_JUMP = 0.3  # On the log scale. The level follows smaller changes soon enough.
MIN_JUMP_IN_DAILY_CHANGES = 5  # Times the median change from one day to the next.
MIN_DAILY_CHANGE = 0.02  # A floor on that median change: no real city is steadier.
OUTLIER_WINDOW_DAYS = 2 * MIN_AFTER_DAYS - 1  # A rolling median this wide ignores anything too short to be a jump.
OUTLIER_IN_DAILY_CHANGES = 3  # Times the median change from one day to the next.


def weigh_outlier_days(levels: np.ndarray) -> np.ndarray:
    """A weight for each daily log level: 1, or less for a day far from the rolling median.

    >>> weigh_outlier_days(np.array([0, 0.1, 0, 0.1, 2.6, 0.1, 0])).round(2).tolist()
    [1.0, 1.0, 1.0, 1.0, 0.01, 1.0, 1.0]
    """
    if len(levels) < MIN_AFTER_DAYS:
        return np.ones(len(levels))
    around = pd.Series(levels).rolling(OUTLIER_WINDOW_DAYS, min_periods=1, center=True).median().to_numpy()
    limit = OUTLIER_IN_DAILY_CHANGES * _measure_daily_change(levels)
    return (limit / np.maximum(np.abs(levels - around), limit)) ** 2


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


def _measure_daily_change(levels: np.ndarray) -> float:
    return max(float(np.median(np.abs(np.diff(levels)))), MIN_DAILY_CHANGE)
