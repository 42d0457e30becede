"""Each station's hourly profile relative to the system's: ratios of counted to expected rides over similar days.

Each ratio is shrunk toward one, so a small station keeps the system's pattern and a large one gets its own.
"""

from dataclasses import dataclass

import numpy as np

from ...features.day_kinds import DayKind
from .bases import hat_basis, measure_distances, one_hot
from .smoothing import average_day
from .system import SystemForecast

SUNDAY = 6
WEATHER_KNOTS = np.array([-0.6, -0.1, 0.25])  # Bad, ordinary and fine days, by their effect on the log total.


@dataclass(frozen=True)
class Ratio:
    grouping: str  # Which days are pooled: a key of `group_days`.
    half_life_days: float
    next_hour_weight: float
    prior_rides: float  # The ratio is shrunk as if it had been one for this many more rides,
    prior_days: float  # and for this many more days, which is what counts at a busy station.

    def learn(self, groups: np.ndarray, rides: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Ratios as groups by slots by stations. `rides` and `expected` are days by slots by stations, 0 if unknown."""
        days, slots, _ = rides.shape
        over_days = (groups * 0.5 ** (np.arange(days)[::-1] / self.half_life_days)).astype(np.float32)
        apart = measure_distances(np.arange(slots), np.arange(slots))
        over_hours = (self.next_hour_weight ** np.minimum(apart, slots - apart)).astype(np.float32)
        counted, pooled_expected = (over_hours @ np.tensordot(over_days, each, 1) for each in (rides, expected))
        pooled_steps = over_days.sum(axis=1)[:, None, None] * over_hours[0].sum()
        prior = self.prior_rides + self.prior_days * pooled_expected / (pooled_steps + 1e-9)
        return (counted + prior) / (pooled_expected + prior)


PROFILE = Ratio("day_type", 90, 0.1, 4, 0)
# Each is learnt from what the ones before it leave unexplained.
REFINEMENTS = (
    Ratio("weekday", 120, 0.3, 30, 2),
    Ratio("school", 200, 0.2, 50, 4),
    Ratio("weather", 90, 0.6, 50, 6),
    Ratio("day_type", 10, 0.3, 30, 3),
    Ratio("any", 5, 0.4, 30, 2),
)


def group_days(system: SystemForecast) -> dict[str, np.ndarray]:
    """For each way of grouping days, each day's membership of each group from 0 to 1, as groups by days."""
    conditions = system.conditions
    working, school = conditions.day_types[0], conditions.school_holiday
    fine = hat_basis(average_day(system.weather_effect)[:, 0], WEATHER_KNOTS)
    return {
        "any": np.ones((1, conditions.grid.days), np.float32),
        "day_type": conditions.day_types,
        "weekday": one_hot(np.where(conditions.kind == DayKind.HOLIDAY, SUNDAY, conditions.weekday), 7),
        "school": np.array([working * school, working * (1 - school)], np.float32),
        "weather": np.concatenate([fine * each for each in conditions.day_types]),
    }


def apply_ratio(groups: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    """The factor for each day, slot and station. It is one on a day that belongs to no group."""
    factor = np.tensordot(groups.T, ratio - 1, 1)
    factor += 1
    return factor
