"""Sudden, lasting changes of demand, such as a new tariff or a doubled fleet.

The level's prior expects small steps, and the robust fit takes a large one for a run of outliers. Both would follow it
only over weeks, so a jump gets a term of its own.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BEFORE_DAYS, AFTER_DAYS = 10, 7
MIN_AFTER_DAYS = 5  # Longer than a long weekend or a storm.
MIN_JUMP = 0.3  # On the log scale. The level follows smaller changes soon enough.
MIN_JUMP_IN_DAILY_CHANGES = 5  # Times the median change from one day to the next.


def find_jumps(levels: np.ndarray) -> list[int]:
    """The places at which a series of daily log levels steps up or down, and stays there.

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
    smallest = max(MIN_JUMP, MIN_JUMP_IN_DAILY_CHANGES * float(np.median(np.abs(np.diff(levels)))))
    stays = (np.abs(after - new) < np.abs(after - old)).all(axis=1)
    candidates = np.flatnonzero(stays & (np.abs(new - old)[:, 0] > smallest))
    sharpness = np.abs(after.mean(axis=1) - before.mean(axis=1))
    found: list[int] = []
    for place in sorted(candidates.tolist(), key=lambda place: -sharpness[place]):
        if all(abs(place - other) >= AFTER_DAYS for other in found):
            found.append(place)
    return sorted(place + BEFORE_DAYS for place in found)
