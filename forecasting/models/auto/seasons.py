"""How far a day lies from the times of year that the history has seen, and what that adds to its uncertainty."""

import numpy as np

from .conditions import DAYS_A_YEAR

FAMILIAR_DAYS = 14  # So close to a seen date, the level's own wandering covers the season's change.
UNSEEN_FROM_DAYS = 30  # Further off, the forecast is flagged.
OPPOSITE_SEASON_SD = 0.9  # On the log scale. Summer has from 1.5 to 6 times winter's rides.


def measure_season_gap(days: np.ndarray, seen_days: np.ndarray) -> np.ndarray:
    """The days from each of `days` to the nearest date that has counts in any year. Both are days since 1970.

    >>> measure_season_gap(np.array([5, 50, 360, 370]), np.arange(10)).round().tolist()
    [0.0, 41.0, 5.0, 0.0]
    """
    apart = np.subtract.outer(days, seen_days) % DAYS_A_YEAR
    return np.minimum(apart, DAYS_A_YEAR - apart).min(axis=1)


def estimate_season_variance(gap: np.ndarray) -> np.ndarray:
    """The variance of the log level that comes from not knowing the season. It grows as an annual wave departs."""
    return (OPPOSITE_SEASON_SD * np.sin(np.pi * np.maximum(gap - FAMILIAR_DAYS, 0) / DAYS_A_YEAR)) ** 2
