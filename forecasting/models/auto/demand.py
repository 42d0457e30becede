"""The predictive distribution of each row of a forecast, and of sums over stations and over days."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ....schemas.columns import ForecastFlag
from ..base import join_flags
from .quantiles import summarise_counts

# A total inherits one of these flags only if the flagged rows hold more than FLAGGED_SHARE of its rides.
STATION_FLAGS = (ForecastFlag.NEW_STATION, ForecastFlag.DEAD_FEED)
FLAGGED_SHARE = 0.25


@dataclass(frozen=True)
class Demand:
    """Each array has one value per row. The dispersion is split in three, by which rows share the error."""

    mean: np.ndarray  # The mean count, given that the station is open and its counter works.
    alive: np.ndarray  # The probability of that: 0 when closed, between 0 and 1 just after a counter has died.
    day_dispersion: np.ndarray  # Shared by all rows of the day.
    step_dispersion: np.ndarray  # Shared by all stations in the step.
    own_dispersion: np.ndarray
    flags: dict[ForecastFlag, np.ndarray]

    def summarise(self) -> dict[str, np.ndarray]:
        """The columns of a Prediction, except `datetime` and `station`."""
        dispersion = self.day_dispersion + self.step_dispersion + self.own_dispersion
        # A closed row is certainly zero, so it gets no other flag.
        flags = np.where(self.alive > 0, join_flags(self.flags), ForecastFlag.CLOSED.value)
        return summarise_counts(self.mean, dispersion, self.alive) | {"flag": flags}

    def sum_stations(self, steps: np.ndarray, system_mean: np.ndarray) -> "Demand":
        """Sum over stations. `steps` numbers each row's step from 0, and `system_mean` is the system's mean in it."""
        rides = self.mean * self.alive
        total = np.bincount(steps, rides)
        # The shared dispersions were learnt from the total's errors, which already include the stations' own.
        left_out = np.clip(1 - total[steps] / system_mean, 0, 1)
        own = rides * self.mean * (left_out * self.own_dispersion + 1 - self.alive)
        return self._add(steps, self._sum_correlated(steps, self.step_dispersion), np.bincount(steps, own))

    def sum_days(self, days: np.ndarray) -> "Demand":
        """Sum system totals over each day. `days` numbers each row's day from 0."""
        step_variance = np.bincount(days, (self.mean * self.alive) ** 2 * self.step_dispersion)
        # A station that is off its forecast, or dead, tends to stay so all day.
        return self._add(days, step_variance, self._sum_correlated(days, self.own_dispersion))

    def _sum_correlated(self, groups: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """The variance of each group's sum, if its rows' errors are perfectly correlated."""
        return np.bincount(groups, self.mean * self.alive * np.sqrt(dispersion)) ** 2

    def _add(self, groups: np.ndarray, step_variance: np.ndarray, own_variance: np.ndarray) -> "Demand":
        rides = self.mean * self.alive
        total, alive = np.bincount(groups, rides), np.bincount(groups, self.alive) > 0
        flags = {
            flag: np.bincount(groups, self.mean * rows) > (flag in STATION_FLAGS) * FLAGGED_SHARE * total
            for flag, rows in self.flags.items()
        }
        variances = (self._sum_correlated(groups, self.day_dispersion), step_variance, own_variance)
        day, step, own = (variance / np.maximum(total, 1e-9) ** 2 for variance in variances)
        return Demand(total, alive.astype(float), day, step, own, flags)


def tabulate(keys: pd.DataFrame, demand: Demand) -> pd.DataFrame:
    return keys.reset_index(drop=True).assign(**demand.summarise()).astype({"flag": str})
