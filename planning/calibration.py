"""Where real stations differ from the queue.

Commuters come back, and riders pass a station by that is nearly empty, so a day's flows even out more than Poisson's
do. The system's own last weeks tell by how much.
"""

import numpy as np
import pandas as pd

from .moves import choose_targets
from .queue import expect_losses, play_flows

HOURS_A_DAY = 24
MAX_STATIONS = 100  # With four weeks of each, more would not change the share.
USUAL_SHARE, PRIOR_RIDES = 0.55, 20  # The share in three cities, and the lost rides that this knowledge is worth.
MAX_SHARE = 1.5
NET_COMES_TRUE = 0.8  # Of an expected net flow over a few hours. In three cities it is between 0.8 and 1.


def measure_chance_share(recent: pd.DataFrame, capacity: pd.Series) -> float:
    """`recent` has the last weeks' `actual` and `actual_arrivals`, beside the usual `count` and `arrivals`."""
    chosen = capacity.index[:: 1 + (len(capacity) - 1) // MAX_STATIONS]
    rows = recent[recent["station"].isin(chosen)].sort_values(["station", "datetime"])
    days = rows.groupby(["station", rows["datetime"].dt.tz_localize(None).dt.normalize()], observed=True)
    rows = rows[days["count"].transform("size") == HOURS_A_DAY]
    if rows.empty:
        return USUAL_SHARE
    columns = ("count", "arrivals", "actual", "actual_arrivals")
    departures, arrivals, left, came = (rows[name].to_numpy(float).reshape(-1, HOURS_A_DAY).T for name in columns)
    room = capacity[rows["station"].iloc[::HOURS_A_DAY].astype(str)].to_numpy(int)
    losses = expect_losses(departures, arrivals, room, steps_an_hour=1)  # The counts are known by the hour.
    targets = choose_targets(losses, room)
    certain = play_flows(arrivals - departures, room, targets).sum()
    real, expected = play_flows(came - left, room, targets).sum() - certain, losses.min(axis=1).sum() - certain
    return float(np.clip((real + USUAL_SHARE * PRIOR_RIDES) / (expected + PRIOR_RIDES), 0, MAX_SHARE))


def correct_losses(losses: np.ndarray, net: np.ndarray, capacity: np.ndarray, chance_share: float) -> np.ndarray:
    """Move each station's losses by one amount: the queue is right about what a worse stock costs on top."""
    by_chance = losses.min(axis=1) - play_flows(net, capacity, choose_targets(losses, capacity))
    return losses - (1 - chance_share) * np.maximum(by_chance, 0)[:, None]


def temper_net_flow(departures: np.ndarray, arrivals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As many rides, with the part of their net flow that comes true. Without this, chances are too near 0 and 1."""
    shift = (1 - NET_COMES_TRUE) * (arrivals - departures) / 2
    return departures + shift, arrivals - shift
