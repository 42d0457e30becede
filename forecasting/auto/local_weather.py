"""Where stations have weather of their own: the effect of a station being wetter or warmer than the area.

One station's counts are too noisy to show it, so all stations share one slope for each reading.
"""

import numpy as np
import pandas as pd

from ...schemas.columns import WEATHER
from .conditions import Conditions, read_site_weather
from .weather_terms import Range, find_rain_reading, measure_rain

TEMP_UNIT = 10  # °C, which matter about as much as one unit of rain.
PRIOR_RIDES = 200  # Shrinks a slope that few rides speak for.
MAX_DEPARTURE = 2  # In those units. More is a faulty reading, or beyond what the slope was learnt from.
ROUNDS = 2  # Of Newton's method. The slopes are small, so it starts close.


def measure_departures(
    features: pd.DataFrame, conditions: Conditions, stations: list[str], ranges: dict[str, Range]
) -> dict[str, np.ndarray]:
    """Rain, temperature and the user's inputs at each station less the area's, as days by slots by stations."""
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
        departures[name] = np.nan_to_num(values[:, :, :-1] - values[:, :, -1:], copy=False).clip(
            -MAX_DEPARTURE, MAX_DEPARTURE
        )
    return departures


def learn_slopes(departures: dict[str, np.ndarray], rides: np.ndarray, due: np.ndarray) -> dict[str, float]:
    """Poisson regression, a reading at a time. A station that is always the coldest has that in its share already."""
    slopes = {}
    for name, departure in departures.items():
        centred = departure - (departure * due).sum(axis=(0, 1)) / (due.sum(axis=(0, 1)) + 1e-9)
        slope, mean = 0.0, due
        for _ in range(ROUNDS):
            pull = (centred * (rides - mean)).sum(dtype=float) - PRIOR_RIDES * slope
            slope += float(np.clip(pull / ((centred**2 * mean).sum(dtype=float) + PRIOR_RIDES), -1, 1))
            mean = due * np.exp(slope * centred)
        slopes[name], due = slope, mean
    return slopes


def apply_slopes(departures: dict[str, np.ndarray], slopes: dict[str, float]) -> np.ndarray | float:
    names = [name for name in slopes if name in departures]
    return np.exp(sum(slopes[name] * departures[name] for name in names)) if names else 1.0
