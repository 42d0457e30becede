"""The predictive distribution of each row of a forecast, and of sums over stations, days and longer periods."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ....schemas.columns import ForecastFlag
from ..base import join_flags
from .bases import measure_distances
from .quantiles import LEVELS, summarise_counts

# A total inherits one of these flags only if the flagged rows hold more than FLAGGED_SHARE of its rides.
STATION_FLAGS = (ForecastFlag.NEW_STATION, ForecastFlag.DEAD_FEED)
FLAGGED_SHARE = 0.25
NEXT_DAY_CORRELATION = 0.4  # Of the errors that are not the level's: weather and events come in spells.
NOISE_SHARED_IN_DAY = 0.15  # The part of a station's hourly noise that its whole day has in common.


@dataclass(frozen=True)
class Demand:
    """Each array has one value per row. The dispersion is split in three, by which rows share the error."""

    mean: np.ndarray  # The mean count, given that the station is open and its counter works.
    alive: np.ndarray  # The probability of that: 0 when closed, between 0 and 1 just after a counter has died.
    day_dispersion: np.ndarray  # Shared by all rows of the day.
    step_dispersion: np.ndarray  # Shared by all stations in the step.
    own_dispersion: np.ndarray
    level_dispersion: np.ndarray  # The part of `day_dispersion` that later days share too.
    share_dispersion: np.ndarray  # The part of `own_dispersion` that the station's later hours share.
    skew: np.ndarray  # Quantiles by rows: the log of the factor on each, for a row with only the shared dispersions.
    flags: dict[ForecastFlag, np.ndarray]

    @property
    def rides(self) -> np.ndarray:
        return self.mean * self.alive

    def summarise(self) -> dict[str, np.ndarray]:
        """The columns of a Prediction, except `datetime` and `station`."""
        dispersion = self.day_dispersion + self.step_dispersion + self.own_dispersion
        # A closed row is certainly zero, so it gets no other flag.
        flags = np.where(self.alive > 0, join_flags(self.flags), ForecastFlag.CLOSED.value)
        columns = summarise_counts(self.mean, dispersion, self.alive)
        if self.skew.any():
            shared = (self.day_dispersion + self.step_dispersion) / (dispersion + 1 / (1 + self.mean))
            plain = np.array([columns[name] for name in LEVELS])
            # By whole rides, since a small count's quantile of 3 would be exceeded far more often as 2.9.
            low, middle, high = np.maximum(plain + np.rint(plain * np.expm1(self.skew * shared)), 0)
            columns |= {"p10": np.minimum(low, middle), "p50": middle, "p90": np.maximum(high, middle)}
        return columns | {"flag": flags}

    def sum_stations(self, steps: np.ndarray, system_mean: np.ndarray) -> Demand:
        """Sum over stations. `steps` numbers each row's step from 0, and `system_mean` is the system's mean in it."""
        rides = self.rides
        total = np.bincount(steps, rides)
        # The shared dispersions were learnt from the total's errors, which already include the stations' own.
        left_out = np.clip(1 - total[steps] / system_mean, 0, 1)
        own = rides * self.mean * (left_out * self.own_dispersion + 1 - self.alive)
        return self._add(steps, self._sum_correlated(steps, self.step_dispersion), np.bincount(steps, own))

    def sum_days(self, days: np.ndarray) -> Demand:
        """Sum system totals over each day. `days` numbers each row's day from 0."""
        # A station that is off its forecast, or dead, tends to stay so all day.
        own_variance = self._sum_correlated(days, self.own_dispersion)
        return self._add(days, self._sum_independent(days, self.step_dispersion), own_variance)

    def sum_station_days(self, groups: np.ndarray) -> Demand:
        """Sum each station's rows over each day. `groups` numbers each row's pair of day and station from 0."""
        noise = self.own_dispersion - self.share_dispersion
        working = replace(self, alive=(self.alive > 0).astype(float))  # A counter is dead for the whole day or not.
        own = working._sum_correlated(groups, self.share_dispersion + NOISE_SHARED_IN_DAY * noise)
        own += working._sum_independent(groups, (1 - NOISE_SHARED_IN_DAY) * noise)
        summed = working._add(groups, working._sum_independent(groups, self.step_dispersion), own)
        return replace(summed, alive=np.bincount(groups, self.rides) / np.maximum(summed.mean, 1e-30))

    def sum_periods(self, periods: np.ndarray, days: np.ndarray) -> Demand:
        """Sum daily totals. `periods` numbers each row's week or month from 0, and `days` counts days from any."""
        passing = np.sqrt(np.maximum(self.day_dispersion - self.level_dispersion, 0) + self.step_dispersion)
        variances = []
        for period in range(periods.max() + 1):
            rows = periods == period
            # The level is a random walk: two days share the error that the earlier one has.
            covariance = np.minimum.outer(self.level_dispersion[rows], self.level_dispersion[rows])
            apart = measure_distances(days[rows], days[rows])
            covariance += np.outer(passing[rows], passing[rows]) * NEXT_DAY_CORRELATION**apart
            variances.append(self.rides[rows] @ covariance @ self.rides[rows])
        summed = self._add(periods, np.array(variances), self._sum_correlated(periods, self.own_dispersion))
        # Wet days and dry ones even out.
        return replace(summed, day_dispersion=0 * summed.mean, skew=summed.skew / np.bincount(periods))

    def _sum_correlated(self, groups: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """The variance of each group's sum, if its rows' errors are perfectly correlated."""
        return np.bincount(groups, self.rides * np.sqrt(dispersion)) ** 2

    def _sum_independent(self, groups: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return np.bincount(groups, self.rides**2 * dispersion)

    def _add(self, groups: np.ndarray, step_variance: np.ndarray, own_variance: np.ndarray) -> Demand:
        rides = self.rides
        total, alive = np.bincount(groups, rides), np.bincount(groups, self.alive) > 0
        flags = {
            flag: np.bincount(groups, self.mean * rows) > (flag in STATION_FLAGS) * FLAGGED_SHARE * total
            for flag, rows in self.flags.items()
        }
        shared = (self._sum_correlated(groups, each) for each in (self.day_dispersion, self.level_dispersion))
        day, level, step, own = (each / np.maximum(total, 1e-9) ** 2 for each in (*shared, step_variance, own_variance))
        skew = np.array([np.bincount(groups, rides * each) for each in self.skew]) / np.maximum(total, 1e-9)
        return Demand(total, alive.astype(float), day, step, own, level, own, skew, flags)


def tabulate(keys: pd.DataFrame, demand: Demand) -> pd.DataFrame:
    return keys.reset_index(drop=True).assign(**demand.summarise()).astype({"flag": str})
