"""The terms that follow the passing of time: the level of demand, and changes in its daily profile.

Knots are placed by age: the days before the last day with counts. Those of negative age lie in the future, where the
prior alone says how much of the latest change lasts. Beyond the last knot the level stays as it is.
"""

from dataclasses import dataclass

import numpy as np

from .bases import correlate_roughly, correlate_smoothly, cross, spread_over_knots
from .conditions import DAY_TYPES_RELATED, Conditions
from .terms import Hours, Term, make_term

LEVEL = "level"
LEVEL_REACH_DAYS = 700  # So long that the level is nearly a random walk.
MOMENTUM_REACH_DAYS = 400  # Only growth over many months carries on. Faster swings turn round too soon.
MOMENTUM_LASTS_DAYS = 35  # A slope is not carried further ahead than this.
RECENT_REACH_DAYS = 5  # A spell of weather that the readings miss, or a fair, lasts about so long.
RECENT_AGES = np.arange(-15, 43)  # Older days bear on a forecast only through the weekly level.
DRIFT_STEP_DAYS = 90  # Closer knots cost time and gain nothing.
DRIFT_REACH_DAYS = 730
RECENT_PROFILE_AGES = np.array([-28, -7, 0, 7, 14, 28, 49, 77])
RECENT_PROFILE_REACH_DAYS = 20


@dataclass(frozen=True)
class Timeline:
    """Days since 1970."""

    first: int  # The first and the last day with counts.
    last: int
    jumps: tuple[int, ...] = ()  # The days on which demand changed suddenly and for good.


def build_level_terms(conditions: Conditions, timeline: Timeline) -> list[Term]:
    days, span = conditions.grid.day_numbers, timeline.last - timeline.first
    age = timeline.last - days
    weekly = np.arange(-MOMENTUM_LASTS_DAYS, span + 7, 7)
    slow = {
        "level": correlate_roughly(weekly, LEVEL_REACH_DAYS),
        "momentum": correlate_smoothly(weekly, MOMENTUM_REACH_DAYS),
    }
    fast = {"recent": correlate_roughly(RECENT_AGES[1:-1], RECENT_REACH_DAYS), "odd_day": None}
    quarterly = np.arange(0, max(span, 1) + DRIFT_STEP_DAYS, DRIFT_STEP_DAYS)
    return [
        make_term("base", LEVEL, np.ones((1, len(days)))),
        make_term("jump", LEVEL, np.less_equal.outer(timeline.jumps, days)),
        Term("level", LEVEL, spread_over_knots(age, weekly)[:, :, None], slow),
        Term("recent", LEVEL, _fade_at_ends(age, RECENT_AGES)[:, :, None], fast),
        make_term(
            "drift",
            "drifting profile",
            cross(spread_over_knots(age, quarterly), conditions.day_types),
            np.kron(correlate_roughly(quarterly, DRIFT_REACH_DAYS), np.eye(2)),
            Hours.EACH,
        ),
        make_term(
            "recent_profile",
            "drifting profile",
            cross(_fade_at_ends(age, RECENT_PROFILE_AGES), conditions.day_types),
            np.kron(correlate_roughly(RECENT_PROFILE_AGES[1:-1], RECENT_PROFILE_REACH_DAYS), DAY_TYPES_RELATED),
            Hours.SMOOTH,
        ),
    ]


def _fade_at_ends(age: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A broken line that is zero at its outer knots and beyond."""
    return spread_over_knots(age, knots)[1:-1]
