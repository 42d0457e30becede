"""Forecast the daily level with a bank of Kalman filters, weighted by how well each foresaw this city's last months.

The ridge's level has one prior for all cities. But a commuters' system hardly moves, while a seasonal one or a campus
turns within days. Each filter here takes the level as a random walk, plus a departure that fades, plus a share of last
year's ups and downs.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from .spread import SD_PER_MAE

# The bank has a filter for each combination. Standard deviations are on the log scale.
WALK_SDS = (0.005, 0.015, 0.04, 0.1)  # Of the level's step from one day to the next.
DEPARTURE_SDS = (0.02, 0.06, 0.15)
DEPARTURE_KEPT = (0.4, 0.8)  # The share of a departure that is left a day later.
NOISE_SDS = (0.04, 0.1)
LAST_YEAR_SHARES = (0.3, 0.7)
# In standard deviations. A larger surprise moves a filter no further. The low one suits unexplained rain.
MAX_SURPRISES = (0.7, 4.0)

FILTER_DAYS = 300  # Older days have next to no weight.
SCORED_LEADS = (2, 4, 7)  # In days. A filter that is best for tomorrow chases what is gone within the week.
WARM_UP_DAYS = 7  # A filter's first forecasts are not scored.
SCORE_HALF_LIFE_DAYS = 70
SHARPNESS = 0.7  # The power of each filter's likelihood. Below 1, since the errors of nearby days overlap.
SCORED_NOISE = 0.01  # A day with this much variance of its own counts half in the scores.
MAX_SCORED_MISS = 1.0  # On the log scale.
UNKNOWN_VARIANCE = 9.0  # Of the level before the first day.
SURPRISE_HALF_LIFE_DAYS = 28
USUAL_WALK_VARIANCE, USUAL_WALK_DAYS = 0.0008, 10  # The prior for what a day adds, and how many days it is worth.


@dataclass(frozen=True)
class LevelSeries:
    """A value for each day up to the last with counts."""

    levels: np.ndarray  # NaN where unknown.
    noise: np.ndarray  # The variance that the day has beyond an ordinary one's.
    steps: np.ndarray  # The variance of a step that the level may have taken just before the day.
    last_year: np.ndarray  # How far last year's level stood above that of the weeks around.


@dataclass(frozen=True)
class FilteredLevel:
    ahead: np.ndarray  # For each day after the last, without last year's part.
    last_year_share: float
    walk_variance: float  # What each day of lead has lately added to the variance of the level's error.


def filter_level(series: LevelSeries, days_ahead: int, agility: float) -> FilteredLevel:
    bank = product(WALK_SDS, DEPARTURE_SDS, DEPARTURE_KEPT, NOISE_SDS, LAST_YEAR_SHARES, MAX_SURPRISES)
    walk_sd, departure_sd, kept, noise_sd, share, limit = np.array(list(bank)).T
    first = max(np.flatnonzero(np.isfinite(series.levels))[-1] - FILTER_DAYS, 0)
    values = series.levels[first:, None] - share * series.last_year[first:, None]
    noise = series.noise[first:]
    steps = series.steps[first:, None] + (agility * walk_sd) ** 2
    levels, departures = _run_filters(values, noise[:, None] + noise_sd**2, steps, departure_sd**2, kept, limit)

    # A day is scored if counts were known a week before it, so the first days after a gap are not.
    known = np.isfinite(values[:, 0])
    days = np.flatnonzero(known)
    days = days[days >= days[0] + WARM_UP_DAYS + max(SCORED_LEADS)]
    days = days[known[days[:, None] - np.arange(max(SCORED_LEADS), 2 * max(SCORED_LEADS))].any(axis=1)]
    trust, age = SCORED_NOISE / (SCORED_NOISE + noise[days]), len(values) - 1 - days

    def find_errors(lead: int) -> np.ndarray:
        return values[days] - levels[days - lead] - departures[days - lead] * kept**lead

    misses = np.sum([np.minimum(np.abs(find_errors(lead)), MAX_SCORED_MISS) for lead in SCORED_LEADS], axis=0)
    weights = _weigh_filters(misses, trust * 0.5 ** (age / SCORE_HALF_LIFE_DAYS))
    ahead = (levels[-1] + departures[-1] * kept ** np.arange(1, days_ahead + 1)[:, None]) @ weights
    near, far = (find_errors(lead) @ weights for lead in (1, max(SCORED_LEADS)))
    walk_variance = _measure_surprise(near, far, trust * 0.5 ** (age / SURPRISE_HALF_LIFE_DAYS))
    return FilteredLevel(ahead, float(share @ weights), walk_variance)


def _run_filters(
    values: np.ndarray,
    noise: np.ndarray,
    steps: np.ndarray,
    departure_variance: np.ndarray,
    kept: np.ndarray,
    limit: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each filter's level and departure after each day, as days by filters."""
    levels, departures = np.empty(values.shape), np.empty(values.shape)
    level, departure, covariance = np.zeros((3, len(kept)))
    level_error, departure_error = np.full(len(kept), UNKNOWN_VARIANCE), departure_variance
    kept_variance, fresh_variance = kept**2, departure_variance * (1 - kept**2)
    for day, known in enumerate(np.isfinite(values[:, 0])):
        level_error, covariance, departure = level_error + steps[day], kept * covariance, kept * departure
        departure_error = kept_variance * departure_error + fresh_variance
        if known:
            surprise = values[day] - level - departure
            of_level, of_departure = level_error + covariance, departure_error + covariance
            variance = of_level + of_departure + noise[day]
            variance = np.maximum(variance, np.abs(surprise) * np.sqrt(variance) / limit)
            level_gain, departure_gain = of_level / variance, of_departure / variance
            level, departure = level + level_gain * surprise, departure + departure_gain * surprise
            level_error, covariance = level_error - level_gain * of_level, covariance - level_gain * of_departure
            departure_error = departure_error - departure_gain * of_departure
        levels[day], departures[day] = level, departure
    return levels, departures


def _weigh_filters(misses: np.ndarray, day_weights: np.ndarray) -> np.ndarray:
    """Weights that sum to one, from the Laplace likelihood of each filter's misses, at the scale that suits it best."""
    log_likelihood = -SHARPNESS * day_weights.sum() * np.log(day_weights @ misses + 1e-6)
    weights = np.exp(log_likelihood - log_likelihood.max())
    return weights / weights.sum()


def _measure_surprise(near: np.ndarray, far: np.ndarray, day_weights: np.ndarray) -> float:
    """The variance that each day of lead adds, from the errors a day ahead and a week ahead."""
    days = day_weights.sum()
    near_sd, far_sd = (SD_PER_MAE * day_weights @ np.abs(errors) / (days + 1e-9) for errors in (near, far))
    own = max(far_sd**2 - near_sd**2, 0) / (max(SCORED_LEADS) - 1)
    return float(np.average([own, USUAL_WALK_VARIANCE], weights=[days, USUAL_WALK_DAYS]))
