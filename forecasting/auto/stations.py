"""Each station's demand: the system's total, times a share that depends on the day, the hour and the local weather."""

from typing import Self

import numpy as np
import pandas as pd

from ..grid import mark_any
from .local_weather import apply_slopes, learn_slopes, measure_departures
from .station_days import describe_days, regress_days
from .station_hours import PROFILE, REFINEMENTS, apply_ratio, group_days
from .system import Expectation
from .weather_terms import Range

NOISE_POWER = 1.5  # A station's variance beyond counting noise grows as this power of its mean: people ride in groups.
NOISE_DAYS, NOISE_HALF_LIFE_DAYS = 119, 28
NOISE_PRIOR_STEPS = 20  # A station with few busy hours takes its noise from the others.
SHARE_WANDER = 0.001  # The variance that each day without counts adds to a station's log share.
UNSEEN_DISPERSION = 0.8  # Stations differ in size by about a factor of two or three.
UNSEEN_HALVED_DAYS = 0.15  # A few hours of counts tell half of that.


class StationModel:
    """Arrays have one station more than the history: the last, which has no counts, stands for any unknown one."""

    def __init__(self, stations: list[str], ranges: dict[str, Range]) -> None:
        self.stations, self.ranges = stations, ranges

    def fit(self, features: pd.DataFrame, system: Expectation, total: np.ndarray, counts: np.ndarray) -> Self:
        """`total` is days by slots, and `counts` days by slots by stations. Both are NaN where unknown."""
        counts = np.pad(counts, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)
        seen = np.isfinite(counts) & np.isfinite(total)[:, :, None]
        rides, due = np.where(seen, counts, 0), np.nan_to_num(total).astype(np.float32)[:, :, None] * seen
        days, days_seen = system.conditions.grid.day_numbers, mark_any(seen, 1)
        self.last_day = int(days[-1])
        self.last_seen = self.last_day - days_seen[::-1].argmax(axis=0)
        self.days_seen = days_seen.sum(axis=0)
        self.shares = _estimate_shares(rides, due)
        due *= self.shares

        # A station's level bends its profile, and its profile the level of days with missing hours: so level, profile,
        # and level again.
        inputs, precision = describe_days(system, self.last_day)
        groups, daily_rides = group_days(system), rides.sum(axis=1)
        rough = np.exp(inputs.T @ regress_days(inputs, precision, daily_rides, due.sum(axis=1)))[:, None]
        self.ratios = [PROFILE.learn(groups[PROFILE.alike_in], rides, due * rough)]
        due *= apply_ratio(groups[PROFILE.alike_in], self.ratios[0])
        departures = self._measure_departures(features, system)
        self.slopes = learn_slopes(departures, rides, due * rough)
        due *= apply_slopes(departures, self.slopes)
        self.coefficients = regress_days(inputs, precision, daily_rides, due.sum(axis=1))
        due *= np.exp(inputs.T @ self.coefficients)[:, None]
        for ratio in REFINEMENTS:
            self.ratios.append(ratio.learn(groups[ratio.alike_in], rides, due))
            due *= apply_ratio(groups[ratio.alike_in], self.ratios[-1])
        self.noise = _measure_noise(rides[-NOISE_DAYS:], due[-NOISE_DAYS:], seen[-NOISE_DAYS:])
        return self

    def predict(
        self, features: pd.DataFrame, system: Expectation, steps: np.ndarray, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean at some steps of the system's grid and some stations, and the dispersion that is each one's own."""
        inputs, groups = describe_days(system, self.last_day)[0], group_days(system)
        means = system.mean.astype(np.float32)[:, :, None] * self.shares * np.exp(inputs.T @ self.coefficients)[:, None]
        means *= apply_slopes(self._measure_departures(features, system), self.slopes)
        for ratio, values in zip((PROFILE, *REFINEMENTS), self.ratios, strict=True):
            means *= apply_ratio(groups[ratio.alike_in], values)
        mean = means.reshape(-1, len(self.shares))[steps, places].astype(float) + 1e-9
        grid = system.conditions.grid
        lead = np.maximum(grid.day_numbers[steps // grid.slots] - self.last_seen[places], 0)
        unfamiliar = UNSEEN_DISPERSION / (1 + self.days_seen[places] / UNSEEN_HALVED_DAYS)
        return mean, self.noise[places] * mean ** (NOISE_POWER - 2) + SHARE_WANDER * lead + unfamiliar

    def _measure_departures(self, features: pd.DataFrame, system: Expectation) -> dict[str, np.ndarray]:
        departures = measure_departures(features, system.conditions, self.stations, self.ranges)
        return {name: np.pad(values, ((0, 0), (0, 0), (0, 1))) for name, values in departures.items()}


def _estimate_shares(rides: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Each station's mean share, starting from one ride's worth of the median station's."""
    counted, possible = rides.sum(axis=(0, 1), dtype=float), total.sum(axis=(0, 1), dtype=float)
    active = counted > 0
    usual = np.median(counted[active] / possible[active]) if active.any() else 1 / len(counted)
    return ((counted + 1) / (possible + 1 / usual)).astype(np.float32)


def _measure_noise(rides: np.ndarray, mean: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """For each station, k in: variance given the total = mean + k * mean ** NOISE_POWER."""
    recency = (0.5 ** (np.arange(len(rides))[::-1] / NOISE_HALF_LIFE_DAYS)).astype(np.float32)
    weights = seen * recency[:, None, None] / (1 + mean) ** NOISE_POWER
    excess = (weights * ((rides - mean) ** 2 - mean)).sum(axis=(0, 1), dtype=float)
    scale = (weights * mean**NOISE_POWER).sum(axis=(0, 1), dtype=float)
    usual = excess.sum() / (scale.sum() + 1e-9)
    return np.maximum((excess + NOISE_PRIOR_STEPS * usual) / (scale + NOISE_PRIOR_STEPS), 0)
