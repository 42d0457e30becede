"""Convert a predicted log count to a count's mean and dispersion, using the model's residuals on the history.

A dispersion is a rate's variance divided by its squared mean. Poisson noise comes on top of it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...features.target import from_log, to_log
from .bases import hat_basis
from .conditions import Conditions

BUSY_KNOTS = np.array([-5, -3.5, -2, -1, 0])  # The log count, relative to a busy hour's.
WEATHER_KNOTS = np.array([-2, -1, -0.5, -0.2, 0, 0.3])  # The weather's effect, relative to the season's usual.
HOUR_KNOTS = np.arange(0, 25, 4)
WEIGHT_WITHOUT_WEATHER = 0.05  # The error from unknown weather is added separately, and must not count twice.
PRIOR_STEPS = 30  # The ridge penalty: it takes about this many residuals to show that some hours are less certain.
ROUNDS = 6  # The regression converges within this many iterations.
MAX_RESIDUAL = 5  # A cap, in multiples of the expected residual. A hurricane says little about next week.
SD_PER_MAE = 1.25  # A normal variable's standard deviation over its mean absolute value.
# In-sample residuals understate forecast errors: by a factor of OPTIMISM, and by twice that with a history of
# only OPTIMISM_DAYS. On fewer days the factor grows no further, since the priors limit overfitting.
OPTIMISM, OPTIMISM_DAYS = 1.05, 16
LEVEL_VARIANCE = 0.002  # The log level's variance even on a day with counts. The residuals do not show it.
PRIOR_WALK_VARIANCE = 0.0008  # The prior for the variance that each day adds to the log level's random walk.
WALK_LAG_DAYS = 28  # Over shorter spans the fitted level is smoother than the true one.
WALK_PRIOR_DAYS = 365  # One year of history weighs as much as the prior.
SURPRISE_DAYS = 14  # For so long the last weeks say more of the level and its error than the whole history does.
GROWTH_SD = 0.0025  # Of the log level's slope for each day after those: a young system may double within a year.
SHARED_IN_DAY = 0.4  # The part of an hour's dispersion that the whole day has in common.
MAX_DISPERSION = 2.0  # Beyond it the median of a gamma variable collapses to zero.
SMALLEST_MEDIAN = 0.002  # Rides. Even an hour that never saw a ride may see one.
USUAL_SMALL_COUNT_GAP = 0.3  # Rides. By about this the mean of Poisson counts exceeds expm1 of their mean log1p.


@dataclass(frozen=True)
class LogPrediction:
    """The additive model's prediction on the log scale, as days by slots."""

    conditions: Conditions
    centre: np.ndarray  # The predicted log count.
    weather: np.ndarray  # The weather's effect on it, relative to the season's usual weather.
    unknown: np.ndarray  # The share of the weather's variance that is not known.


@dataclass(frozen=True)
class DispersionModel:
    busy: float  # The log count of a busy hour.
    coefficients: np.ndarray  # Of the regression for the log of the expected absolute residual.
    days: np.ndarray  # The days with counts, as days since 1970.
    walk_variance: float  # The variance that each day without counts adds to the log level.
    recent_walk_variance: float  # The same for the first SURPRISE_DAYS after the last count, from recent errors.
    small_count_gap: float = 0.0

    @classmethod
    def learn(
        cls, fitted: LogPrediction, total: np.ndarray, level: np.ndarray, recent_walk_variance: float
    ) -> DispersionModel:
        """`total` is NaN where unknown, and `level` is the fitted log level of each day."""
        known = np.isfinite(total)
        has_counts = known.any(axis=1)
        busy = float(np.quantile(fitted.centre[known], 0.95))
        residuals = np.abs(to_log(total) - fitted.centre)[known]
        weights = 1 - (1 - WEIGHT_WITHOUT_WEATHER) * fitted.unknown[known]
        coefficients = _regress_residuals(_build_inputs(fitted, busy)[:, known], residuals, weights.astype(np.float32))
        walk_variance = _measure_walk_variance(np.where(has_counts, level, np.nan))
        spread = cls(
            busy, coefficients, fitted.conditions.grid.day_numbers[has_counts], walk_variance, recent_walk_variance
        )
        gap = _measure_small_count_gap(total[known], spread.predict(fitted)[0][known], _find_median(fitted)[known])
        return replace(spread, small_count_gap=gap)

    def predict(self, fitted: LogPrediction) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each step's mean, its dispersion, and the part of that which all steps of its day share."""
        residual = np.exp(np.tensordot(self.coefficients, _build_inputs(fitted, self.busy), 1))
        deviation = SD_PER_MAE * OPTIMISM * (1 + OPTIMISM_DAYS / max(len(self.days), OPTIMISM_DAYS)) * residual
        median = _find_median(fitted)
        own = np.clip(deviation**2 - 1 / (1 + median), 0, MAX_DISPERSION)
        level = self.measure_level_variance(fitted.conditions.grid.day_numbers)[:, None]
        dispersion = np.minimum(own + level, MAX_DISPERSION)
        # A gamma variable's mean exceeds its median by a third of its dispersion.
        mean = median * (1 + dispersion / 3) + self.small_count_gap * median / (1 + median)
        return mean, dispersion, np.minimum(SHARED_IN_DAY * own + level, dispersion)

    def scale_variance(self, fitted: LogPrediction, days: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """The factor on the residuals' variance on these days, if the weather's effect were higher by `shifts`."""
        by_size, by_weather = np.split(self.coefficients[-len(BUSY_KNOTS) - len(WEATHER_KNOTS) :], [len(BUSY_KNOTS)])

        def find_log_residual(shift: np.ndarray | float) -> np.ndarray:
            size, weather = fitted.centre[days] - self.busy + shift, fitted.weather[days] + shift
            return np.interp(size, BUSY_KNOTS, by_size) + np.interp(weather, WEATHER_KNOTS, by_weather)

        return np.exp(2 * (find_log_residual(shifts) - find_log_residual(0)))

    def measure_level_variance(self, days: np.ndarray) -> np.ndarray:
        lead, soon = self._measure_lead(days), np.clip(days - self.days[-1], 0, SURPRISE_DAYS)
        growth = GROWTH_SD * np.maximum(lead - SURPRISE_DAYS, 0)
        return LEVEL_VARIANCE + self.recent_walk_variance * soon + self.walk_variance * (lead - soon) + growth**2

    def _measure_lead(self, days: np.ndarray) -> np.ndarray:
        """The distance in days from each of `days` to the nearest day with counts."""
        after = np.searchsorted(self.days, days)
        neighbours = self.days[np.clip([after - 1, after], 0, len(self.days) - 1)]
        return np.abs(neighbours - days).min(axis=0)


def _find_median(fitted: LogPrediction) -> np.ndarray:
    return np.maximum(from_log(fitted.centre), SMALLEST_MEDIAN)


def _build_inputs(fitted: LogPrediction, busy: float) -> np.ndarray:
    """The inputs of the residual regression: the kind of day, the hour, the predicted size and the weather's effect."""
    conditions, shape = fitted.conditions, fitted.centre.shape
    days = np.array([np.ones(shape[0]), conditions.off, conditions.kind > 0, conditions.usual_change])
    parts = [
        days[:, :, None],
        hat_basis(np.arange(shape[1]), HOUR_KNOTS)[:, None],
        hat_basis(fitted.centre - busy, BUSY_KNOTS),
        hat_basis(fitted.weather, WEATHER_KNOTS),
    ]
    return np.concatenate([np.broadcast_to(part, (len(part), *shape)) for part in parts], dtype=np.float32)


def _regress_residuals(inputs: np.ndarray, residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Gamma regression with a log link, by Fisher scoring. The first input is the constant, which is not shrunk."""
    penalty = np.diag(np.r_[0, np.full(len(inputs) - 1, PRIOR_STEPS)])
    inverse = np.linalg.inv((inputs * weights) @ inputs.T + penalty)
    coefficients = np.r_[np.log(residuals.mean() + 1e-3), np.zeros(len(inputs) - 1)]
    for _ in range(ROUNDS):
        relative_error = np.minimum(residuals / np.exp(coefficients.astype(np.float32) @ inputs), MAX_RESIDUAL) - 1
        coefficients += inverse @ (inputs @ (weights * relative_error).astype(np.float32) - penalty @ coefficients)
    return coefficients


def _measure_walk_variance(level: np.ndarray) -> float:
    changes = np.abs(level[WALK_LAG_DAYS:] - level[:-WALK_LAG_DAYS])
    changes = changes[np.isfinite(changes)]
    own = (SD_PER_MAE * changes.mean()) ** 2 / WALK_LAG_DAYS if len(changes) else 0
    return float(np.average([own, PRIOR_WALK_VARIANCE], weights=[len(changes), WALK_PRIOR_DAYS]))


def _measure_small_count_gap(total: np.ndarray, mean: np.ndarray, median: np.ndarray) -> float:
    """Estimate the back-transformation bias of log1p, in rides, mainly from the quiet steps where it shows."""
    weights = 1 / (1 + median) ** 2
    lost, room = weights @ (total - mean), weights @ (median / (1 + median))
    return max(float((lost + USUAL_SMALL_COUNT_GAP) / (room + 1)), 0.0)
