"""How each station's share of the total moves from day to day: a small robust Poisson regression for each station."""

import numpy as np

from ..daykinds import DayKind
from .bases import correlate_roughly, cross, join_unrelated, mark_classes, spread_over_knots
from .conditions import DAY_TYPES_RELATED, DAYS_A_YEAR
from .smoothing import average_day
from .system import Expectation
from .weather_terms import MILD_TEMP

# Prior standard deviations, on the log scale of a station's share.
SIZES = {
    "base": 1.0,  # Its mean, which is left to the data.
    "level": 0.3,  # Wanders over months.
    "recent": 0.08,  # Comes and goes within a week or two.
    "last_year": 0.05,  # Comes back after a year.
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
LEVEL_REACH_DAYS, RECENT_REACH_DAYS, LAST_YEAR_REACH_DAYS = 300, 7, 40
WEATHER_EFFECTS = (-1.5, 1)  # Beyond these, a day has too few rides to tell the stations apart.
DAILY_NOISE = 0.12  # The standard deviation of a busy station's log share on one day.
TOLERANCE = 1.5  # Standard deviations, beyond which a day weighs less.
STEADYING_RIDES = 3  # Added to both sides of a ratio, so that a day without rides has a logarithm.
MAX_MISS = 3  # On the log scale, so that one round cannot overshoot.
ROUNDS = 3  # More change nothing.

Part = tuple[np.ndarray, dict[str, np.ndarray]]  # Inputs by days, and the correlation of each part of their prior.


def describe_days(system: Expectation, last_day: int) -> tuple[np.ndarray, np.ndarray]:
    """The inputs by days, which all stations share, and the inverse prior covariance of their coefficients."""
    parts = _list_parts(system, last_day)
    covariances = [np.sum([SIZES[name] ** 2 * each for name, each in prior.items()], axis=0) for _, prior in parts]
    inputs = np.concatenate([inputs for inputs, _ in parts], dtype=np.float32)
    return inputs, np.linalg.inv(join_unrelated(covariances))


def regress_days(inputs: np.ndarray, precision: np.ndarray, rides: np.ndarray, due: np.ndarray) -> np.ndarray:
    """Coefficients, as inputs by stations, for the log of `rides` over `due`. Both are days by stations."""
    pairs = cross(inputs, inputs).astype(float)
    fitted = np.broadcast_to(np.log((rides.sum(axis=0) + 1) / (due.sum(axis=0) + 1)), rides.shape)
    coefficients = np.zeros((len(inputs), rides.shape[1]))
    for done in range(ROUNDS):
        mean = due * np.exp(fitted)
        steadied = mean + STEADYING_RIDES
        miss = np.clip(np.log((rides + STEADYING_RIDES) / steadied) * steadied / (mean + 1e-6), -MAX_MISS, MAX_MISS)
        weights = mean / (1 + DAILY_NOISE**2 * mean)
        if done:
            weights *= np.minimum(1, TOLERANCE / (np.abs(miss) * np.sqrt(weights) + 1e-9))
        normal = (pairs @ weights).T.reshape(-1, *precision.shape) + precision
        coefficients = np.linalg.solve(normal, (inputs @ (weights * (fitted + miss))).T[:, :, None])[:, :, 0].T
        fitted = inputs.T @ coefficients
    return coefficients.astype(np.float32)


def _list_parts(system: Expectation, last_day: int) -> list[Part]:
    conditions = system.conditions
    day_types, age = conditions.day_types, last_day - conditions.grid.day_numbers
    fine = average_day(system.weather_effect)[:, 0].clip(*WEATHER_EFFECTS)
    temp = average_day(conditions.readings["temp"])[:, 0] if "temp" in conditions.readings else np.nan
    apart_in_year = np.abs(np.sin(np.pi * np.subtract.outer(AGES, AGES) / DAYS_A_YEAR)) * DAYS_A_YEAR / np.pi
    level = {
        "base": np.ones((len(AGES), len(AGES))),
        "level": correlate_roughly(AGES, LEVEL_REACH_DAYS),
        "recent": correlate_roughly(AGES, RECENT_REACH_DAYS),
        "last_year": np.exp(-apart_in_year / LAST_YEAR_REACH_DAYS),
    }
    day_off = spread_over_knots(age, DAY_OFF_AGES) * (conditions.off - 2 / 7)
    return [
        (spread_over_knots(age, AGES), level),
        (day_off, {"day_off": correlate_roughly(DAY_OFF_AGES, LEVEL_REACH_DAYS)}),
        (mark_classes(conditions.weekday, 7), {"weekday": np.eye(7)}),
        (day_types * fine, {"fine_weather": DAY_TYPES_RELATED}),
        (day_types * np.nan_to_num((temp - MILD_TEMP) / 10), {"temp": DAY_TYPES_RELATED}),
        (cross(day_types, conditions.seasons), {"season": np.eye(4)}),
        ((conditions.kind == DayKind.HOLIDAY)[None], {"holiday": np.eye(1)}),
        (day_types[:1] * conditions.school_holiday, {"school": np.eye(1)}),
        (day_types * conditions.usual_change, {"slump": np.eye(2)}),
    ]
