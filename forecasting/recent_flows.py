"""The last weeks' departures and arrivals beside the usual ones. How far they stray tells how sure a net flow is."""

import numpy as np
import pandas as pd

from ..schemas.times import DAY, is_daily, midnight, wall_clock
from .evaluation.folds import split_at
from .grid import mark_usable

RECENT_DAYS = 28


def tabulate_recent_flows(target: pd.DataFrame) -> pd.DataFrame:
    """The last usable rows of a Target with arrivals, as `actual` and `actual_arrivals`.

    `count` and `arrivals` are the station's usual ones at that hour of a weekday or a weekend, scaled to the system's
    rides on that day. `own_share` is the row's own weight in them.
    """
    known = np.flatnonzero(mark_usable(target) & target["arrivals"].notna())
    ridden = known[target["count"].to_numpy()[known] > 0]
    last = target["datetime"].iloc[ridden[-1] if len(ridden) else -1]
    start, end = target["datetime"].searchsorted([midnight(last, 1 - RECENT_DAYS), midnight(last, 1)])
    rows = target.iloc[known[(known >= start) & (known < end)]].reset_index(drop=True)
    steps, times = pd.factorize(rows["datetime"])
    clock = wall_clock(pd.Series(times))
    day = ((clock - clock.min().normalize()) // DAY).to_numpy(int)[steps] if len(rows) else steps
    hour = 0 if is_daily(pd.Series(times)) else clock.dt.hour
    cell = (2 * hour + (clock.dt.day_of_week >= 5)).to_numpy(int)[steps]
    cell = cell + 48 * rows["station"].cat.codes.to_numpy(int) if "station" in rows else cell
    left, came = rows["count"].to_numpy(float), rows["arrivals"].to_numpy(float)
    # Over what the day's rows usually have, so that a day with missing hours is not taken for a quiet one.
    plain = (np.bincount(cell, left) / np.maximum(np.bincount(cell), 1))[cell]
    volume = ((np.bincount(day, left) + 1) / (np.bincount(day, plain) + 1))[day]
    share = volume / np.bincount(cell, volume)[cell]
    usual = {name: share * np.bincount(cell, each)[cell] for name, each in (("count", left), ("arrivals", came))}
    return rows.filter(["datetime", "station"]).assign(**usual, actual=left, actual_arrivals=came, own_share=share)


def recall_flows(target: pd.DataFrame, gap_days: int, origin: pd.Timestamp) -> pd.DataFrame:
    """The recent flows as they were known at an origin."""
    return tabulate_recent_flows(split_at(origin, 0, gap_days).select_training(target))
