"""What the weather usually does to demand at each season and hour, and how far single days depart from that.

The mean effect is not the effect of the mean weather. Mean weather is a drizzle, which no real day has.
It differs by the type of day: summer adds more to a Sunday's afternoon than to a Monday's, and winter takes more.
"""

from dataclasses import dataclass

import numpy as np

from .conditions import DAYS_A_YEAR, Conditions
from .scenarios import SCENARIOS, WARMTH

SEASONS = 48
WARMTH_SCALE_DAYS = 8  # How far in the year other days count. Warmth changes fast in spring and autumn.
SKY_SCALE_DAYS = 25  # It takes more days to hold a fair share of wet ones.
SPELL_DAYS = 10  # A warm or cold spell is measured over about so many days,
SPELL_HALF_LIFE_DAYS = 8  # and fades at this pace.
DAYS_OFF_SHARE = 2 / 7  # Days are compared as if each were a day off to this degree.
MIN_KNOWN_SHARE = 0.5  # Of a day's weather, for the day to serve as a scenario.


def weigh_by_season(wanted: np.ndarray, season: np.ndarray, scale_days: float) -> np.ndarray:
    """The weight of each day of `season` for each of `wanted`. Both are parts of the year, from 0 to 1."""
    apart = np.abs(np.subtract.outer(wanted, season))
    return np.exp(-np.minimum(apart, 1 - apart) * DAYS_A_YEAR / scale_days).astype(np.float32)


def average_by_season(values: np.ndarray, season: np.ndarray, scale_days: float) -> np.ndarray:
    """Kernel-weighted mean of the known values around each season. The days axis, second last, becomes seasons.

    A season that the history lacks gets about the mean of the nearest one that it has.
    """
    kernel, known = weigh_by_season((np.arange(SEASONS) + 0.5) / SEASONS, season, scale_days), np.isfinite(values)
    return (kernel @ np.where(known, values, 0)) / np.maximum(kernel @ known.astype(np.float32), 1e-30)


def find_seasons(season: np.ndarray) -> np.ndarray:
    return (season * SEASONS).astype(int)


def fill_inputs(inputs: np.ndarray, season: np.ndarray) -> np.ndarray:
    """Fill a term's unknown inputs with their seasonal means, which gives those hours the term's mean effect."""
    unknown = np.isnan(inputs[0])
    if not unknown.any():
        return inputs
    return np.where(unknown, average_by_season(inputs, season, WARMTH_SCALE_DAYS)[:, find_seasons(season)], inputs)


@dataclass(frozen=True)
class TypicalWeather:
    """How the effects of the weather's drivers are distributed, on the log scale."""

    warm: np.ndarray  # Whether each driver is one of WARMTH.
    means: np.ndarray  # Drivers by seasons by slots.
    day_off_means: np.ndarray  # By how much they are higher on a day off than on a working day.
    covariance: np.ndarray  # Between the drivers' departures from their means.
    days: np.ndarray  # The days whose weather is known, as days since 1970.
    departures: np.ndarray  # Drivers by those days by slots.

    @classmethod
    def learn(
        cls, drivers: list[str], effects: np.ndarray, day_off_effects: np.ndarray, conditions: Conditions
    ) -> TypicalWeather:
        """`effects` is drivers by days by slots, and NaN where a driver's weather is unknown.

        `day_off_effects` is how much higher they would be on a day off than on a working day.
        """
        warm, season = np.isin(drivers, WARMTH), conditions.season

        def average(values: np.ndarray) -> np.ndarray:
            means = np.empty((len(values), SEASONS, values.shape[2]), np.float32)
            means[warm] = average_by_season(values[warm], season, WARMTH_SCALE_DAYS)
            means[~warm] = average_by_season(values[~warm], season, SKY_SCALE_DAYS)
            return means

        effects = effects - day_off_effects * (conditions.off - DAYS_OFF_SHARE).astype(np.float32)[:, None]
        means = average(effects)
        departures = effects - means[:, find_seasons(season)]
        known = np.isfinite(departures)
        departures = np.where(known, departures, 0)
        flat = departures.reshape(len(effects), effects[:1].size) / np.sqrt(known.sum(axis=(1, 2)).clip(1))[:, None]
        shares = known.sum(axis=(0, 2))
        days = shares > MIN_KNOWN_SHARE * shares.max()
        numbers = conditions.grid.day_numbers[days]
        return cls(warm, means, average(day_off_effects), flat @ flat.T, numbers, departures[:, days])

    def find_day_type_effects(self, conditions: Conditions) -> np.ndarray:
        """What each day's type adds to the season's mean effects."""
        return self.day_off_means[:, find_seasons(conditions.season)] * (conditions.off - DAYS_OFF_SHARE)[:, None]

    def find_usual(self, conditions: Conditions) -> np.ndarray:
        """The effects to expect with no word of the weather: the season's, and what is left of the last days' spell."""
        means = self.means[:, find_seasons(conditions.season)] + self.find_day_type_effects(conditions)
        if not len(self.days):
            return means
        lately = np.exp((self.days - self.days[-1]) / SPELL_DAYS)
        spell = np.average(self.departures, axis=1, weights=lately) * self.warm[:, None]
        lead = conditions.grid.day_numbers - self.days[-1]
        return means + spell[:, None] * ((lead > 0) * 0.5 ** (lead.clip(0) / SPELL_HALF_LIFE_DAYS))[:, None]

    def pick_days(self, season: np.ndarray) -> np.ndarray:
        """SCENARIOS of the known days for each of `season`, as indices. A day is picked as often as it weighs."""
        weights = weigh_by_season(season, self.days / DAYS_A_YEAR % 1, SKY_SCALE_DAYS).cumsum(axis=1)
        marks = (np.arange(SCENARIOS) + 0.5) / SCENARIOS
        return np.array([np.searchsorted(each, marks * each[-1]) for each in weights], int).reshape(-1, SCENARIOS).T

    def find_surprises(self, season: np.ndarray) -> np.ndarray:
        """The departures on the days picked, of warmth and of the sky, each as scenarios by days by slots."""
        picked, sky_means = self.pick_days(season), self.group(self.means)[1]
        warmth, sky = self.group(self.departures)[:, picked]
        # A dry day is as good in a wet month as in a dry one, so the sky is taken as it was.
        sky = sky + sky_means[find_seasons(self.days / DAYS_A_YEAR % 1)][picked] - sky_means[find_seasons(season)]
        return np.array([warmth - warmth.mean(axis=0), sky])

    def find_ordinary(self, season: np.ndarray) -> np.ndarray:
        """Each driver's median effect at these times of year. Unlike the mean one, it is that of a dry day."""
        if not len(self.days):
            return self.means[:, find_seasons(season)]
        seasons, places = np.unique(find_seasons(season), return_inverse=True)
        effects = self.departures + self.means[:, find_seasons(self.days / DAYS_A_YEAR % 1)]
        return np.median(effects[:, self.pick_days((seasons + 0.5) / SEASONS)], axis=1)[:, places]

    def group(self, effects: np.ndarray) -> np.ndarray:
        """The drivers' effects summed to two: of warmth, and of the sky."""
        return np.array([effects[self.warm].sum(axis=0), effects[~self.warm].sum(axis=0)])

    def complete(self, departures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Departures with the unknown ones filled in, and the share of the weather's variance that stays unknown.

        Unknown effects are regressed on known ones: on a warm day, the feels-like temperature is above its usual too.
        """
        departures, unknown = departures.copy(), np.isnan(departures)
        share = np.zeros(departures.shape[1:])
        patterns = np.tensordot(2 ** np.arange(len(departures)), unknown, 1)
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
        return departures, share
