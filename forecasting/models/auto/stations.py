"""Each station's demand: the system's total, times a share that depends on the day, the hour and the local weather."""

from typing import Self

import numpy as np
import pandas as pd

from ...grid import mark_any
from .local_weather import apply_slopes, learn_slopes, measure_departures
from .station_days import build_design, regress_days
from .station_hours import PROFILE, REFINEMENTS, apply_ratio, group_days
from .system import SystemForecast
from .weather_terms import ReadingRange

NOISE_POWER = 1.5  # A station's variance beyond counting noise grows as this power of its mean: people ride in groups.
NOISE_DAYS, NOISE_HALF_LIFE_DAYS = 119, 28
NOISE_PRIOR_STEPS = 20  # A station with few busy hours takes its noise from the others.
SHARE_WALK_VARIANCE = 0.001  # The variance that each day without counts adds to a station's log share.
UNSEEN_DISPERSION = 0.8  # Stations differ in size by about a factor of two or three.
UNSEEN_HALVED_DAYS = 0.15  # A few hours of counts halve that dispersion.


class StationModel:
    """Each station's share of the total. Arrays have an extra last station, without counts, for any unknown one."""

    def __init__(self, stations: list[str], ranges: dict[str, ReadingRange]) -> None:
        self.stations, self.ranges = stations, ranges

    def fit(
        self,
        features: pd.DataFrame,
        system: SystemForecast,
        total: np.ndarray,
        counts: np.ndarray,
        exposure: np.ndarray | None = None,
    ) -> Self:
        """`total` is days by slots, and `counts` and their `exposure` days by slots by stations. NaN is unknown."""
        counts = np.pad(counts, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)
        seen = np.isfinite(counts) & np.isfinite(total)[:, :, None]
        rides, expected = np.where(seen, counts, 0), np.nan_to_num(total).astype(np.float32)[:, :, None] * seen
        if exposure is not None:
            expected[:, :, :-1] *= exposure
        days, days_seen = system.conditions.grid.day_numbers, mark_any(seen, 1)
        self.last_day = int(days[-1])
        self.last_seen = self.last_day - days_seen[::-1].argmax(axis=0)
        self.days_seen = days_seen.sum(axis=0)
        self.shares = _estimate_shares(rides, expected)
        expected *= self.shares

        # A station's level biases the estimate of its profile, and its profile biases the level of days with
        # missing hours. So fit the level, then the profile, then the level again.
        inputs, precision = build_design(system, self.last_day)
        groups, daily_rides = group_days(system), rides.sum(axis=1)
        rough = np.exp(inputs.T @ regress_days(inputs, precision, daily_rides, expected.sum(axis=1)))[:, None]
        self.ratios = [PROFILE.learn(groups[PROFILE.grouping], rides, expected * rough)]
        expected *= apply_ratio(groups[PROFILE.grouping], self.ratios[0])
        departures = self._measure_departures(features, system)
        self.slopes = learn_slopes(departures, rides, expected * rough)
        expected *= apply_slopes(departures, self.slopes)
        self.coefficients = regress_days(inputs, precision, daily_rides, expected.sum(axis=1))
        expected *= np.exp(inputs.T @ self.coefficients)[:, None]
        for ratio in REFINEMENTS:
            self.ratios.append(ratio.learn(groups[ratio.grouping], rides, expected))
            expected *= apply_ratio(groups[ratio.grouping], self.ratios[-1])
        self.noise = _measure_noise(rides[-NOISE_DAYS:], expected[-NOISE_DAYS:], seen[-NOISE_DAYS:])
        return self

    def predict(
        self, features: pd.DataFrame, system: SystemForecast, steps: np.ndarray, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pair of grid step and station index: the mean, and the dispersions of its noise and of its share."""
        inputs, groups = build_design(system, self.last_day)[0], group_days(system)
        means = system.mean.astype(np.float32)[:, :, None] * self.shares * np.exp(inputs.T @ self.coefficients)[:, None]
        means *= apply_slopes(self._measure_departures(features, system), self.slopes)
        for ratio, values in zip((PROFILE, *REFINEMENTS), self.ratios, strict=True):
            means *= apply_ratio(groups[ratio.grouping], values)
        mean = means.reshape(-1, len(self.shares))[steps, places].astype(float) + 1e-9
        grid = system.conditions.grid
        lead = np.maximum(grid.day_numbers[steps // grid.slots] - self.last_seen[places], 0)
        unfamiliar = UNSEEN_DISPERSION / (1 + self.days_seen[places] / UNSEEN_HALVED_DAYS)
        return mean, self.noise[places] * mean ** (NOISE_POWER - 2), SHARE_WALK_VARIANCE * lead + unfamiliar

    def _measure_departures(self, features: pd.DataFrame, system: SystemForecast) -> dict[str, np.ndarray]:
        departures = measure_departures(features, system.conditions, self.stations, self.ranges)
        return {name: np.pad(values, ((0, 0), (0, 0), (0, 1))) for name, values in departures.items()}


def _estimate_shares(rides: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Each station's mean share, shrunk toward the median station's by a prior worth one ride."""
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
