"""The rides that a station loses, as a queue: departures and arrivals move its stock between zero and its capacity.

Both are Poisson, and are netted by the quarter hour: a rider waits that long for a bike or a dock. A step of the stock
is then a convolution, which is done for all stations at once by Fourier transform. After Raviv and Kolka (2013).

Rates are arrays of hours by stations.
"""

from collections.abc import Iterator

import numpy as np
from scipy import fft

STEPS_AN_HOUR = 4
REACH_SDS, REACH_BIKES = 6, 5  # One step moves the stock further than this less than once in a million times.


def expect_losses(
    departures: np.ndarray, arrivals: np.ndarray, capacity: np.ndarray, steps_an_hour: int = STEPS_AN_HOUR
) -> np.ndarray:
    """The rides lost to an empty or a full station, as stations by starting stocks. Past a capacity it is infinite.

    >>> expect_losses(np.full((1, 1), 2.0), np.zeros((1, 1)), np.array([3])).round(2).tolist()
    [[2.0, 1.14, 0.54, 0.22]]
    """
    losses = np.full((len(capacity), capacity.max() + 1), np.inf)
    for group, line in _lay_out(departures / steps_an_hour, arrivals / steps_an_hour, capacity):
        value = np.zeros(line.held.shape)
        for hour in reversed(range(len(departures))):
            step = line.transform(hour)
            for _ in range(steps_an_hour):
                value = line.convolve(value.take(line.held) + line.turned_away, step)
        losses[group, : line.top + 1] = np.maximum(line.crop(value), 0)
    return np.where(np.arange(losses.shape[1]) <= capacity[:, None], losses, np.inf)


def play_flows(net: np.ndarray, capacity: np.ndarray, bikes: np.ndarray) -> np.ndarray:
    """The rides that each station loses to the given net flows, as steps by stations, if it starts with `bikes`."""
    lost = np.zeros(len(bikes))
    for flow in net:
        wanted = bikes + flow
        bikes = wanted.clip(0, capacity)
        lost += np.abs(wanted - bikes)
    return lost


class _StockLine:
    """For some stations, the stocks that one step can reach, from below zero to above the capacity."""

    def __init__(self, taken: np.ndarray, returned: np.ndarray, capacity: np.ndarray, reach: int) -> None:
        self.taken, self.returned, self.reach, self.top = taken, returned, reach, int(capacity.max())
        self.size = int(fft.next_fast_len(self.top + 1 + 2 * reach, real=True) or 0)
        self.stocks = np.arange(self.size) - reach
        possible = self.stocks.clip(0, capacity[:, None])
        self.turned_away = np.abs(self.stocks - possible)
        self.held = possible + reach + self.size * np.arange(len(capacity))[:, None]  # Where each ends up, flattened.
        self.one_more = np.exp(2j * np.pi * np.arange(self.size // 2 + 1) / self.size) - 1

    def transform(self, hour: int) -> np.ndarray:
        """The characteristic function of one step's net flow."""
        return np.exp(self.returned[hour, :, None] * self.one_more + self.taken[hour, :, None] * self.one_more.conj())

    def convolve(self, values: np.ndarray, step: np.ndarray) -> np.ndarray:
        return np.fft.irfft(np.fft.rfft(values) * step, self.size)

    def crop(self, values: np.ndarray) -> np.ndarray:
        return values[:, self.reach : self.reach + self.top + 1]


def _lay_out(taken: np.ndarray, returned: np.ndarray, capacity: np.ndarray) -> Iterator[tuple[np.ndarray, _StockLine]]:
    """Stations in groups of like size, so that one huge station does not slow all the others."""
    reach = (np.abs(returned - taken) + REACH_SDS * np.sqrt(returned + taken)).max(axis=0).astype(int) + REACH_BIKES
    sizes = np.ceil(2 * np.log2(capacity + 2 * reach))
    for size in np.unique(sizes):
        group = np.flatnonzero(sizes == size)
        yield group, _StockLine(taken[:, group], returned[:, group], capacity[group], int(reach[group].max()))
