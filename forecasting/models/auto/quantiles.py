"""Quantiles of a negative binomial count: Poisson noise around a gamma-distributed rate."""

import numpy as np
from scipy import special

from ...features.target import from_log, to_log

LEVELS = {"p10": 0.1, "p50": 0.5, "p90": 0.9}
SMALL_MEAN_RIDES = 20  # Above this, whole numbers hardly matter and a gamma distribution is as good.
# Where the chance of at most k rides is this close to a quantile's level, k and k + 1 are about equally right, and the
# quantile lies between them.
TIE_PROBABILITY = 0.03
LAST_PROBABILITY = 0.995  # The tail beyond it is not summed.


def summarise_counts(
    mean: np.ndarray, dispersion: np.ndarray, alive: np.ndarray | float = 1.0
) -> dict[str, np.ndarray]:
    """`count`, the quantiles and `geometric` of counts with variance `mean + dispersion * mean ** 2`.

    With probability `1 - alive` the count is zero instead, as at a counter that may still be dead.
    """
    mean, dispersion, alive = np.broadcast_arrays(np.maximum(mean, 1e-9), np.maximum(dispersion, 1e-6), alive)
    levels = 1 - (1 - np.array(list(LEVELS.values()))[:, None]) / np.maximum(alive, 1e-9)
    quantiles, mean_log = np.empty(levels.shape), np.empty(len(mean))
    small = mean < SMALL_MEAN_RIDES
    for rows, summarise in ((small, _sum_probabilities), (~small, _approximate_by_gamma)):
        quantiles[:, rows], mean_log[rows] = summarise(mean[rows], dispersion[rows], levels[:, rows])
    quantiles *= levels > 0
    return {"count": alive * mean, **dict(zip(LEVELS, quantiles, strict=True)), "geometric": from_log(alive * mean_log)}


def find_gamma_quantiles(variance: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Of a gamma variable with a mean of one. Its cube root is nearly normal (Wilson and Hilferty)."""
    return np.maximum(1 - variance / 9 + special.ndtri(np.maximum(levels, 1e-9)) * np.sqrt(variance) / 3, 0) ** 3


def _sum_probabilities(mean: np.ndarray, dispersion: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles and mean log1p, by summing the probabilities of 0, 1, 2, ... rides up to LAST_PROBABILITY."""
    quantiles, mean_log = np.zeros(levels.shape), np.zeros(len(mean))
    rows: np.ndarray = np.arange(len(mean))
    shape, odds = 1 / dispersion, mean * dispersion / (1 + mean * dispersion)
    pmf = np.exp(shape * np.log1p(-odds))
    cdf, count = pmf.copy(), 0
    while len(rows):
        # E[f(X)] is the sum over k of (f(k + 1) - f(k)) * P(X > k), since f(0) = 0.
        mean_log[rows] += (1 - cdf) * (to_log(count + 1) - to_log(count))
        quantiles[:, rows] += np.clip(0.5 + (levels[:, rows] - cdf) / (2 * TIE_PROBABILITY), 0, 1)
        pmf *= odds * (shape + count) / (count + 1)
        cdf += pmf
        count += 1
        unfinished = cdf < LAST_PROBABILITY
        rows = rows[unfinished]
        shape, odds, pmf, cdf = (each[unfinished] for each in (shape, odds, pmf, cdf))
    return quantiles, mean_log


def _approximate_by_gamma(
    mean: np.ndarray, dispersion: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles and mean log1p of a gamma approximation."""
    relative = dispersion + 1 / mean
    quantiles = mean * find_gamma_quantiles(relative, levels)
    shape = (1 + mean) ** 2 / (relative * mean**2)
    return quantiles, to_log(mean) + special.digamma(shape) - np.log(shape)
