"""Score plans by the rides that their targets lose, when the day's real flows are played against them."""

import numpy as np
import pandas as pd

from ..schemas.columns import CountFlag
from ..schemas.tables import PlanScores, empty
from ..schemas.times import DAY, WEEK
from .queue import play_flows

MIN_HOURS = 23  # Of a day. The one on which the clocks go forward has no more.
LIKE_HOURS_FROM = 4 * WEEK  # Before the first plan.
DOUBTED = [CountFlag.SUSPECT.value, CountFlag.DEAD.value]
SHARES = {"count": "with_bike", "arrivals": "with_dock"}


def score_plans(plans: pd.DataFrame, target: pd.DataFrame) -> pd.DataFrame:
    """PlanScores. Flows are netted by the hour, which hides a few of the losses."""
    blank, rows = empty(PlanScores), []
    if "arrivals" not in target:
        return blank
    recent = target.iloc[target["datetime"].searchsorted(plans["origin"].min() - LIKE_HOURS_FROM) :]
    net = _add_hidden(recent, "arrivals") - _add_hidden(recent, "count")
    flows = recent[["datetime", "station"]].assign(net=net.mask(recent["flag"].isin(DOUBTED)))
    for _, plan in plans.drop_duplicates(["origin", "station"], keep="last").groupby("origin"):
        origin = plan["origin"].iloc[0]
        start, end = flows["datetime"].searchsorted([origin, origin + DAY])
        day = flows.iloc[start:end].astype({"station": str}).pivot(index="datetime", columns="station", values="net")
        plan = plan[plan["station"].isin(day.columns[day.count() >= MIN_HOURS])]
        if len(plan):
            net, capacity = day[plan["station"]].fillna(0).to_numpy(), plan["capacity"].to_numpy()
            lost, half = (play_flows(net, capacity, each).mean() for each in (plan["target"].to_numpy(), capacity // 2))
            rows.append((origin, len(plan), lost, plan["lost"].mean(), half))
    return pd.DataFrame(rows, columns=blank.columns) if rows else blank


def describe_plan_scores(scores: pd.DataFrame) -> str:
    lost, expected, half = np.average(scores[["lost", "expected", "half_full"]], axis=0, weights=scores["stations"])
    return (
        f"in {len(scores)} past plan{'s' * (len(scores) > 1)}, a station at its target lost {lost:.2f} rides a day "
        f"({expected:.2f} expected), and a half full one {half:.2f}"
    )


def _add_hidden(rows: pd.DataFrame, name: str) -> pd.Series:
    """The rides, and for the time without a bike or a dock those of like hours. Counts alone fit the stock that was."""
    if SHARES[name] not in rows:
        return rows[name]
    share, times = rows[SHARES[name]], rows["datetime"].dt
    known = pd.DataFrame({"rides": rows[name].where(share.notna()), "time": share.where(rows[name].notna())})
    sums = known.groupby([rows["station"], times.hour, times.day_of_week >= 5]).transform("sum")
    return rows[name] + (sums["rides"] / sums["time"].clip(lower=1) * (1 - share)).fillna(0)
