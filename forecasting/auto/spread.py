"""From the fitted log count to a count's mean and dispersion, learnt from the model's errors on the history.

A dispersion is the variance of a rate over its square. Counting noise comes on top of it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..target import from_log, to_log
from .bases import spread_over_knots
from .conditions import Conditions

BUSY_KNOTS = np.array([-5, -3.5, -2, -1, 0])  # The log count, against a busy hour's.
WEATHER_KNOTS = np.array([-2, -1, -0.5, -0.2, 0, 0.3])  # The weather's effect, against the season's usual one.
HOUR_KNOTS = np.arange(0, 25, 4)
WEIGHT_WITHOUT_WEATHER = 0.05  # The error that unknown weather causes is added apart, and must not count twice.
PRIOR_STEPS = 30  # It takes about this many errors to show that some hours are less certain than the rest.
ROUNDS = 6  # The regression settles within these.
MAX_MISS = 5  # Times the expected miss. A hurricane says little about next week.
SD_PER_MISS = 1.25  # A normal variable's standard deviation over its mean absolute value.
# A model fits the days that it learnt from better than later ones: by a factor of FLATTERY, and by twice that if it
# had only FLATTERY_DAYS. On fewer days the factor grows no further, since the priors hold the fit back.
FLATTERY, FLATTERY_DAYS = 1.05, 16
LEVEL_DOUBT = 0.002  # The variance of the log level even on a day with counts. The fit's own errors do not show it.
USUAL_WANDER = 0.0008  # The variance that a day adds to the log level, until the history shows its own.
WANDER_LAG_DAYS = 28  # Over shorter spans the fitted level is smoother than the true one.
WANDER_PRIOR_DAYS = 365  # One year of history weighs as much as the usual value.
SHARED_IN_DAY = 0.4  # The part of an hour's dispersion that the whole day has in common.
MAX_DISPERSION = 2.0  # Beyond it the median of a gamma variable collapses to zero.
SMALLEST_MEDIAN = 0.002  # Rides. Even an hour that never saw a ride may see one.
USUAL_SMALL_COUNT_GAP = 0.3  # Rides. By about this the mean of Poisson counts exceeds expm1 of their mean log1p.


@dataclass(frozen=True)
class Fitted:
    """What the additive model says of some days, as days by slots."""

    conditions: Conditions
    centre: np.ndarray  # The log count.
    weather: np.ndarray  # The weather's part in it, against the season's usual weather.
    unknown: np.ndarray  # The share of the weather's variance that is not known.


@dataclass(frozen=True)
class Spread:
    busy: float  # The log count of a busy hour.
    coefficients: np.ndarray  # Of the log of the expected absolute error.
    days: np.ndarray  # Those with counts, as days since 1970.
    wander: float  # The variance that each day without counts adds.
    small_count_gap: float = 0.0

    @classmethod
    def learn(cls, fitted: Fitted, total: np.ndarray, level: np.ndarray) -> "Spread":
        """`total` is NaN where unknown, and `level` is the fitted log level of each day."""
        known = np.isfinite(total)
        has_counts = known.any(axis=1)
        busy = float(np.quantile(fitted.centre[known], 0.95))
        misses = np.abs(to_log(total) - fitted.centre)[known]
        weights = 1 - (1 - WEIGHT_WITHOUT_WEATHER) * fitted.unknown[known]
        spread = cls(
            busy,
            _regress_misses(_describe_steps(fitted, busy)[:, known], misses, weights.astype(np.float32)),
            fitted.conditions.grid.day_numbers[has_counts],
            _measure_wander(np.where(has_counts, level, np.nan)),
        )
        gap = _measure_small_count_gap(total[known], spread.describe(fitted)[0][known], _find_median(fitted)[known])
        return replace(spread, small_count_gap=gap)

    def describe(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each step's mean, its dispersion, and the part of that which all steps of its day share."""
        miss = np.exp(np.tensordot(self.coefficients, _describe_steps(fitted, self.busy), 1))
        deviation = SD_PER_MISS * FLATTERY * (1 + FLATTERY_DAYS / max(len(self.days), FLATTERY_DAYS)) * miss
        median = _find_median(fitted)
        own = np.clip(deviation**2 - 1 / (1 + median), 0, MAX_DISPERSION)
        level = LEVEL_DOUBT + self.wander * self._measure_lead(fitted.conditions.grid.day_numbers)[:, None]
        dispersion = np.minimum(own + level, MAX_DISPERSION)
        # A gamma variable's mean exceeds its median by a third of its dispersion.
        mean = median * (1 + dispersion / 3) + self.small_count_gap * median / (1 + median)
        return mean, dispersion, np.minimum(SHARED_IN_DAY * own + level, dispersion)

    def _measure_lead(self, days: np.ndarray) -> np.ndarray:
        """The days from each to the nearest day with counts."""
        after = np.searchsorted(self.days, days)
        neighbours = self.days[np.clip([after - 1, after], 0, len(self.days) - 1)]
        return np.abs(neighbours - days).min(axis=0)


def _find_median(fitted: Fitted) -> np.ndarray:
    return np.maximum(from_log(fitted.centre), SMALLEST_MEDIAN)


def _describe_steps(fitted: Fitted, busy: float) -> np.ndarray:
    """What makes a step less certain: few rides, bad weather, its hour, and its kind of day."""
    conditions, shape = fitted.conditions, fitted.centre.shape
    days = np.array([np.ones(shape[0]), conditions.off, conditions.kind > 0, conditions.usual_change])
    parts = [
        days[:, :, None],
        spread_over_knots(np.arange(shape[1]), HOUR_KNOTS)[:, None],
        spread_over_knots(fitted.centre - busy, BUSY_KNOTS),
        spread_over_knots(fitted.weather, WEATHER_KNOTS),
    ]
    return np.concatenate([np.broadcast_to(part, (len(part), *shape)) for part in parts], dtype=np.float32)


def _regress_misses(inputs: np.ndarray, misses: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Gamma regression with a log link, by Fisher scoring. The first input is the constant, which is not shrunk."""
    penalty = np.diag(np.r_[0, np.full(len(inputs) - 1, PRIOR_STEPS)])
    inverse = np.linalg.inv((inputs * weights) @ inputs.T + penalty)
    coefficients = np.r_[np.log(misses.mean() + 1e-3), np.zeros(len(inputs) - 1)]
    for _ in range(ROUNDS):
        surprise = np.minimum(misses / np.exp(coefficients.astype(np.float32) @ inputs), MAX_MISS) - 1
        coefficients += inverse @ (inputs @ (weights * surprise).astype(np.float32) - penalty @ coefficients)
    return coefficients


def _measure_wander(level: np.ndarray) -> float:
    changes = np.abs(level[WANDER_LAG_DAYS:] - level[:-WANDER_LAG_DAYS])
    changes = changes[np.isfinite(changes)]
    own = (SD_PER_MISS * changes.mean()) ** 2 / WANDER_LAG_DAYS if len(changes) else 0
    return float(np.average([own, USUAL_WANDER], weights=[len(changes), WANDER_PRIOR_DAYS]))


def _measure_small_count_gap(total: np.ndarray, mean: np.ndarray, median: np.ndarray) -> float:
    """The rides that the way back from log1p loses, from the quiet steps, in which that loss shows."""
    weights = 1 / (1 + median) ** 2
    lost, room = weights @ (total - mean), weights @ (median / (1 + median))
    return max(float((lost + USUAL_SMALL_COUNT_GAP) / (room + 1)), 0.0)
