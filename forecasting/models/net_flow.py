"""The interval of the net flow. Departures and arrivals rise and fall together, so it is not the sum of theirs."""

from typing import Self

import numpy as np
import pandas as pd

from ..grid import find_stations

Z_90 = 1.2816
PRIOR_STEPS = 50  # By which a station's variance is drawn to that of all.
USUAL_RIDES = 100  # By which the variance of all is drawn to Poisson's.
NET_ERROR = 0.2  # Of the expected net flow, as a standard deviation: the weather and the level are not known.
GAP_ERROR = 0.01  # Of the rides: the two measures have a model each, and their errors do not quite cancel.


class NetSpread:
    """A net flow's variance for each ride, at each station. It is one for Poisson, and less where rides return soon."""

    def fit(self, recent: pd.DataFrame) -> Self:
        """From `tabulate_recent_flows`."""
        self.stations = recent["station"].cat.categories.tolist() if "station" in recent else []
        places, size = self._locate(recent) % (len(self.stations) + 1), len(self.stations) + 1
        error = recent["actual_arrivals"] - recent["actual"] - (recent["arrivals"] - recent["count"])
        rides = (recent["arrivals"] + recent["count"]) * (1 - recent["own_share"])
        weights = 1 / (1 + recent["arrivals"] + recent["count"])  # Lest the busiest hours decide alone.
        squares, expected = (np.bincount(places, weights * each, size) for each in (error**2, rides))
        prior = USUAL_RIDES / (1 + (rides.mean() if len(rides) else 0))
        overall = (squares.sum() + prior) / (expected.sum() + prior)
        self.ratios = (squares + PRIOR_STEPS * overall) / (expected + PRIOR_STEPS)
        return self

    def add_interval(self, rows: pd.DataFrame) -> pd.DataFrame:
        """To rows with `count`, `arrivals` and `net`."""
        rides = rows["count"] + rows["arrivals"]
        variance = self.ratios[self._locate(rows)] * rides + (NET_ERROR * rows["net"]) ** 2 + (GAP_ERROR * rides) ** 2
        width = Z_90 * np.sqrt(variance)
        return rows.assign(net_p10=rows["net"] - width, net_p90=rows["net"] + width)

    def _locate(self, rows: pd.DataFrame) -> np.ndarray:
        """An unknown station, or the whole system, has the last place."""
        return find_stations(rows["station"], self.stations) if "station" in rows else np.full(len(rows), -1)
