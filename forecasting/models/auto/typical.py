"""Impute the effect of unknown weather with the mean effect of the weather at that season and hour.

The mean effect is not the effect of the mean weather. Mean weather is a drizzle, which no real day has.
"""

from dataclasses import dataclass

import numpy as np

SEASONS = 24
SEASON_SCALE_YEARS = 12 / 365  # Wide enough for one year of history to hold wet days and dry ones.


def average_by_season(values: np.ndarray, season: np.ndarray) -> np.ndarray:
    """Kernel-weighted mean of the known values around each season. The days axis, second last, becomes seasons.

    A season that the history lacks gets about the mean of the nearest one that it has.
    """
    apart = np.abs(np.subtract.outer((np.arange(SEASONS) + 0.5) / SEASONS, season))
    kernel = np.exp(-np.minimum(apart, 1 - apart) / SEASON_SCALE_YEARS).astype(np.float32)
    known = np.isfinite(values)
    return (kernel @ np.where(known, values, 0)) / np.maximum(kernel @ known.astype(np.float32), 1e-30)


def find_seasons(season: np.ndarray) -> np.ndarray:
    return (season * SEASONS).astype(int)


def fill_inputs(inputs: np.ndarray, season: np.ndarray) -> np.ndarray:
    """Fill a term's unknown inputs with their seasonal means, which gives those hours the term's mean effect."""
    unknown = np.isnan(inputs[0])
    if not unknown.any():
        return inputs
    return np.where(unknown, average_by_season(inputs, season)[:, find_seasons(season)], inputs)


@dataclass(frozen=True)
class TypicalWeather:
    """How the effects of the weather's drivers are distributed, on the log scale."""

    means: np.ndarray  # Drivers by seasons by slots.
    covariance: np.ndarray  # Between the drivers' departures from their means.
    variance: np.ndarray  # Seasons by slots: of the summed departures.
    lift: np.ndarray  # Seasons by slots: the log of the mean of exp(summed departures).

    @classmethod
    def learn(cls, effects: np.ndarray, season: np.ndarray) -> "TypicalWeather":
        """`effects` is drivers by days by slots, and NaN where a driver's weather is unknown."""
        means = average_by_season(effects, season)
        departures = effects - means[:, find_seasons(season)]
        known = np.isfinite(departures)
        departures = np.where(known, departures, 0)
        flat = departures.reshape(len(effects), effects[:1].size) / np.sqrt(known.sum(axis=(1, 2)).clip(1))[:, None]
        total = np.where(known.any(axis=0), departures.sum(axis=0), np.nan)
        variance, factor = average_by_season(np.array([total**2, np.exp(total) - total]), season)
        return cls(means, flat @ flat.T, variance, np.log(np.maximum(factor, 1)))

    def complete(self, effects: np.ndarray, season: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The effects with the unknown ones filled in, and the share of the weather's variance that stays unknown.

        Unknown effects are regressed on known ones: on a warm day, the feels-like temperature is above its usual too.
        """
        means = self.means[:, find_seasons(season)]
        departures, unknown = effects - means, np.isnan(effects)
        share = np.zeros(effects.shape[1:])
        patterns = np.tensordot(2 ** np.arange(len(effects)), unknown, 1)
        for pattern in np.unique(patterns[patterns > 0]):
            cells = patterns == pattern
            missing = unknown[:, cells][:, 0]
            between = self.covariance[np.ix_(missing, ~missing)]
            among_known = self.covariance[np.ix_(~missing, ~missing)]
            slopes = np.linalg.solve(among_known + 1e-6 * np.eye(len(among_known)), between.T).T
            part = departures[:, cells]
            part[missing] = slopes @ part[~missing]
            departures[:, cells] = part
            left = (self.covariance[np.ix_(missing, missing)] - slopes @ between.T).sum()
            share[cells] = np.clip(left / (self.covariance.sum() + 1e-12), 0, 1)
        return means + departures, share
