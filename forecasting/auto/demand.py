"""The distribution of demand in each row of a forecast, and that of sums over rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.columns import ForecastFlag
from .quantiles import summarise_counts

# A sum over stations takes such a flag if the rows that have it hold this share of its rides.
STATION_FLAGS = (ForecastFlag.NEW_STATION, ForecastFlag.DEAD_FEED)
FLAGGED_SHARE = 0.25


@dataclass(frozen=True)
class Demand:
    """One value for each row. A row's dispersion has three parts, by which other rows err along with it."""

    mean: np.ndarray  # If the row is alive.
    alive: np.ndarray  # The chance that it is: 0 when closed, and in between at a counter that has just fallen silent.
    day_dispersion: np.ndarray  # Shared by all rows of the day.
    step_dispersion: np.ndarray  # Shared by all stations in the step.
    own_dispersion: np.ndarray
    flags: dict[ForecastFlag, np.ndarray]

    def summarise(self) -> dict[str, np.ndarray]:
        """The columns of a Prediction, but for its keys."""
        dispersion = self.day_dispersion + self.step_dispersion + self.own_dispersion
        return summarise_counts(self.mean, dispersion, self.alive) | {"flag": self._write_flags()}

    def add_stations(self, steps: np.ndarray, whole: np.ndarray) -> "Demand":
        """The sum for each step, numbered from 0. `whole` is the mean of the whole system in each row's step."""
        rides = self.mean * self.alive
        total = np.bincount(steps, rides)
        # The total's own errors, from which the shared dispersions were learnt, already hold those of its stations.
        left_out = np.clip(1 - total[steps] / whole, 0, 1)
        own = rides * self.mean * (left_out * self.own_dispersion + 1 - self.alive)
        return self._add(steps, self._add_together(steps, self.step_dispersion), np.bincount(steps, own))

    def add_steps(self, days: np.ndarray) -> "Demand":
        """The sum for each day, numbered from 0, of rows that are whole steps."""
        step_variance = np.bincount(days, (self.mean * self.alive) ** 2 * self.step_dispersion)
        # A station that is off its forecast, or dead, tends to stay so all day.
        return self._add(days, step_variance, self._add_together(days, self.own_dispersion))

    def _add_together(self, groups: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """The variance of sums whose rows err as one."""
        return np.bincount(groups, self.mean * self.alive * np.sqrt(dispersion)) ** 2

    def _add(self, groups: np.ndarray, step_variance: np.ndarray, own_variance: np.ndarray) -> "Demand":
        rides = self.mean * self.alive
        total, alive = np.bincount(groups, rides), np.bincount(groups, self.alive) > 0
        flags = {
            flag: np.bincount(groups, self.mean * rows) > (flag in STATION_FLAGS) * FLAGGED_SHARE * total
            for flag, rows in self.flags.items()
        }
        variances = (self._add_together(groups, self.day_dispersion), step_variance, own_variance)
        day, step, own = (variance / np.maximum(total, 1e-9) ** 2 for variance in variances)
        return Demand(total, alive.astype(float), day, step, own, flags)

    def _write_flags(self) -> np.ndarray:
        """A closed row is certain, so it has no other flag."""
        codes = np.sum([rows * 2**place for place, rows in enumerate(self.flags.values())], axis=0, dtype=int)
        texts = [
            ";".join(flag.value for place, flag in enumerate(self.flags) if code >> place & 1)
            for code in range(2 ** len(self.flags))
        ]
        return np.array([*texts, ForecastFlag.CLOSED.value], object)[np.where(self.alive > 0, codes, -1)]


def tabulate(keys: pd.DataFrame, demand: Demand) -> pd.DataFrame:
    return keys.reset_index(drop=True).assign(**demand.summarise()).astype({"flag": str})
