"""Fit the terms to log counts, with more weight on busy hours and less on large misses.

So a storm or a parade does not bend the rest, and the fit follows the median where most rides are.
"""

from collections.abc import Mapping

import numpy as np

from ..grid import HOURS_A_DAY
from .ridge import Ridge
from .terms import Term

HOURLY_NOISE = 0.2  # The standard deviation of an ordinary hour's log count. The priors' sizes are relative to it.
DAILY_NOISE = 0.07  # The same of a day's. It is more than a 24th of the variance, since a day's hours err together.
BUSY_POWER = 0.7  # Weight grows with this power of the count: 1 would suit pure counting noise, 0 pure relative noise.
REFITS = 2  # A third gains a thousandth.
ONE_RIDE = 0.7  # On the log scale. Where most counts are zero, a single ride is no outlier.


class RobustFit:
    """`log` is days by slots, and `trust` from 0 where it is unknown to 1. `fixed` is the part that is not fitted."""

    def __init__(
        self, terms: list[Term], sizes: Mapping[str, float], log: np.ndarray, trust: np.ndarray, fixed: np.ndarray
    ) -> None:
        self._log, self._known, self._fixed = log, trust > 0, fixed
        self._precision = trust / (HOURLY_NOISE if log.shape[1] == HOURS_A_DAY else DAILY_NOISE) ** 2
        self.weights = self._precision * self._weigh_by_size(log)
        self.ridge = Ridge(terms, sizes, self.weights)
        self.centre = fixed + self.ridge.solve(log - fixed, self.weights, steps=2)

    def discount_misses(self, tolerance: float, day_weights: np.ndarray) -> None:
        """Refit, with Huber's weights for the misses that exceed `tolerance` times the median miss."""
        for _ in range(REFITS):
            size, miss = self._weigh_by_size(self.centre), np.abs(self._log - self.centre) + 1e-9
            usual = np.median((miss * np.sqrt(size))[self._known]) / np.sqrt(size)
            counting_noise = ONE_RIDE * np.exp(-self.centre / 2)
            limit = np.maximum(tolerance * usual, counting_noise)
            self.weights = self._precision * day_weights[:, None] * size * np.minimum(1, limit / miss)
            self.centre = self._fixed + self.ridge.solve(self._log - self._fixed, self.weights)

    def _weigh_by_size(self, log: np.ndarray) -> np.ndarray:
        size = np.exp(BUSY_POWER * log)
        return size / size[self._known].mean()
