"""Where stations have weather of their own: the effect of a station being wetter or warmer than the area.

One station's counts are too noisy to show it, so all stations share one slope for each reading.
"""

import numpy as np
import pandas as pd

from ....schemas.columns import WEATHER
from .conditions import Conditions, read_site_weather
from .scenarios import trust_reading
from .weather_terms import ReadingRange, find_rain_reading, measure_rain

TEMP_UNIT = 10  # °C. A difference this large matters about as much as one unit of rain.
PRIOR_RIDES = 200  # The ridge penalty, in rides. It shrinks a slope that rests on few rides.
MAX_DEPARTURE = 2  # In scaled units. More is a faulty reading, or beyond what the slope was learnt from.
ROUNDS = 2  # Newton iterations. The slopes are small, so the start at zero is close.


def measure_departures(
    features: pd.DataFrame, conditions: Conditions, stations: list[str], ranges: dict[str, ReadingRange]
) -> dict[str, np.ndarray]:
    """Station minus area for rain, temperature and the user's inputs, scaled, as days by slots by stations."""
    departures = {}
    rain = find_rain_reading(list(ranges))
    for name, seen in ranges.items():
        if "site" not in features or name not in features or (name in WEATHER and name not in (rain, "temp")):
            continue
        values = read_site_weather(features, conditions.grid, stations, name)
        if name == rain:
            values = measure_rain(name, values)
        else:
            values /= TEMP_UNIT if name == "temp" else seen.high - seen.low
        difference = np.nan_to_num(values[:, :, :-1] - values[:, :, -1:], copy=False)
        if name in WEATHER:
            difference *= trust_reading(name, conditions.weather_lead)[:, :, None]
        departures[name] = difference.clip(-MAX_DEPARTURE, MAX_DEPARTURE)
    return departures


def learn_slopes(departures: dict[str, np.ndarray], rides: np.ndarray, expected: np.ndarray) -> dict[str, float]:
    """Poisson regression on one reading at a time, centred by station: a constant offset is already in its share."""
    slopes = {}
    for name, departure in departures.items():
        centred = departure - (departure * expected).sum(axis=(0, 1)) / (expected.sum(axis=(0, 1)) + 1e-9)
        slope, mean = 0.0, expected
        for _ in range(ROUNDS):
            gradient = (centred * (rides - mean)).sum(dtype=float) - PRIOR_RIDES * slope
            slope += float(np.clip(gradient / ((centred**2 * mean).sum(dtype=float) + PRIOR_RIDES), -1, 1))
            mean = expected * np.exp(slope * centred)
        slopes[name], expected = slope, mean
    return slopes


def apply_slopes(departures: dict[str, np.ndarray], slopes: dict[str, float]) -> np.ndarray | float:
    names = [name for name in slopes if name in departures]
    return np.exp(sum(slopes[name] * departures[name] for name in names)) if names else 1.0
