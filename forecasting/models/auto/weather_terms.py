"""The terms for the weather and for the user's own inputs. `priors.py` describes each.

A term's driver is the reading that it chiefly depends on. Its inputs are NaN where that reading is unknown.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ....schemas.columns import WEATHER
from ...grid import HOURS_A_DAY
from .bases import cross, hat_basis, matern_kernel
from .conditions import DAY_TYPE_CORRELATION, Conditions
from .priors import USUAL_RAIN_EFFECT, USUAL_TEMP_EFFECT
from .smoothing import average_coming, average_day, average_past
from .terms import Coefficients, Hours, Term, make_term

CURVE_SCALE = 0.5  # As a share of a curve's range, so that it may bend once or twice.
MIN_READING_DAYS = 2  # A reading with fewer days' worth of values is left out.
EXTREME_SHARE = 0.002  # The share trimmed from each end of a reading's range, lest outliers spread its knots apart.
ALL_TEMPS, COMMON_TEMPS, TEMP_CHANGES = (-15, 40), (-5, 35), (-8, 8)  # °C
MILD_TEMP, TEMP_SWING = 12, 15  # °C: the mean of a temperate city, and how far its seasons depart from it.
COMMON_HUMIDITIES = (20, 100)  # %
FOLLOW_TEMP = ("atemp", "dewpoint")  # Their daily means add nothing to the temperature's.
RAINY_CLASS = 3
MORNING = slice(5, 10)
ONE_STEP = 0.1  # A half-life so short that only the nearest step counts.
# The wetness above which more rain changes nothing. Means over longer spells stay lower.
SATURATION = {"rain_day": 1.1, "rain_spell": 0.7, "rain_earlier": 1.1, "rain_lately": 1.4, "rain_soon": 1.4}
HOURLY_SATURATION = 1.6  # About 6 mm.

Curve = tuple[np.ndarray, np.ndarray]  # Inputs, and their coefficients' prior correlation.


@dataclass(frozen=True)
class ReadingRange:
    """The minimum, median and maximum of a reading in the history. Weather readings are trimmed by EXTREME_SHARE."""

    low: float
    middle: float
    high: float


def measure_ranges(conditions: Conditions, known: np.ndarray) -> dict[str, ReadingRange]:
    """The range of each reading that varies and is known often enough. Rain stays even if none fell, for its prior."""
    ranges = {}
    for name, values in conditions.readings.items():
        values = values[known & np.isfinite(values)]
        if len(values) >= MIN_READING_DAYS * conditions.grid.slots:
            extreme = EXTREME_SHARE if name in WEATHER else 0
            low, middle, high = np.quantile(values, [extreme, 0.5, 1 - extreme]).tolist()
            if high > low or name == "precipitation":
                ranges[name] = ReadingRange(low, middle, high)
    return ranges


def find_rain_reading(names: list[str]) -> str | None:
    return next((name for name in ("precipitation", "weather") if name in names), None)


def measure_rain(name: str, values: np.ndarray) -> np.ndarray:
    """Rain intensity: the square root of mm an hour, as the first drops deter most; or 1 in a rainy weather class."""
    if name == "precipitation":
        return np.sqrt(np.maximum(values, 0) * (values.shape[1] / HOURS_A_DAY))
    return np.clip(values - RAINY_CLASS + 1, 0, 1)


def build_weather_terms(conditions: Conditions, ranges: dict[str, ReadingRange]) -> list[Term]:
    terms = []
    for name, seen in ranges.items():
        if name == "temp":
            terms += _build_temp(conditions)
        elif name not in WEATHER:
            terms += _name_after_driver(_build_own_input(conditions, name, seen))
        elif name != "precipitation":
            terms += _name_after_driver(_build_reading(conditions, name, seen))
    if rain := find_rain_reading(list(ranges)):
        terms += _build_rain(conditions, rain)
    return terms


def measure_day_off_effects(terms: list[Term], coefficients: Coefficients) -> dict[str, np.ndarray]:
    """For each reading that has hourly terms: its effect if the day were a day off, less that on a working day.

    The inputs of these terms come in pairs, one for each type of day.
    """
    effects: dict[str, np.ndarray] = {}
    for term in terms:
        if term.driver in WEATHER and term.hours is Hours.SMOOTH:
            both, learnt = replace(term, inputs=term.inputs[::2] + term.inputs[1::2]), coefficients[term.name]
            effects[term.driver] = effects.get(term.driver, 0) + both.apply({term.name: learnt[1::2] - learnt[::2]})
    return effects


def _build_temp(conditions: Conditions) -> Iterator[Term]:
    temp = conditions.readings["temp"]
    day, day_types = average_day(temp), _split_by_day_type(conditions)
    knots = np.linspace(*ALL_TEMPS, 12)
    half_usual = np.interp(knots, list(USUAL_TEMP_EFFECT), list(USUAL_TEMP_EFFECT.values())) / 2
    yield make_term("temp", "temp", *_build_curve(temp, ALL_TEMPS, len(knots)), prior_mean=half_usual)
    yield make_term("temp_day", "temp", *_build_curve(day, ALL_TEMPS, len(knots)), prior_mean=half_usual)
    yield make_term("temp_week", "temp", *_build_curve(average_past(day, 3), ALL_TEMPS, 6))
    yield make_term("temp_change", "temp", *_build_curve(day - average_past(day, 7), TEMP_CHANGES, 4))
    yield make_term("temp_season", "temp", conditions.seasons[:, :, None] * (temp - MILD_TEMP) / TEMP_SWING)
    yield make_term("temp_hours", "temp", *_interact(_build_curve(temp, COMMON_TEMPS, 5), day_types), Hours.SMOOTH)
    yield make_term("temp_day_hours", "temp", *_interact(_build_curve(day, COMMON_TEMPS, 4), day_types), Hours.SMOOTH)
    if "humidity" in conditions.readings:
        muggy = _interact(_build_humidity(conditions), _build_curve(temp, COMMON_TEMPS, 4))
        yield make_term("muggy", "humidity", *muggy)


def _build_reading(conditions: Conditions, name: str, seen: ReadingRange) -> Iterator[Term]:
    values, ends = conditions.readings[name], (seen.low, seen.high)
    yield make_term("reading", name, *_build_curve(values, ends, 6))
    if conditions.grid.slots > 1 and name not in FOLLOW_TEMP:
        day = average_day(values)
        slope = np.clip(2 * (day - seen.low) / (seen.high - seen.low) - 1, -1, 1)
        day_types, correlation = _split_by_day_type(conditions)
        yield make_term("reading_day", name, *_build_curve(day, ends, 5))
        yield make_term("reading_hours", name, slope * day_types, correlation, Hours.SMOOTH)


def _build_own_input(conditions: Conditions, name: str, seen: ReadingRange) -> Iterator[Term]:
    """A linear effect of one of the user's inputs. An unknown value counts as the median, such as no event."""
    scaled = np.nan_to_num((conditions.readings[name][None] - seen.middle) / (seen.high - seen.low))
    scaled = scaled.clip(-2, 2)  # A slope is not trusted far beyond the values that it was learnt from.
    yield make_term("own_input", name, scaled)
    yield make_term("own_input_hours", name, scaled, hours=Hours.SMOOTH)


def _build_rain(conditions: Conditions, driver: str) -> Iterator[Term]:
    spells = _measure_spells(measure_rain(driver, conditions.readings[driver]))
    for name, wetness in spells.items():
        saturation = SATURATION.get(name, HOURLY_SATURATION) if driver == "precipitation" else 1.0
        inputs, correlation = _build_curve(wetness, (0, saturation), 6)
        # The curve is pinned to zero in dry weather.
        correlation = (correlation - np.outer(correlation[0], correlation[0]))[1:, 1:]
        usual = USUAL_RAIN_EFFECT.get(name, 0) * np.linspace(0, saturation, 6)[1:]
        yield make_term(name, driver, inputs[1:], correlation, prior_mean=usual)
    day_types, correlation = _split_by_day_type(conditions)
    for name in sorted(spells.keys() & {"rain_lately", "rain_day"}):
        term = make_term("rain_hours", driver, spells[name] * day_types, correlation, Hours.SMOOTH)
        yield replace(term, name=f"{name}_hours")
    if conditions.grid.slots == 1:
        return
    lately, soon = (_build_curve(spells[name], (0, SATURATION[name]), 4) for name in ("rain_lately", "rain_soon"))
    yield make_term("wet_spell", driver, *_interact(lately, soon))
    if "humidity" in conditions.readings:
        yield make_term("wet_air", driver, *_interact(_build_humidity(conditions), lately))


def _measure_spells(rain: np.ndarray) -> dict[str, np.ndarray]:
    """Wetness for each rain term: the square root of the mean rain in its window, so that a short shower counts."""
    slots = rain.shape[1]
    spells = {"rain_day": average_day(rain), "rain_spell": average_past(rain, 2 * slots)}
    if slots > 1:
        spells |= {
            "rain_now": rain,
            "rain_before": average_past(rain, ONE_STEP, lag_steps=1),
            "rain_next": average_coming(rain, ONE_STEP),
            "rain_lately": average_past(rain, 2, lag_steps=1),
            "rain_earlier": average_past(rain, 8),
            "rain_soon": average_coming(rain, 3),
            "rain_morning": average_day(rain, MORNING) * (np.arange(slots) >= MORNING.start),
        }
    return {name: np.sqrt(mean) for name, mean in spells.items()}


def _build_curve(values: np.ndarray, ends: tuple[float, float], knots: int) -> Curve:
    inputs = hat_basis(values, np.linspace(*ends, knots))
    return inputs, matern_kernel(np.arange(knots), knots * CURVE_SCALE)


def _build_humidity(conditions: Conditions) -> Curve:
    return _build_curve(conditions.readings["humidity"], COMMON_HUMIDITIES, 5)


def _split_by_day_type(conditions: Conditions) -> Curve:
    return conditions.day_types[:, :, None], DAY_TYPE_CORRELATION


def _interact(first: Curve, second: Curve) -> Curve:
    return cross(first[0], second[0]), np.kron(first[1], second[1])


def _name_after_driver(terms: Iterator[Term]) -> list[Term]:
    """Append the driver to each term's name, since several readings have terms of the same kind."""
    return [replace(term, name=f"{term.name}: {term.driver}") for term in terms]
