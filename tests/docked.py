"""A synthetic city whose stations run empty, simulated by the minute, so that its true demand is known."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from bikecast.forecasting.availability import measure_availability
from bikecast.forecasting.expose import Exposed, expose_counts
from cities import City, make_city

MINUTES_A_DAY, DOCKS = 1440, 25


@dataclass(frozen=True)
class DockedCity:
    city: City  # Its counts are the rides that found a bike, and `expected` is the demand.
    bikes: np.ndarray  # At the start of each minute, by station.

    def report(self, every_minutes: int = 5) -> pd.DataFrame:
        """Status."""
        counts, bikes = self.city.counts, self.bikes[::every_minutes]
        times = pd.date_range(counts["datetime"].iloc[0], periods=len(bikes), freq=f"{every_minutes}min", unit="us")
        codes = np.tile(np.arange(bikes.shape[1]), len(bikes))
        status = pd.DataFrame({"datetime": times.repeat(bikes.shape[1]), "bikes": bikes.ravel()})
        status.insert(1, "station", pd.Categorical.from_codes(codes, dtype=counts["station"].dtype))
        return status.assign(docks=(DOCKS - status["bikes"]).astype(np.float32), is_renting=True, is_returning=True)

    def expose(self, status: pd.DataFrame) -> Exposed:
        return expose_counts(self.city.counts, measure_availability(status, daily=False))

    def see(self, status: pd.DataFrame) -> City:
        """The city as a model sees it, given this status."""
        return replace(self.city, counts=self.expose(status).counts)


@cache
def make_docked_city(days=49, stations=16, rides=3.0, seed=0) -> DockedCity:
    """Trucks reset the stock each midnight. Returns range from a fifth of a station's demand to more than all of it."""
    city, random = make_city(days, stations, rides=rides, seed=seed), np.random.default_rng(seed)
    demand = city.expected.reshape(days, 24, stations) / 60
    returns = np.roll(demand, 1, axis=1) * np.linspace(0.2, 1.3, stations)
    stock = random.integers(2, DOCKS, (days, stations))
    bikes, (taken, returned) = np.zeros((days, MINUTES_A_DAY, stations), np.int16), np.zeros((2, *demand.shape), int)
    for minute in range(MINUTES_A_DAY):
        bikes[:, minute], hour = stock, minute // 60
        leaving = np.minimum(random.poisson(demand[:, hour]), stock)
        coming = np.minimum(random.poisson(returns[:, hour]), DOCKS - stock)
        stock = stock - leaving + coming
        taken[:, hour] += leaving
        returned[:, hour] += coming
    counts = city.counts.assign(count=taken.ravel(), arrivals=returned.ravel().astype(np.float32))
    return DockedCity(replace(city, counts=counts), bikes.reshape(-1, stations))
