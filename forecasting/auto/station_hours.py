"""How each station's hours differ from the system's: ratios of counted to expected rides over days that are alike.

Each ratio is shrunk toward one, so a small station keeps the system's pattern and a large one gets its own.
"""

from dataclasses import dataclass

import numpy as np

from ..daykinds import DayKind
from .bases import mark_classes, spread_over_knots
from .smoothing import average_day
from .system import Expectation

SUNDAY = 6
WEATHER_KNOTS = np.array([-0.6, -0.1, 0.25])  # Bad, ordinary and fine days, by their effect on the log total.


@dataclass(frozen=True)
class Ratio:
    alike_in: str  # Which days are pooled: a key of `group_days`.
    half_life_days: float
    next_hour_weight: float
    prior_rides: float  # The ratio is shrunk as if it had been one for this many more rides,
    prior_days: float  # and for this many more days, which is what counts at a busy station.

    def learn(self, groups: np.ndarray, rides: np.ndarray, due: np.ndarray) -> np.ndarray:
        """Groups by slots by stations, from rides and those due as days by slots by stations, both zero if unknown."""
        days, slots, _ = rides.shape
        over_days = (groups * 0.5 ** (np.arange(days)[::-1] / self.half_life_days)).astype(np.float32)
        apart = np.abs(np.subtract.outer(np.arange(slots), np.arange(slots)))
        over_hours = (self.next_hour_weight ** np.minimum(apart, slots - apart)).astype(np.float32)
        counted, expected = (over_hours @ np.tensordot(over_days, each, 1) for each in (rides, due))
        pooled_steps = over_days.sum(axis=1)[:, None, None] * over_hours[0].sum()
        prior = self.prior_rides + self.prior_days * expected / (pooled_steps + 1e-9)
        return (counted + prior) / (expected + prior)


PROFILE = Ratio("day_type", 90, 0.1, 4, 0)
# Each is learnt from what the ones before it leave unexplained.
REFINEMENTS = (
    Ratio("weekday", 120, 0.3, 30, 2),
    Ratio("school", 200, 0.2, 50, 4),
    Ratio("weather", 90, 0.6, 50, 6),
    Ratio("day_type", 10, 0.3, 30, 3),
    Ratio("any", 5, 0.4, 30, 2),
)


def group_days(system: Expectation) -> dict[str, np.ndarray]:
    """For each way to be alike, how far each day belongs to each group."""
    conditions = system.conditions
    working, school = conditions.day_types[0], conditions.school_holiday
    fine = spread_over_knots(average_day(system.weather_effect)[:, 0], WEATHER_KNOTS)
    return {
        "any": np.ones((1, conditions.grid.days), np.float32),
        "day_type": conditions.day_types,
        "weekday": mark_classes(np.where(conditions.kind == DayKind.HOLIDAY, SUNDAY, conditions.weekday), 7),
        "school": np.array([working * school, working * (1 - school)], np.float32),
        "weather": np.concatenate([fine * each for each in conditions.day_types]),
    }


def apply_ratio(groups: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    """The factor for each day, slot and station. It is one on a day that belongs to no group."""
    factor = np.tensordot(groups.T, ratio - 1, 1)
    factor += 1
    return factor
