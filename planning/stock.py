"""A station's coming stock. Each ride moves it at once, since a status shows one moment and nobody's patience."""

import numpy as np
from scipy import special

REACH_SDS, REACH_RIDES = 5, 4  # An hour has more rides than this above its mean less than once in 100,000 times.


def follow_stock(
    departures: np.ndarray, arrivals: np.ndarray, capacity: np.ndarray, bikes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At the end of each hour: the median stock, and the chances of empty and of full. All are hours by stations."""
    median, empty, full = (np.zeros(departures.shape) for _ in range(3))
    # In groups of like size and traffic, so that one huge station does not slow all the others.
    sizes = 100 * np.ceil(np.log2(capacity + 1)) + np.ceil(np.log2(8 + (departures + arrivals).max(axis=0)))
    for size in np.unique(sizes):
        group = np.flatnonzero(sizes == size)
        room, stocks = capacity[group], np.arange(capacity[group].max() + 1)[:, None]
        chances = (stocks == bikes[group]).astype(np.float32)
        for hour in range(len(departures)):
            chances = _pass_hour(chances, departures[hour, group], arrivals[hour, group], stocks < room)
            median[hour, group] = (chances.cumsum(axis=0) >= 0.5).argmax(axis=0)
            empty[hour, group], full[hour, group] = chances[0], chances[room, np.arange(len(group))]
    return median, empty.clip(0, 1), full.clip(0, 1)


def _pass_hour(chances: np.ndarray, departures: np.ndarray, arrivals: np.ndarray, has_dock: np.ndarray) -> np.ndarray:
    """The chances of each stock, as stocks by stations, an hour later: a mean over the number of rides in the hour."""
    rides = departures + arrivals + 1e-12
    numbers = np.arange(int(rides.max() + REACH_SDS * np.sqrt(rides.max())) + REACH_RIDES)[:, None]
    weights = np.exp(numbers * np.log(rides) - rides - special.gammaln(numbers + 1)).astype(np.float32)
    down, up = (departures / rides).astype(np.float32), (has_dock[:-1] * (arrivals / rides)).astype(np.float32)
    after, later = chances.copy(), np.zeros_like(chances)
    for weight in weights:
        later += weight * after
        flow = after[:-1] * up - after[1:] * down  # From each stock to the next higher one.
        after[:-1] -= flow
        after[1:] += flow
    return later / later.sum(axis=0)
