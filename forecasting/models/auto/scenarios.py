"""Weather that is unknown or only forecast, as scenarios of its effect on log demand.

Each scenario borrows its surprises from one day of the history, near the same time of year. Most days are dry and a few
lose most of their rides, so the scenarios are skewed: their median lies above their mean, and `p10` far below both.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .bases import measure_distances
from .priors import RAIN_TIMING_HOURS, SKY_TRUST, WARMTH_TRUST
from .quantiles import LEVELS, find_gamma_quantiles

SCENARIOS = 96
WARMTH = ("temp", "atemp", "dewpoint")  # The other readings are the sky's.
WARMTH_KEPT = 0.8  # The correlation between the departures of warmth on one day and on the next.
BISECTIONS = 10  # They place a quantile to a thousandth of the scenarios' range.
MIN_VARIANCE = 1e-4  # A step whose scenarios vary less has no skew to speak of.
# Evenly spread numbers between 0 and 1, unrelated to each other and to the scenarios' order. Nothing is random.
_TRUST_DRAWS, _TIMING_DRAWS = np.outer([0.618034, 0.414214], np.arange(1, SCENARIOS + 1)) % 1


def find_trust(lead: np.ndarray, by_lead: dict[int, float]) -> np.ndarray:
    """A constant of `priors.py` at each lead in days. Observed weather, whose lead is NaN, gets 1."""
    return np.where(np.isnan(lead), 1, np.interp(lead, list(by_lead), list(by_lead.values())))


def trust_reading(name: str, lead: np.ndarray) -> np.ndarray:
    return find_trust(lead, WARMTH_TRUST if name in WARMTH else SKY_TRUST)


def weigh_warmth(warmth: np.ndarray, unknown: np.ndarray, lead: np.ndarray) -> np.ndarray:
    """The departure to expect from the given one, as days by slots. Where it is no forecast, it stays as it is.

    Warmth comes in spells, so a forecast of one odd day is more likely an error than one of three such days. So the
    trust applies to a mean of the forecasts for the day and its two neighbours, weighted as in a regression on them.
    """
    forecast = np.isfinite(lead)
    if not forecast.any():
        return warmth
    trust = find_trust(lead, WARMTH_TRUST) * forecast

    def gather(own: np.ndarray, others: np.ndarray) -> np.ndarray:
        padded = np.pad(others, ((1, 1), (0, 0)))
        return np.stack([each[forecast] for each in (padded[:-2], own, padded[2:])], axis=1)

    values, trusts = gather(warmth, warmth), gather(trust, trust * (1 - unknown))[:, :, None]
    correlation = WARMTH_KEPT ** measure_distances(np.arange(3), np.arange(3))
    weights = np.linalg.solve(trusts * correlation + (1 - trusts) * np.eye(3), trusts * np.eye(3))
    weights = correlation[1] @ weights
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    expected = warmth.copy()
    expected[forecast] = trust[forecast] * (weights * values).sum(axis=1)
    return expected


def draw_scenarios(given: np.ndarray, surprises: np.ndarray, unknown: np.ndarray, lead: np.ndarray) -> np.ndarray:
    """The weather's effect less the usual one, as scenarios by days by slots.

    `given` is that of warmth as `weigh_warmth` expects it, and that of the given sky, each as days by slots.
    `surprises` are the same for each scenario's day. `unknown` is the share of the variance that `given` lacks.
    A forecast of warmth is off by a little. One of the sky is right but for some hours, or else says nothing.
    """
    (warmth, sky), (other_warmth, other_sky) = given, surprises
    slots = sky.shape[1]
    warmth_left = np.sqrt(1 - find_trust(lead, WARMTH_TRUST) ** 2 * (1 - unknown))
    timing = np.where(np.isnan(lead), 0, find_trust(lead, RAIN_TIMING_HOURS)) * (slots > 1)
    late: np.ndarray = np.rint(special.ndtri(_TIMING_DRAWS)[:, None, None] * timing).astype(int)
    sources: np.ndarray = np.clip(np.arange(slots) - late, 0, slots - 1)
    shifted = np.take_along_axis(sky[None], sources, axis=2)
    right = _TRUST_DRAWS[:, None, None] < find_trust(lead, SKY_TRUST)
    skies = np.where(right, shifted + np.sqrt(unknown) * other_sky, other_sky)
    return skies + warmth + warmth_left * other_warmth


@dataclass(frozen=True)
class WeatherRisk:
    """What the scenarios do to each step's distribution, as days by slots."""

    lift: np.ndarray  # The mean count over that at the scenarios' median effect.
    dispersion: np.ndarray  # What they add to the dispersion.
    skew: np.ndarray  # For each quantile: the log of its true value over that of a gamma distribution.

    @classmethod
    def measure(
        cls, scenarios: np.ndarray, mean: np.ndarray, dispersion: np.ndarray, widening: np.ndarray | float = 0.0
    ) -> WeatherRisk:
        """`mean` and `dispersion` are those of the count if the weather were known to have the median effect.

        `widening` is what each scenario adds to that count's relative variance: a wet day is less sure than a dry one.
        """
        # Beyond a relative variance of one, as for a ride or two, whole numbers matter more than the skew.
        relative = dispersion + 1 / (1 + mean)
        noise, noises = np.minimum(relative, 1), np.minimum(np.broadcast_to(relative + widening, scenarios.shape), 1)
        # A gamma variable's mean exceeds its median by a third of its relative variance.
        factors = np.exp(scenarios - np.median(scenarios, axis=0)) * (3 + noises) / (3 + noise)
        lift = factors.mean(axis=0)
        factors /= lift
        variance = factors.var(axis=0)
        added, skew = variance * (1 + dispersion), np.zeros((len(LEVELS), *mean.shape))
        steps = variance > MIN_VARIANCE
        plain = find_gamma_quantiles(np.minimum(noise + added, 2)[steps], np.array(list(LEVELS.values()))[:, None])
        mixed = _mix_quantiles(factors[:, steps], noises[:, steps])
        skew[:, steps] = np.log(mixed / plain.clip(1e-3))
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
