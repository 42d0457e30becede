"""Robust regression of log counts on the terms, with more weight on busy hours and less on large residuals.

So a storm or a parade does not bend the rest, and the fit follows the median where most rides are.
"""

from collections.abc import Mapping

import numpy as np

from ...grid import HOURS_A_DAY
from .ridge import Ridge
from .terms import Term

HOURLY_NOISE = 0.2  # The standard deviation of an ordinary hour's log count. The priors are relative to it.
DAILY_NOISE = 0.07  # The same for a day. Its variance is over a 24th of an hour's: the hours' errors are correlated.
BUSY_POWER = 0.7  # Weight grows with this power of the count: 1 would suit pure counting noise, 0 pure relative noise.
ONE_RIDE = 0.7  # On the log scale. Where most counts are zero, a single ride is no outlier.


class RobustFit:
    """Iteratively reweighted ridge regression of `log`, days by slots, with `fixed` as an offset that is not fitted.

    `trust` is each value's weight, from 0 where it is unknown to 1. `day_weights` hold for the first fit only.
    """

    def __init__(
        self,
        terms: list[Term],
        prior_sds: Mapping[str, float],
        log: np.ndarray,
        trust: np.ndarray,
        fixed: np.ndarray,
        day_weights: np.ndarray,
    ) -> None:
        self.log, self._known, self._fixed = log, trust > 0, fixed
        self._precision = trust / (HOURLY_NOISE if log.shape[1] == HOURS_A_DAY else DAILY_NOISE) ** 2
        self.weights = self._precision * day_weights[:, None] * self._weigh_by_size(log)
        self.ridge = Ridge(terms, prior_sds, self.weights)
        self.centre = fixed + self.ridge.solve(log - fixed, self.weights, steps=2)

    def downweight_outliers(self, tolerance: float, day_weights: np.ndarray) -> None:
        """Refit, with Huber weights for the residuals that exceed `tolerance` times the median absolute residual."""
        size, residual = self._weigh_by_size(self.centre), np.abs(self.log - self.centre) + 1e-9
        usual = np.median((residual * np.sqrt(size))[self._known]) / np.sqrt(size)
        counting_noise = ONE_RIDE * np.exp(-self.centre / 2)
        limit = np.maximum(tolerance * usual, counting_noise)
        self.weights = self._precision * day_weights[:, None] * size * np.minimum(1, limit / residual)
        self.centre = self._fixed + self.ridge.solve(self.log - self._fixed, self.weights)

    def _weigh_by_size(self, log: np.ndarray) -> np.ndarray:
        size = np.exp(BUSY_POWER * log)
        return size / size[self._known].mean()
