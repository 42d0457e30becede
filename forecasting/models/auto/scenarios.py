"""Weather that is unknown or only forecast, as scenarios of its effect on log demand.

Each scenario borrows its surprises from one day of the history, near the same time of year. Most days are dry and a few
lose most of their rides, so the scenarios are skewed: their median lies above their mean, and `p10` far below both.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .priors import RAIN_TIMING_HOURS, SKY_TRUST, WARMTH_TRUST
from .quantiles import LEVELS, find_gamma_quantiles

SCENARIOS = 96
WARMTH = ("temp", "atemp", "dewpoint")  # The other readings are the sky's.
BISECTIONS = 10  # They place a quantile to a thousandth of the scenarios' range.
MIN_VARIANCE = 1e-4  # A step whose scenarios vary less has no skew to speak of.
# Evenly spread numbers between 0 and 1, unrelated to each other and to the scenarios' order. Nothing is random.
_TRUST_DRAWS, _TIMING_DRAWS = np.outer([0.618034, 0.414214], np.arange(1, SCENARIOS + 1)) % 1


def find_trust(lead: np.ndarray, by_lead: dict[int, float]) -> np.ndarray:
    """A constant of `priors.py` at each lead in days. Observed weather, whose lead is NaN, gets 1."""
    return np.where(np.isnan(lead), 1, np.interp(lead, list(by_lead), list(by_lead.values())))


def trust_reading(name: str, lead: np.ndarray) -> np.ndarray:
    return find_trust(lead, WARMTH_TRUST if name in WARMTH else SKY_TRUST)


def draw_scenarios(given: np.ndarray, surprises: np.ndarray, unknown: np.ndarray, lead: np.ndarray) -> np.ndarray:
    """The weather's effect less the usual one, as scenarios by days by slots.

    `given` is the given weather's effect less the usual one, of warmth and of the sky, each as days by slots.
    `surprises` are the same for each scenario's day. `unknown` is the share of the variance that `given` lacks.
    A forecast of warmth is off by a little. One of the sky is right but for some hours, or else says nothing.
    """
    (warmth, sky), (other_warmth, other_sky) = given, surprises
    slots = sky.shape[1]
    warmth_left = np.sqrt(1 - find_trust(lead, WARMTH_TRUST) ** 2 * (1 - unknown))
    timing = np.where(np.isnan(lead), 0, find_trust(lead, RAIN_TIMING_HOURS)) * (slots > 1)
    late = np.rint(special.ndtri(_TIMING_DRAWS)[:, None, None] * timing).astype(int)
    shifted = np.take_along_axis(sky[None], np.clip(np.arange(slots) - late, 0, slots - 1), axis=2)
    right = _TRUST_DRAWS[:, None, None] < find_trust(lead, SKY_TRUST)
    skies = np.where(right, shifted + np.sqrt(unknown) * other_sky, other_sky)
    return skies + find_trust(lead, WARMTH_TRUST) * warmth + warmth_left * other_warmth


@dataclass(frozen=True)
class WeatherRisk:
    """What the scenarios do to each step's distribution, as days by slots."""

    lift: np.ndarray  # The mean count over that at the scenarios' median effect.
    dispersion: np.ndarray  # What they add to the dispersion.
    skew: np.ndarray  # For each quantile: the log of its true value over that of a gamma distribution.

    @classmethod
    def measure(cls, scenarios: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> "WeatherRisk":
        """`mean` and `dispersion` are those of the count if the weather were known to have the median effect."""
        factors = np.exp(scenarios - np.median(scenarios, axis=0))
        lift = factors.mean(axis=0)
        factors /= lift
        variance = factors.var(axis=0)
        added, skew = variance * (1 + dispersion), np.zeros((len(LEVELS), *mean.shape))
        steps = variance > MIN_VARIANCE
        # Beyond a relative variance of one, as for a ride or two, whole numbers matter more than the skew.
        noise = np.minimum(dispersion + 1 / (1 + mean), 1)[steps]
        plain = find_gamma_quantiles(np.minimum(noise + added[steps], 2), np.array(list(LEVELS.values()))[:, None])
        skew[:, steps] = np.log(_mix_quantiles(factors[:, steps], noise) / np.maximum(plain, 1e-3))
        return cls(lift, added, skew)


def _mix_quantiles(factors: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The quantiles of a mixture of gamma variables with these means. A gamma variable's cube root is nearly normal."""
    roots = np.cbrt(factors)
    centres, sds = (roots * (1 - noise / 9)).astype(np.float32), (roots * np.sqrt(noise) / 3).astype(np.float32)
    quantiles = []
    for level in LEVELS.values():
        each = centres + sds * np.float32(special.ndtri(level))
        low, high = each.min(axis=0), each.max(axis=0)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            below = special.ndtr((middle - centres) / sds).mean(axis=0) < level
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        quantiles.append(((low + high) / 2) ** 3)
    return np.array(quantiles)
