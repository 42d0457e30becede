"""Group a forecast's rows for its totals: by step, by local day, week and month, and by station and day."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ...schemas.times import localize

USUAL = "usual"  # The driver that is a number of rides. The others are ratios.


@dataclass(frozen=True)
class Groups:
    codes: np.ndarray  # Each row's group, from 0.
    keys: pd.DataFrame  # Each group's `datetime`, and maybe `station`, in order.

    @property
    def times(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.keys["datetime"])


def group_by_time(times: pd.Series | pd.DatetimeIndex) -> Groups:
    codes, keys = pd.factorize(times, sort=True)
    return Groups(codes, pd.DataFrame({"datetime": keys}))


def group_by_period(times: pd.DatetimeIndex, period: Literal["D", "W", "M"]) -> Groups:
    """By local day, week from Monday, or month. A group's `datetime` is the midnight at which its period starts."""
    starts = times.tz_localize(None).to_period(period).start_time.as_unit(times.unit)
    return group_by_time(localize(starts, times.tz))


def group_by_station_day(request: pd.DataFrame, steps: Groups, days: Groups) -> Groups:
    """`steps` groups the request's rows, and `days` those steps."""
    places, stations = pd.factorize(request["station"], sort=True)
    codes, pairs = pd.factorize(days.codes[steps.codes] * len(stations) + places, sort=True)
    day, place = np.divmod(pairs, len(stations))
    return Groups(codes, pd.DataFrame({"datetime": days.times[day], "station": stations[place]}))


def sum_rows_into(rows: pd.DataFrame, totals: pd.DataFrame) -> pd.DataFrame:
    """The sums of the rows' values for each row of a table of totals, whose times are the starts of its periods."""
    starts = pd.DatetimeIndex(totals["datetime"].unique()).sort_values()
    keys, values = list(totals.filter(["datetime", "station"])), rows.columns.difference(["datetime", "station"])
    rows = rows.assign(datetime=starts[starts.searchsorted(pd.DatetimeIndex(rows["datetime"]), "right") - 1])
    sums = rows.groupby(keys, as_index=False)[values.tolist()].sum()
    return totals[keys].merge(sums, how="left").set_axis(totals.index)


def tabulate_drivers(times: pd.DatetimeIndex, factors: dict[str, np.ndarray]) -> pd.DataFrame:
    """A row for each step and driver."""
    table = {
        "datetime": times.repeat(len(factors)),
        "driver": np.tile(list(factors), len(times)),
        "factor": np.column_stack(list(factors.values())).ravel().astype(float),
    }
    return pd.DataFrame(table).astype({"driver": str})
