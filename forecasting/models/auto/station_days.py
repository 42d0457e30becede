"""How each station's share of the total moves from day to day: a small robust Poisson regression for each station."""

import numpy as np
from scipy import linalg

from ...features.day_kinds import DayKind
from .bases import cross, exponential_kernel, hat_basis, one_hot
from .conditions import DAY_TYPE_CORRELATION, DAYS_A_YEAR
from .smoothing import average_day
from .system import SystemForecast
from .weather_terms import MILD_TEMP

# Prior standard deviations, on the log scale of a station's share.
PRIOR_SDS = {
    "base": 1.0,  # Its mean, which is left to the data.
    "level": 0.3,  # A random walk over months.
    "recent": 0.08,  # Deviations that fade within a week or two.
    "last_year": 0.05,  # Deviations that recur after a year.
    "day_off": 0.15,  # A park's station gains on days off, and an office's loses.
    "weekday": 0.04,
    "fine_weather": 0.2,  # For each unit of the weather's effect on the total: leisure routes swing more.
    "temp": 0.05,  # For each 10 °C.
    "season": 0.05,
    "holiday": 0.1,  # Beyond a day off.
    "school": 0.1,
    "slump": 0.2,  # How much more or less than the total it falls at Christmas and the like.
}
# The level's knots, in days before the last count: close where they bear on a forecast.
AGES = np.array([-21, -7, -3, 0, 2, 4, 7, 11, 16, 22, 29, 38, 49, 63, 80, 100, 125, 155, 190, 230, 275, 320, 350, 371])
DAY_OFF_AGES = np.array([0, 30, 90, 200, 392])
LEVEL_SCALE_DAYS, RECENT_SCALE_DAYS, LAST_YEAR_SCALE_DAYS = 300, 7, 40
WEATHER_EFFECTS = (-1.5, 1)  # Beyond these, a day has too few rides to tell the stations apart.
DAILY_NOISE = 0.12  # The standard deviation of a busy station's log share on one day.
TOLERANCE = 1.5  # The Huber threshold: a day that is off by more standard deviations is down-weighted.
PSEUDO_COUNT = 3  # Added to both sides of a ratio, so that a day without rides has a logarithm.
MAX_RESIDUAL = 3  # A cap on the log-scale residual, so that one iteration cannot overshoot.
ROUNDS = 3  # More iterations change nothing.

InputsWithPrior = tuple[np.ndarray, dict[str, np.ndarray]]  # Inputs by days, and their prior's correlations by name.


def build_design(system: SystemForecast, last_day: int) -> tuple[np.ndarray, np.ndarray]:
    """The design matrix that all stations share, as inputs by days, and its coefficients' prior precision matrix."""
    parts = _list_parts(system, last_day)
    covariances = [np.sum([PRIOR_SDS[name] ** 2 * each for name, each in prior.items()], axis=0) for _, prior in parts]
    inputs = np.concatenate([inputs for inputs, _ in parts], dtype=np.float32)
    return inputs, np.linalg.inv(np.asarray(linalg.block_diag(*covariances)))


def regress_days(inputs: np.ndarray, precision: np.ndarray, rides: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Coefficients, as inputs by stations, for the log of `rides` over `expected`. Both are days by stations."""
    # The products of two inputs are symmetric, and most are zero, since a knot reaches only to its neighbours.
    first, second = np.nonzero(np.triu(np.abs(inputs) @ np.abs(inputs).T))
    pairs = (inputs[first] * inputs[second]).astype(float).T
    places = np.full(precision.shape, -1)
    places[first, second] = places[second, first] = np.arange(len(first))
    fitted = np.broadcast_to(np.log((rides.sum(axis=0) + 1) / (expected.sum(axis=0) + 1)), rides.shape)
    coefficients = np.zeros((len(inputs), rides.shape[1]))
    for done in range(ROUNDS):
        mean = expected * np.exp(fitted)
        smoothed = mean + PSEUDO_COUNT
        residual = np.log((rides + PSEUDO_COUNT) / smoothed) * smoothed / (mean + 1e-6)
        residual = residual.clip(-MAX_RESIDUAL, MAX_RESIDUAL)
        weights = mean / (1 + DAILY_NOISE**2 * mean)
        if done:
            weights *= np.minimum(1, TOLERANCE / (np.abs(residual) * np.sqrt(weights) + 1e-9))
        normal = np.pad(weights.T @ pairs, ((0, 0), (0, 1))).take(places, axis=1)
        normal += precision
        coefficients = np.linalg.solve(normal, (inputs @ (weights * (fitted + residual))).T[:, :, None])[:, :, 0].T
        fitted = inputs.T @ coefficients
    return coefficients.astype(np.float32)


def _list_parts(system: SystemForecast, last_day: int) -> list[InputsWithPrior]:
    conditions = system.conditions
    day_types, age = conditions.day_types, last_day - conditions.grid.day_numbers
    fine = average_day(system.weather_effect)[:, 0].clip(*WEATHER_EFFECTS)
    temp = average_day(conditions.readings["temp"])[:, 0] if "temp" in conditions.readings else np.nan
    apart_in_year = np.abs(np.sin(np.pi * np.subtract.outer(AGES, AGES) / DAYS_A_YEAR)) * DAYS_A_YEAR / np.pi
    level = {
        "base": np.ones((len(AGES), len(AGES))),
        "level": exponential_kernel(AGES, LEVEL_SCALE_DAYS),
        "recent": exponential_kernel(AGES, RECENT_SCALE_DAYS),
        "last_year": np.exp(-apart_in_year / LAST_YEAR_SCALE_DAYS),
    }
    day_off = hat_basis(age, DAY_OFF_AGES) * (conditions.off - 2 / 7)
    return [
        (hat_basis(age, AGES), level),
        (day_off, {"day_off": exponential_kernel(DAY_OFF_AGES, LEVEL_SCALE_DAYS)}),
        (one_hot(conditions.weekday, 7), {"weekday": np.eye(7)}),
        (day_types * fine, {"fine_weather": DAY_TYPE_CORRELATION}),
        (day_types * np.nan_to_num((temp - MILD_TEMP) / 10), {"temp": DAY_TYPE_CORRELATION}),
        (cross(day_types, conditions.seasons), {"season": np.eye(4)}),
        ((conditions.kind == DayKind.HOLIDAY)[None], {"holiday": np.eye(1)}),
        (day_types[:1] * conditions.school_holiday, {"school": np.eye(1)}),
        (day_types * conditions.usual_change, {"slump": np.eye(2)}),
    ]
