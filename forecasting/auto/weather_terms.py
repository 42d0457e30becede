"""The terms of the system's model that depend on the weather and on the user's own inputs."""

import numpy as np

from ...schemas.columns import WEATHER
from .bases import correlate_smoothly, cross, spread_over_knots
from .calendar_terms import split_by_day_type
from .conditions import Conditions
from .knobs import K
from .priors import SIZES
from .ridge import Hours, Term

DAYTIME = slice(6, 21)
RAINY_CLASS = 3
Ranges = dict[str, tuple[float, float]]


def average_daytime(values: np.ndarray, hours: slice = DAYTIME) -> np.ndarray:
    values = values[:, hours] if values.shape[1] > 1 else values
    known = np.isfinite(values).sum(axis=1, keepdims=True)
    return np.nansum(values, axis=1, keepdims=True) / np.where(known > 0, known, np.nan).astype(np.float32)


def average_past(values: np.ndarray, half_life: float, lag: int = 0) -> np.ndarray:
    series = values.ravel()
    kernel = np.r_[np.zeros(lag), 0.5 ** (np.arange(int(4 * half_life) + 1) / half_life)]
    known = np.isfinite(series)
    total, weight = (np.convolve(each, kernel)[: len(series)] for each in (np.where(known, series, 0), known))
    mean = np.where(weight > 0, total / np.maximum(weight, 1e-9), series)
    return np.where(known, mean, np.nan).reshape(values.shape).astype(np.float32)


def measure_wetness(readings: dict[str, np.ndarray]) -> np.ndarray | None:
    if "precipitation" in readings:
        rain = readings["precipitation"]
        return np.sqrt(np.maximum(rain, 0) * (rain.shape[1] / 24))
    if "weather" in readings:
        return np.clip(readings["weather"] - RAINY_CLASS + 1, 0, 1)
    return None


def build_weather_terms(conditions: Conditions, ranges: Ranges, trust: float) -> list[Term]:
    terms = []
    r = conditions.readings
    hourly = conditions.grid.slots > 1
    day_type = split_by_day_type(conditions)[:, :, None]

    def add(name, size, driver, inputs, correlation=None, hours=Hours.SAME, guess=None):
        if SIZES[size]:
            terms.append(
                Term(
                    name, driver, inputs.astype(np.float32, copy=False), SIZES[size] * trust, hours, correlation, guess
                )
            )

    def curve(values, low, high, n):
        return spread_over_knots(values, np.linspace(low, high, n)), correlate_smoothly(
            np.arange(n), n * K("curve_reach", 0.5)
        )

    def both(a, b):
        return cross(a[0], b[0]), np.kron(a[1], b[1])

    types = (day_type, np.array([[1, K("type_corr", 0.5)], [K("type_corr", 0.5), 1]]))
    for name, values in r.items():
        low, high = ranges[name]
        if name not in WEATHER:
            scaled = (np.nan_to_num(values, nan=low)[None] - low) / (high - low)
            add(name, "own_input", name, scaled)
            add(name + " by hour", "own_input_hours", name, scaled, hours=Hours.SMOOTH)
        elif name not in ("temp", "precipitation"):
            add(name, "reading", name, *curve(values, low, high, K("reading_knots", 6)))
            if hourly and name not in ("atemp", "dewpoint"):
                day = average_daytime(values)
                add(name + " by day", "reading_day", name, *curve(day, low, high, 5))
                add(
                    name + " hours",
                    "reading_hours",
                    name,
                    day_type * ((day - low) / (high - low) - 0.5) * 2,
                    types[1],
                    hours=Hours.SMOOTH,
                )
    if "temp" in r:
        temp = r["temp"]
        day = average_daytime(temp)
        knots = np.linspace(-15, 40, 12)
        guess = K("temp_guess", 1.0) * np.interp(knots, [-15, 0, 10, 20, 27, 40], [-1.2, -0.55, -0.2, 0.05, 0.1, -0.2])
        add("temp", "temp", "temp", *curve(temp, -15, 40, 12), guess=guess / 2)
        add("temp by day", "temp_day", "temp", *curve(day, -15, 40, 12), guess=guess / 2)
        add("temp change", "temp_change", "temp", *curve(day - average_past(day, 7), -8, 8, 4))
        add("temp week", "temp_week", "temp", *curve(average_past(day, 3), -15, 40, 6))
        add(
            "temp by hour", "temp_hour", "temp", *both(curve(temp, -5, 35, K("th_knots", 5)), types), hours=Hours.SMOOTH
        )
        add("temp day by hour", "temp_day_hours", "temp", *both(curve(day, -5, 35, 4), types), hours=Hours.SMOOTH)
        if "humidity" in r:
            add("muggy", "muggy", "humidity", *both(curve(r["humidity"], 20, 100, 5), curve(temp, -5, 35, 4)))
    wet = measure_wetness(r)
    if wet is not None:
        driver = "precipitation" if "precipitation" in r else "weather"
        back = lambda f: f(wet[::-1, ::-1])[::-1, ::-1]
        spells = {"day": average_daytime(wet), "past48": average_past(wet, 2 * wet.shape[1])}
        if hourly:
            spells |= dict(
                now=wet,
                before=average_past(wet, 0.1, 1),
                next=back(lambda w: average_past(w, 0.1, 1)),
                past2=average_past(wet, 2, 1),
                past8=average_past(wet, 8),
                soon=back(lambda w: average_past(w, 3, 1)),
                morning=average_daytime(wet, slice(5, 10)) * (np.arange(24) >= 5),
            )
        spells = {k: np.sqrt(v) for k, v in spells.items()}
        for name, values in spells.items():
            top = (
                dict(day=1.1, past48=0.7, past8=1.1, past2=1.4, soon=1.4).get(name, 1.6)
                if driver == "precipitation"
                else 1.0
            )
            inputs, corr = curve(values, 0, top, 6)
            corr = (corr - np.outer(corr[0], corr[0]))[1:, 1:]
            guess = (
                -K("rain_guess", 1.0)
                * dict(now=0.15, before=0.1, past2=0.2, day=0.15, soon=0.1).get(name, 0)
                * np.linspace(0, top, 6)[1:]
            )
            add("rain " + name, "rain_" + name, driver, inputs[1:], corr, guess=guess)
        for name in ("past2", "day"):
            if name in spells:
                add(
                    f"rain {name} by hour",
                    "rain_hour",
                    driver,
                    spells[name] * day_type * 4,
                    types[1],
                    hours=Hours.SMOOTH,
                )
        if "humidity" in r and hourly:
            add(
                "wet air", "wet_air", driver, *both(curve(r["humidity"], 20, 100, 5), curve(spells["past2"], 0, 1.2, 4))
            )
    return terms
