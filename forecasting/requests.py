"""Which rows a forecast has."""

import numpy as np
import pandas as pd

from ..schemas.errors import InputError
from ..schemas.times import DAY, HOUR, midnight, steps
from .folds import split_at


def floor_to_step(time: pd.Timestamp, on_step: pd.Timestamp, daily: bool) -> pd.Timestamp:
    """The start of the step that holds `time`, on the grid that `on_step` lies on.

    >>> floor_to_step(pd.Timestamp("2024-05-02 14:20"), pd.Timestamp("2024-01-01"), daily=False)
    Timestamp('2024-05-02 14:00:00')
    """
    return midnight(time) if daily else time - (time - on_step) % HOUR


def request_horizon(origin: pd.Timestamp, horizon_hours: int, daily: bool) -> pd.DataFrame:
    """Every step of the horizon. It follows the local clock, so a week across a clock change has 167 or 169 hours."""
    return pd.DataFrame({"datetime": steps(origin, split_at(origin, horizon_hours).end, daily), "closed": False})


def complete_horizon(request: pd.DataFrame, horizon: pd.DataFrame) -> pd.DataFrame:
    """A future file's rows, then the steps of the horizon that lie past its end."""
    tail = horizon[horizon["datetime"] > request["datetime"].max()]
    if "station" in request:
        tail = for_stations(tail, pd.Index(request["station"].unique()).astype(str)).astype(request.dtypes.to_dict())
    return pd.concat([request, tail], ignore_index=True)


def for_stations(request: pd.DataFrame, stations: pd.Index) -> pd.DataFrame:
    """The request with a row for each station, unless it names its own. No station means one system."""
    if "station" in request:
        if stations.empty:
            raise InputError("The future file has a `station` column, but the history counts one system.")
        return request
    if stations.empty:
        return request
    rows = request.take(np.arange(len(request)).repeat(len(stations))).reset_index(drop=True)
    codes = np.tile(np.arange(len(stations)), len(request))
    rows.insert(1, "station", pd.Series(pd.Categorical.from_codes(codes, stations)))
    return rows


def end_of_request(request: pd.DataFrame, daily: bool) -> pd.Timestamp:
    last = request["datetime"].max()
    return midnight(last, 1) if daily else last + HOUR


def measure_delay(counts_end: pd.Timestamp, origin: pd.Timestamp) -> float:
    """In days."""
    return (origin - counts_end) / DAY
