"""The trend terms: the level of demand, and changes in its daily profile over time.

Knots are placed by age: the days before the last day with counts. Those of negative age lie in the future, where the
prior alone says how much of the latest change lasts. Beyond the last knot the level stays as it is.
`coming_level.py` then shifts the future level.
"""

from dataclasses import dataclass

import numpy as np

from .bases import cross, exponential_kernel, hat_basis, matern_kernel
from .conditions import DAY_TYPE_CORRELATION, Conditions
from .terms import Hours, Term, make_term

LEVEL, DRIFT = "level", "drifting profile"  # The terms' drivers.
LEVEL_SCALE_DAYS = 700  # So long that the level is nearly a random walk.
MOMENTUM_SCALE_DAYS = 400  # Only growth over many months is extrapolated. Faster swings reverse too soon.
MOMENTUM_LASTS_DAYS = 35  # A slope is not carried further ahead than this.
RECENT_SCALE_DAYS = 5  # About the length of a fair, or of a spell of weather that the readings miss.
RECENT_AGES = np.arange(-15, 43)  # Older days bear on a forecast only through the weekly level.
DRIFT_STEP_DAYS = 90  # Closer knots cost time and gain nothing.
DRIFT_SCALE_DAYS = 730
RECENT_PROFILE_AGES = np.array([-28, -7, 0, 7, 14, 28, 49, 77])
RECENT_PROFILE_SCALE_DAYS = 20


@dataclass(frozen=True)
class HistorySpan:
    """The history's extent and its level shifts, as days since 1970."""

    first: int  # The first and the last day with counts.
    last: int
    jumps: tuple[int, ...] = ()  # The days on which demand changed suddenly and for good.
    restarts: tuple[int, ...] = ()  # The first days with counts after a long gap, such as an off-season.


def build_level_terms(conditions: Conditions, timeline: HistorySpan) -> list[Term]:
    days, span = conditions.grid.day_numbers, timeline.last - timeline.first
    age = timeline.last - days
    weekly = np.arange(-MOMENTUM_LASTS_DAYS, span + 7, 7)
    walk, momentum = exponential_kernel(weekly, LEVEL_SCALE_DAYS), matern_kernel(weekly, MOMENTUM_SCALE_DAYS)
    slow = {"level": walk, "momentum": momentum}
    fast = {"recent": exponential_kernel(RECENT_AGES[1:-1], RECENT_SCALE_DAYS), "odd_day": None}
    quarterly = np.arange(0, max(span, 1) + DRIFT_STEP_DAYS, DRIFT_STEP_DAYS)
    drift = cross(hat_basis(age, quarterly), conditions.day_types)
    drift_prior = np.kron(exponential_kernel(quarterly, DRIFT_SCALE_DAYS), np.eye(2))
    profile = cross(_fade_at_ends(age, RECENT_PROFILE_AGES), conditions.day_types)
    profile_kernel = exponential_kernel(RECENT_PROFILE_AGES[1:-1], RECENT_PROFILE_SCALE_DAYS)
    return [
        make_term("base", LEVEL, np.ones((1, len(days)))),
        make_term("jump", LEVEL, np.less_equal.outer(timeline.jumps, days)),
        make_term("restart", LEVEL, np.less_equal.outer(timeline.restarts, days)),
        Term("level", LEVEL, hat_basis(age, weekly)[:, :, None], slow),
        Term("recent", LEVEL, _fade_at_ends(age, RECENT_AGES)[:, :, None], fast),
        make_term("drift", DRIFT, drift, drift_prior, Hours.EACH),
        make_term("recent_profile", DRIFT, profile, np.kron(profile_kernel, DAY_TYPE_CORRELATION), Hours.SMOOTH),
    ]


def _fade_at_ends(age: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A piecewise-linear basis that is zero at the outer knots and beyond."""
    return hat_basis(age, knots)[1:-1]
